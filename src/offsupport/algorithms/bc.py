"""Behaviour cloning: the frequency of each action in each state, and the uniform policy where there is no data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from offsupport.algorithms.base import BaseSettings, Fit

if TYPE_CHECKING:
    from offsupport.datasets.sample import Sample


@dataclass(frozen=True, kw_only=True)
class Settings(BaseSettings):
    pass


def fit(batch: Sequence[Sample], settings: Settings) -> list[Fit]:
    return [Fit(sample.behavior, optimization_gap=0.0) for sample in batch]
