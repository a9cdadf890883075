"""The papers' claims that a study checked, with their verdicts."""

from collections.abc import Mapping

import pandas as pd

from offsupport.naming import slug
from offsupport.report.content import Block, Row, Table
from offsupport.report.wording import DASH, number

PROSE = 28  # characters beyond which a column wraps


def claim_tables(claims: pd.DataFrame, details: Mapping[str, pd.DataFrame]) -> list[Block]:
    if claims.empty:
        return []
    shown = ["claim", "expected", "measured", "verdict"]
    rows = [Row([_cell(claim[column]) for column in shown], claim["paper"]) for _, claim in claims.iterrows()]
    caption = "Each paper's claims, what they lead one to expect, and what was measured."
    tables: list[Block] = [Table("claims", caption, [column.title() for column in shown], rows, "pppp", claims)]
    for claim in claims.itertuples():
        if claim.claim in details and not details[claim.claim].empty:
            caption = f"{claim.paper}, {claim.claim}: {claim.verdict}."
            tables.append(_details(f"claim-{slug(claim.claim)}", caption, details[claim.claim]))
    return tables


def _details(name: str, caption: str, data: pd.DataFrame) -> Table:
    cells = {column: [_cell(value) for value in data[column]] for column in data}
    align = "".join(
        "r" if pd.api.types.is_numeric_dtype(data[column]) else "p" if max(map(len, texts)) > PROSE else "l"
        for column, texts in cells.items()
    )
    rows = [Row(texts) for texts in zip(*cells.values(), strict=True)]
    return Table(name, caption, [str(column).replace("_", " ") for column in data], rows, align, data)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{int(value):,}" if float(value).is_integer() and abs(value) < 1e13 else number(value)
    return DASH if pd.isna(value) else str(value)
