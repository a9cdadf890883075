"""The plug-in solution: an optimal policy of the empirical truncated model, by policy iteration."""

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
    from offsupport.planning.model import normalised

    # Among equally good actions, the behaviour's preferences decide.
    policies = [normalised(sample.behavior * sample.model.optimal_actions, sample.behavior) for sample in batch]
    return [Fit(policy, optimization_gap=0.0) for policy in policies]
