"""Write the report, from the stored results alone."""

from offsupport.report.export import write_report
from offsupport.stages.job import Job, log


def run(job: Job) -> None:
    folder = write_report(job.layout.folder, job.study.report)
    log.warning("Report: %s and %s", folder / "report.pdf", folder / "index.html")
    job.finish([folder])
