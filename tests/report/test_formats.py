"""The written files, read back by other programs."""

import os
import re
import shutil
import subprocess
from html import unescape

import pandas as pd
import pytest
from matplotlib.text import Text
from report import invented
from report.invented import NASTY

import offsupport as osu
from offsupport.report import methods
from offsupport.report.content import Document, Equation, Row, Table
from offsupport.report.export import write
from offsupport.report.latex import tabular

SCRIPT = "<script>document.title = 'ran'</script> #panic() \\input{nowhere}"
REPORT = osu.Report(title=f"Title {NASTY}", authors=[SCRIPT], names={"bc": NASTY, "lake": "=Lac gelé"})


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


def text_of(pdf):
    """Without white space, which typesetting changes."""
    return squeezed(subprocess.run(["pdftotext", "-raw", pdf, "-"], capture_output=True, text=True, check=True).stdout)


def squeezed(text):
    return "".join(text.split())


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    results = invented.results(["wmrl[cap=2]", "wmrl[cap=auto]", "bc"], datasets=["full", "holes"])
    invented.mark(results, "failed", algorithm="bc", seed=0)
    invented.add_details(results, invented.store(results, folder))
    return osu.write_report(folder, REPORT)


def test_every_figure_and_table_is_exported_with_its_data(report):
    figures = {path.stem for path in report.glob("figures/*.pdf")}
    assert figures == {
        *("suboptimality-size", "suboptimality-coverage", "returns", "return-coverage", "profiles", "improvement"),
        *("sensitivity-cap", "tuning-budget", "training-curves", "map-lake"),
    }
    for name in figures:
        assert "<image" not in (report / "figures" / f"{name}.svg").read_text()  # all vector
        assert len(pd.read_csv(report / "figures" / f"{name}.csv"))
    tables = {path.stem for path in report.glob("tables/*.tex")}
    assert tables == {path.stem for path in report.glob("tables/*.csv")}
    assert {"claims", "selection", "failures", "paired-differences"} <= tables
    assert any(name.startswith("claim-theorem-1") for name in tables)


def test_csv_keeps_names_and_guards_formulas(report):
    table = pd.read_csv(report / "tables" / "returns-true.csv")
    assert NASTY in set(table["algorithm"])
    assert set(table["environment"]) == {"'=Lac gelé"}
    assert set(osu.read_table(report / "tables" / "returns-true.csv")["environment"]) == {"=Lac gelé"}


@needs("pdftotext")
def test_names_come_out_as_typed_in_the_pdf_and_its_figures(report):
    text = text_of(report / "report.pdf")
    assert text.startswith(squeezed(f"Title {NASTY}{SCRIPT}"))
    assert squeezed(f"{NASTY} (1 failed)") in text
    for name in ("suboptimality-size", "improvement", "map-lake"):
        assert squeezed(NASTY) in text_of(report / "figures" / f"{name}.pdf")


def test_the_page_needs_no_other_file(report):
    page = (report / "index.html").read_text()
    addresses = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(address.startswith(("data:", "#")) for address in addresses)
    assert page.count('<figure id="figure-') == len(list(report.glob("figures/*.svg")))
    assert "<script" not in page


@needs("chromium")
def test_a_browser_shows_names_as_typed(report, tmp_path):
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    command = ["chromium", *flags, f"--user-data-dir={tmp_path}", "--dump-dom", (report / "index.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert unescape(re.search("<title>([^<]*)</title>", page)[1]) == f"Title {NASTY}"
    assert SCRIPT in map(unescape, re.findall("<p>([^<]*)</p>", page))


@needs("pdflatex", "pdftotext")
@pytest.mark.parametrize("preamble", ["", r"\usepackage[T1]{fontenc}\usepackage{lmodern}"])
def test_tables_compile_with_latex(report, tmp_path, preamble):
    awkward = ["[x]", "*y", "a--b ~ ^ {c} | <<d>>", "\N{GREEK SMALL LETTER ALPHA} ≤ 1\n\nend"]
    rows = [Row([text]) for text in awkward * 30]
    (tmp_path / "awkward.tex").write_text(tabular(Table("awkward", "Two\nlines", ["Name"], rows, "l")))
    inputs = "\n\n".join(rf"\input{{{path}}}" for path in [*report.glob("tables/*.tex"), "awkward"])
    packages = rf"\usepackage{{booktabs}}\usepackage[margin=1cm]{{geometry}}{preamble}"
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}{packages}\begin{{document}}{inputs}\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-2000:]
    assert b"Overfull \\vbox" not in done.stdout
    text = text_of(tmp_path / "paper.pdf")
    # The default encoding draws an accent as a character of its own.
    assert squeezed(NASTY if preamble else NASTY.partition("é")[0]) in text
    assert squeezed("".join(awkward[:3])) in text


def test_every_objective_typesets(tmp_path):
    equations = [Equation(source) for method in methods.METHODS.values() for source in method.equations]
    write(Document("Objectives", [], equations), tmp_path)
    assert (tmp_path / "index.html").read_text().count("<img") == len(equations)


@pytest.mark.filterwarnings("error")
def test_text_stays_inside_crowded_figures_and_apart():
    names = [f"an algorithm with a long name, number {i}" for i in range(20)]
    results = invented.results(names, ["an environment that has a very long name indeed"], ["full", "holes"])
    for plots in (osu.plot_size, osu.plot_returns, osu.plot_improvement):
        figure = plots(results)[0].figure()
        figure.draw_without_rendering()
        texts = [axes.title for axes in figure.axes] + [text for one in figure.legends for text in one.findobj(Text)]
        boxes = [text.get_window_extent() for text in texts if text.get_text()]
        assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)
        assert figure.get_figwidth() == 6.75
