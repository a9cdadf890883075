"""Tables as LaTeX that needs only the booktabs package."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil

from offsupport.report.content import Row, Table
from offsupport.report.wording import DASH, MINUS, TIMES

LINES_PER_PAGE = 40  # a longer table becomes several, since a tabular cannot break across pages
CHARACTERS_PER_LINE = 75
COLUMN_SHARE, PROSE_MARGIN = 0.17, 0.035  # of the line: a column that does not wrap, and the padding of one that does

# The typewriter font has these characters in every encoding. The default one would print others in their place.
ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&"},
    **{character: rf"\texttt{{\char{ord(character)}}}" for character in '_"\\{}^~'},
    **{character: f"{{{character}}}" for character in "[*"},  # at the start of a row they would extend the last one
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    MINUS: "$-$",
    TIMES: r"$\times$",
    DASH: r"\textendash{}",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "∞": r"$\infty$",
    "√": r"$\surd$",
}
GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
for _letter in f"{GREEK} {CAPITALS}".split():
    _name = f"GREEK {'SMALL' if _letter.islower() else 'CAPITAL'} LETTER {_letter.upper().replace('LAMBDA', 'LAMDA')}"
    ESCAPES[unicodedata.lookup(_name)] = f"$\\{_letter}$"


def escaped(text: str) -> str:
    """Text that LaTeX prints as typed, on one line and without the ligatures of repeated punctuation."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(
        ("{\\kern0pt}" if character == before and character in "-'," else "") + ESCAPES.get(character, character)
        for before, character in zip(" " + text, text, strict=False)
    )


def tabular(table: Table) -> str:
    longest = [max(len(row.cells[place]) for row in table.rows) for place in range(len(table.header))]
    weights = table.weights if sum(longest) > CHARACTERS_PER_LINE else [0.0] * len(longest)
    room = max(0.15, 1 - sum(PROSE_MARGIN if weight else COLUMN_SHARE for weight in weights))
    widths = [room * weight / (sum(weights) or 1) for weight in weights]
    kinds = zip(widths, table.align.replace("p", "l"), strict=True)
    columns = "@{}" + "".join(rf"p{{{width:.2f}\linewidth}}" if width else kind for width, kind in kinds) + "@{}"
    lines = [f"% {escaped(table.caption)}"]
    for part in _parts(table.rows, widths):
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", _line(Row(table.header))]
        for group, rows in groupby(part, lambda row: row.group):
            lines.append(r"\midrule")
            if group:
                lines.append(rf"\multicolumn{{{len(table.header)}}}{{@{{}}l}}{{\emph{{{escaped(group)}}}}} \\")
            lines += map(_line, rows)
        lines += [r"\bottomrule", r"\end{tabular}", ""]
    return "\n".join(lines)


def _parts(rows: Sequence[Row], widths: Sequence[float]) -> Iterator[list[Row]]:
    """The rows in runs that fit a page, counting the lines that prose wraps into and the groups' headings."""
    part: list[Row] = []
    height = 0.0
    for row in rows:
        lines = [
            ceil(len(cell) / (CHARACTERS_PER_LINE * width))
            for cell, width in zip(row.cells, widths, strict=True)
            if width
        ]
        needed = max([1, *lines]) + (0 if part and part[-1].group == row.group else 1.5)
        if part and height + needed > LINES_PER_PAGE:
            yield part
            part, height = [], 0
        part.append(row)
        height += needed
    yield part


def _line(row: Row) -> str:
    cells = [rf"\textbf{{{text}}}" if i in row.bold else text for i, text in enumerate(map(escaped, row.cells))]
    return " & ".join(cells) + r" \\"
