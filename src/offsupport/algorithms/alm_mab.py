"""Conservative offline bandits with an augmented Lagrangian: Algorithm 2 of the CORAL paper.

It is not Algorithm 3 with one state: its penalty is a mean over the sample, and needs no behaviour policy.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from offsupport.algorithms import alm_cb
from offsupport.algorithms.base import Fit

if TYPE_CHECKING:
    from torch import Tensor

    from offsupport.datasets.sample import Sample
    from offsupport.training.stack import Stack


@dataclass(frozen=True, kw_only=True)
class Settings(alm_cb.Settings):
    problem = "bandit"


def violation(data: Stack, weight: Tensor) -> Tensor:
    """The last term of Eq. 8: (E[w] - 1)^2."""
    return (data.mean(weight) - 1) ** 2


def fit(batch: Sequence[Sample], settings: Settings) -> list[Fit]:
    from offsupport.training.minimax import play

    return play(alm_cb.game(settings, violation), batch, settings)
