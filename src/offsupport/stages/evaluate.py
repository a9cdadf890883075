"""Score every run of one dataset in one environment, for a block of seeds."""

from collections import defaultdict
from typing import Any

from offsupport.algorithms.base import Fit
from offsupport.evaluation.exact import Evaluator
from offsupport.results import bundle
from offsupport.results.cells import DatasetFile, read_environments
from offsupport.results.files import write_seal
from offsupport.results.variables import VARIABLES
from offsupport.stages.job import Job, log
from offsupport.study.shards import runs_of, shelf_of

BLANK = dict.fromkeys(VARIABLES, float("nan"))


def run(job: Job) -> None:
    layout, part = job.layout, job.layout.part_jobs[job.name]
    datasets = DatasetFile(layout.dataset_file(part))
    evaluators = {
        seed: Evaluator(mdp, datasets.distributions[seed]["behavior"], datasets.distributions[seed]["support"])
        for seed, mdp in read_environments(layout, part).items()
    }
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for label, algorithm in job.study.algorithms.items():
        for run in runs_of(part, datasets.cells, algorithm):
            # A run that the store lacks has crashed.
            place = {"size": run.cell.size, "algorithm": label, "seed": run.cell.seed, "status": "failed"}
            rows[run.key].append(BLANK | place | evaluators[run.cell.seed].references)
    for key, fit in shelf_of(layout, part).fits(rows):
        scores = _scores(fit, evaluators[rows[key][0]["seed"]])
        for row in rows[key]:
            row.update(scores)
    bundle.write(layout.score_file(part), [row for alike in rows.values() for row in alike])
    log.info("scored %d runs", len(rows))
    write_seal(job.seal, [layout.score_file(part)])


def _scores(fit: Fit, evaluator: Evaluator) -> dict[str, object]:
    training = {"objective": fit.objective, "optimization_gap": fit.optimization_gap, "steps": fit.steps}
    return {"status": fit.status, **training, **({} if fit.policy is None else evaluator(fit.policy))}
