"""The lower-confidence-bound bandit that the CORAL paper compares with (Rashidinejad et al., 2021).

In each state it takes the seen action with the largest mean reward less its Hoeffding radius.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from offsupport.algorithms.base import BaseSettings, Fit, setting

if TYPE_CHECKING:
    from offsupport.datasets.sample import Sample


@dataclass(frozen=True, kw_only=True)
class Settings(BaseSettings):
    problem = "contextual-bandit"
    delta: float | None = setting(None, "The chance that any bound fails. By default, 1 / N.", gt=0, lt=1)


def fit(batch: Sequence[Sample], settings: Settings) -> list[Fit]:
    import numpy as np

    from offsupport.planning.model import normalised

    fits = []
    for sample in batch:
        model, delta = sample.model, settings.delta or 1 / sample.count.sum()
        radius = np.sqrt(np.log(2 * model.n_states * model.n_actions / delta) / (2 * sample.count))
        bounds = np.where(model.support, model.table(sample.unit_reward(model.reward) - radius), -np.inf)
        best = model.support & (bounds == bounds.max(axis=1, keepdims=True))
        fits.append(Fit(normalised(best, sample.behavior), optimization_gap=0.0))
    return fits
