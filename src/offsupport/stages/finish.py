"""End the study with an error if a shard crashed. This comes last, so that the report is built all the same."""

from offsupport.errors import InputError
from offsupport.stages.job import Job


def run(job: Job) -> None:
    if failures := job.failures():
        raise InputError("\n".join([*failures, "They are marked as failed. Run the same command to try them again."]))
    job.finish([])
