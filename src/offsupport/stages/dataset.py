"""Draw one dataset in one environment, at every size, for a block of seeds."""

from offsupport.datasets.sample import Sample
from offsupport.results import bundle
from offsupport.results.cells import dataset_records, read_environments
from offsupport.results.files import write_seal
from offsupport.stages.job import Job, log
from offsupport.study.simulation import Simulation, World


def run(job: Job) -> None:
    study, part = job.study, job.layout.part_jobs[job.name]
    simulation = Simulation(World(study.root_seed, study.environments[part.environment]), study.datasets[part.dataset])
    records = []
    for seed, mdp in read_environments(job.layout, part).items():
        source = simulation.source(mdp, seed)
        samples = []
        for size in study.sizes:
            transitions, own_seed = simulation.sample(source, size, seed), simulation.learner_seed(size, seed)
            samples.append((size, Sample(transitions, mdp.discount, mdp.reward_range, mdp.features, seed=own_seed)))
        records += dataset_records(samples, seed, source.behavior, source.support)
    bundle.write(job.layout.dataset_file(part), records)
    log.info("%d datasets, of up to %d distinct transitions", len(records), max(r["n_rows"] for r in records))
    write_seal(job.seal, [job.layout.dataset_file(part)])
