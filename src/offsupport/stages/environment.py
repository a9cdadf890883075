"""Load or draw the instances of one environment."""

from offsupport.results.cells import write_environments
from offsupport.results.files import write_seal
from offsupport.stages.job import Job, log
from offsupport.study.simulation import World


def run(job: Job) -> None:
    part = job.layout.environment_jobs[job.name]
    world = World(job.study.root_seed, job.study.environments[part.environment])
    instances = [world.instance(*key) for key in job.layout.instances(part)]
    write_environments(job.layout.environment_file(part), instances)
    first = instances[0]
    log.info("%d instance(s) of %d states and %d actions", len(instances), first.n_states, first.n_actions)
    write_seal(job.seal, [job.layout.environment_file(part)])
