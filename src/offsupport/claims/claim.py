"""A claim with its evidence."""

from dataclasses import dataclass
from typing import Any, Literal

Verdict = Literal["holds", "holds with correction", "fails as printed", "not reproduced"]
ROUNDING = 1e-9


@dataclass(frozen=True)
class Claim:
    claim: str
    paper: Literal["WMRL", "CORAL"]
    expected: str
    measured: str
    verdict: Verdict
    table: list[dict[str, Any]]


def reproduced(seen: object) -> Verdict:
    """For an effect that should show. Its absence refutes nothing."""
    return "holds" if seen else "not reproduced"


def proved(as_printed: object, corrected: object = False) -> Verdict:
    """For a statement about all instances, which one counterexample refutes."""
    if as_printed:
        return "holds"
    return "holds with correction" if corrected else "fails as printed"
