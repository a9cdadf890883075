"""Train the runs that the store lacks."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from tqdm import tqdm

from offsupport.cluster import tasks
from offsupport.cluster.private import private_ray
from offsupport.results.cells import DatasetFile
from offsupport.results.files import write_seal
from offsupport.stages.job import Job, log
from offsupport.study.layout import Layout
from offsupport.study.shards import CPU_BUDGET, Shard, classes_of, plan

GPU_BUDGET = 50 * CPU_BUDGET


def run(job: Job) -> None:
    gpus = tasks.count_gpus()
    shards = plan(job.layout, GPU_BUDGET if gpus else CPU_BUDGET)
    stored = {shelf: shelf.index(verify=True) for shelf in {shard.shelf for shard in shards}}
    pieces = {stored[shard.shelf][run.key] for shard in shards for run in shard.runs if run.key in stored[shard.shelf]}
    missing = [
        replace(shard, runs=tuple(r for r in shard.runs if r.key not in stored[shard.shelf])) for shard in shards
    ]
    missing = [shard for shard in missing if shard.runs]
    total, to_train = (sum(len(shard.runs) for shard in some) for some in (shards, missing))
    log.info("%d runs: %d stored, %d to train in %d shards", total, total - to_train, to_train, len(missing))

    failures: list[str] = []
    statuses: Counter[str] = Counter()
    if missing:
        with (
            private_ray(min(job.threads, len(missing)), gpus),
            tqdm(desc="Training", total=total, initial=total - to_train, unit="run", mininterval=1) as progress,
        ):
            for shard, outcome in tasks.run(_tasks(job.layout, missing)):
                place = f"{len(shard.runs)} runs of '{shard.label}' in '{shard.runs[0].part.environment}'"
                if isinstance(outcome, Exception):
                    log.error("%s crashed:\n%s", place, outcome)
                    failures.append(f"{place} crashed: {str(outcome).strip().splitlines()[-1]}")
                else:
                    fits = {run.key: fit for run, fit in zip(shard.runs, outcome.fits, strict=True)}
                    pieces.add(shard.shelf.add(fits, outcome.seconds, outcome.origin))
                    statuses.update(fit.status for fit in outcome.fits)
                    log.info("trained %s", place)
                progress.update(len(shard.runs))
        log.info("new runs by status: %s", dict(statuses))
    write_seal(job.seal, sorted(pieces), failures)


def _tasks(layout: Layout, shards: list[Shard]) -> Iterator[tuple[Shard, tasks.Task]]:
    opened = lru_cache(len(layout.study.datasets))(lambda part: DatasetFile(layout.dataset_file(part)))
    for shard in shards:
        algorithm = shard.algorithm
        batch = [
            opened(run.part).sample(run.cell, algorithm.settings, classes_of(layout.study, run, algorithm))
            for run in shard.runs
        ]
        yield shard, tasks.Task(algorithm.method, algorithm.settings, batch)
