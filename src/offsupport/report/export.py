"""Write a report: each figure and table on its own, then the PDF and the web page."""

import json
import re
from base64 import b64encode
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

import typst
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import escape

from offsupport.report.content import Block, Document, Plot, Table
from offsupport.report.document import describe
from offsupport.report.latex import tabular
from offsupport.results.files import replacing
from offsupport.results.summary import write_csv
from offsupport.study.report import Report

TEMPLATES = Path(__file__).parent / "templates"


def write_report(folder: str | Path, report: Report | None = None) -> Path:
    """Write `report/` in a study's folder, from its `summary/` alone, and return its path."""
    target = Path(folder) / "report"
    document = describe(Path(folder), report or Report())
    with replacing(target) as draft:
        write(document, draft)
    return target


def write(document: Document, folder: Path) -> None:
    for name in ("figures", "tables"):
        (folder / name).mkdir(parents=True)
    numbers: Counter[str] = Counter()
    blocks = []
    for block in document.blocks:
        numbers[block.kind] += 1
        blocks.append({"kind": block.kind, "number": numbers[block.kind]} | _exported(block, folder))
    content = {"title": document.title, "authors": list(document.authors), "blocks": blocks}
    (folder / "report.pdf").write_bytes(_typeset("report.typ", json.dumps(content), root=folder, pdf_tags=False))
    templates = Environment(
        loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    page = templates.get_template("report.html.jinja").render(
        content,
        figure=lambda name: _image((folder / "figures" / f"{name}.svg").read_bytes()),
        equation=lambda source: _image(_typeset("equation.typ", source, format="svg", ignore_system_fonts=True)),
    )
    (folder / "index.html").write_text(page, encoding="utf-8")


def _exported(block: Block, folder: Path) -> dict[str, Any]:
    """Write a block's own files, and return what the templates need of it."""
    if isinstance(block, Plot):
        stem = folder / "figures" / block.name
        block.save(f"{stem}.pdf", f"{stem}.svg")
        write_csv(block.data, Path(f"{stem}.csv"))
        Path(f"{stem}.caption.html").write_text(f"<p>{escape(block.caption)}</p>\n", encoding="utf-8")
        return {"name": block.name, "caption": block.caption}
    if isinstance(block, Table):
        write_csv(block.sheet, folder / "tables" / f"{block.name}.csv")
        (folder / "tables" / f"{block.name}.tex").write_text(tabular(block), encoding="utf-8")
        groups = [
            {"name": name, "rows": list(map(vars, rows))} for name, rows in groupby(block.rows, lambda r: r.group)
        ]
        return {key: getattr(block, key) for key in ("name", "caption", "header", "align", "weights")} | {
            "groups": groups
        }
    return vars(block)


def _typeset(template: str, content: str, **options: Any) -> bytes:
    """The content reaches Typst as data, so none of it is read as markup."""
    return typst.compile((TEMPLATES / template).read_bytes(), sys_inputs={"content": content}, **options)


def _image(svg: bytes) -> dict[str, Any]:
    """An SVG file as an address that needs no other file, with its width in points."""
    width = re.search(rb'width="([\d.]+)pt"', svg)
    return {"address": f"data:image/svg+xml;base64,{b64encode(svg).decode()}", "width": float(width[1]) if width else 0}
