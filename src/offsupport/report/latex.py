"""Tables as LaTeX that needs only the booktabs package."""

import unicodedata
from itertools import groupby

from offsupport.report.content import Row, Table
from offsupport.report.wording import DASH, MINUS, TIMES

ROWS_PER_PAGE = 36  # a longer table becomes several, since a tabular cannot break across pages
PROSE_SHARE = 0.62  # of the line, for the columns that wrap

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
    width = PROSE_SHARE / max(1, table.align.count("p")) * min(1, 3 / len(table.align) + 0.2)
    columns = table.align.replace("p", rf"p{{{width:.2f}\linewidth}}")
    lines = [f"% {escaped(table.caption)}"]
    for start in range(0, len(table.rows), ROWS_PER_PAGE):
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", _line(Row(table.header))]
        for group, rows in groupby(table.rows[start : start + ROWS_PER_PAGE], lambda row: row.group):
            lines.append(r"\midrule")
            if group:
                lines.append(rf"\multicolumn{{{len(table.header)}}}{{l}}{{\emph{{{escaped(group)}}}}} \\")
            lines += map(_line, rows)
        lines += [r"\bottomrule", r"\end{tabular}", ""]
    return "\n".join(lines)


def _line(row: Row) -> str:
    cells = [rf"\textbf{{{text}}}" if i in row.bold else text for i, text in enumerate(map(escaped, row.cells))]
    return " & ".join(cells) + r" \\"
