"""The blocks that a report is made of. Every string is plain text in every format, except an equation's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import ClassVar

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from offsupport.report.style import RC

MAX_ROWS = 600  # of a typeset table; its CSV file has them all


@dataclass(frozen=True)
class Heading:
    kind: ClassVar = "heading"
    text: str
    level: int = 1


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar = "paragraph"
    text: str
    lead: str = ""  # set in bold before the text


@dataclass(frozen=True)
class Bullets:
    kind: ClassVar = "bullets"
    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    kind: ClassVar = "code"
    text: str


@dataclass(frozen=True)
class Equation:
    kind: ClassVar = "equation"
    source: str  # Typst's maths, which is evaluated: never a user's text


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]
    group: str = ""  # a heading over consecutive rows
    bold: Sequence[int] = ()  # columns


@dataclass
class Table:
    kind: ClassVar = "table"
    name: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Row]
    align: str  # for each column: `l` or `r`, or `p` for prose that wraps
    data: pd.DataFrame | None = None  # the numbers behind the cells, where those are rounded
    sheet: pd.DataFrame = field(init=False)

    def __post_init__(self) -> None:
        cells = [row.cells for row in self.rows]
        self.sheet = pd.DataFrame(cells, columns=list(self.header)) if self.data is None else self.data
        if len(self.rows) > MAX_ROWS:
            self.caption += f" These are the first {MAX_ROWS} of {len(self.rows):,} rows; {self.name}.csv has all."
            self.rows = self.rows[:MAX_ROWS]

    @property
    def weights(self) -> list[float]:
        """How the columns of prose share the room that is left, when they have to wrap. The others weigh 0."""
        columns = zip(self.header, *(row.cells for row in self.rows), strict=True)
        lengths = [sum(map(len, cells)) / len(cells) for cells in columns]
        return [(length + 5) ** 0.75 * (kind == "p") for length, kind in zip(lengths, self.align, strict=True)]


@dataclass(frozen=True)
class Plot:
    """A figure with its caption and data. It is drawn only when asked for, and shows itself in a notebook."""

    kind: ClassVar = "plot"
    name: str
    caption: str
    data: pd.DataFrame = field(repr=False)
    draw: Callable[[], Figure] = field(repr=False)

    def figure(self) -> Figure:
        """A new Matplotlib figure, laid out once so that saving it is quick."""
        with rc_context(RC):
            figure = self.draw()
            if engine := figure.get_layout_engine():
                engine.execute(figure)
            figure.set_layout_engine(None)
        return figure

    def save(self, *paths: str | Path) -> None:
        """Write the figure in the format of each path's suffix. PDF and SVG files carry no date."""
        figure = self.figure()
        undated = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}
        with rc_context(RC):
            for path in paths:
                figure.savefig(path, metadata=undated.get(Path(path).suffix), dpi=200)

    def _repr_svg_(self) -> str:
        text = StringIO()
        with rc_context(RC):
            self.figure().savefig(text, format="svg")
        return text.getvalue()


Block = Heading | Paragraph | Bullets | Code | Equation | Table | Plot


@dataclass(frozen=True)
class Document:
    title: str
    authors: Sequence[str]
    blocks: Sequence[Block]


def section(title: str, *blocks: Block, level: int = 2) -> list[Block]:
    """The blocks under a heading, or nothing where there are none."""
    return [Heading(title, level), *blocks] if blocks else []
