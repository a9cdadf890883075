"""Gather all scores into `results.zarr` and `runs.csv`."""

from offsupport.results import bundle, summary
from offsupport.results.files import write_seal
from offsupport.stages.job import Job, log


def run(job: Job) -> None:
    layout = job.layout
    results = summary.assemble(job.study, ((part, bundle.read(layout.score_file(part))) for part in layout.parts))
    table = summary.run_table(results)
    store, sheet = layout.summary / "results.zarr", layout.summary / "runs.csv"
    summary.write_zarr(results, store)
    summary.write_csv(table, sheet)
    counts = ", ".join(f"{count:,} {status}" for status, count in table["status"].value_counts().items())
    log.warning("%s: %s", sheet, counts)
    write_seal(job.seal, [store, sheet])
