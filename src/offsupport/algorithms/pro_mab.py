"""PRO-MAB: Algorithm 1 of the CORAL paper. Its Eq. 5 is PRO-CB's Eq. 30 with one state."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from offsupport.algorithms import pro_cb
from offsupport.algorithms.base import Fit

if TYPE_CHECKING:
    from offsupport.datasets.sample import Sample


@dataclass(frozen=True, kw_only=True)
class Settings(pro_cb.Settings):
    problem = "bandit"


def fit(batch: Sequence[Sample], settings: Settings) -> list[Fit]:
    return pro_cb.fit(batch, settings)
