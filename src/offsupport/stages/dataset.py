"""Draw one dataset in one environment, at every size, for a block of seeds."""

from functools import lru_cache

from offsupport.results import bundle
from offsupport.results.cells import DatasetWriter, read_environments
from offsupport.stages.job import Job, log
from offsupport.study.simulation import Simulation


def run(job: Job) -> None:
    study, part = job.study, job.layout.part_jobs[job.name]
    simulation, writer = Simulation.of(study, part.environment, part.dataset), DatasetWriter()
    source_of = lru_cache(len(study.sizes))(simulation.source)
    for (seed, size), mdp in read_environments(job.layout, part).items():
        source = source_of(mdp, *simulation.source_key(seed, size))
        writer.add(size, seed, source, simulation.sample(source, size, seed, study.needs_separate_data))
    bundle.write(job.layout.dataset_file(part), writer.records)
    most = max(record["n_rows"] for record in writer.records)
    log.info("%d datasets, of up to %d distinct transitions", len(writer.records), most)
    job.finish([job.layout.dataset_file(part)])
