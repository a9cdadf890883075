"""Draw the figures, from the stored results alone."""

from offsupport.report import figures
from offsupport.results.files import replacing, write_seal
from offsupport.results.summary import open_results
from offsupport.stages.job import Job, log


def run(job: Job) -> None:
    with replacing(job.layout.report) as draft:
        figures.save_all(open_results(job.layout.folder), draft / "figures")
    log.warning("Figures: %s", job.layout.report / "figures")
    write_seal(job.seal, [job.layout.report])
