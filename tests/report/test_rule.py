"""The report as a rule of the workflow."""

import zipfile

from report.invented import NASTY
from studies import SMALL, run, stamps

STUDY = SMALL | {"environments": {"lake": SMALL["environments"]["lake"]}, "algorithms": {"bc": {"method": "bc"}}}


def test_a_new_title_rebuilds_the_report_alone_and_snakemake_carries_its_figures(tmp_path):
    run(tmp_path, STUDY)
    logs = tmp_path / "results/small/logs"
    before, titled = stamps(logs), STUDY | {"report": {"title": "A new title", "names": {"lake": NASTY}}}
    run(tmp_path, titled)
    assert {path.parent.name for path, _ in stamps(logs).items() - before.items()} == {"report", "finish"}
    assert "<h1>A new title</h1>" in (tmp_path / "results/small/report/index.html").read_text()

    run(tmp_path, titled, "--report", "all.zip")
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        assert any(name.endswith("suboptimality-size.svg") for name in archive.namelist())
        page = archive.read("all/report.html").decode()
    assert "Suboptimality against the size of the data" in page
