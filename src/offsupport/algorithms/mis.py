"""Marginalised importance sampling without a regulariser: Eq. 5 of the WMRL paper, Eq. 57 of the CORAL paper."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from offsupport.algorithms.base import Fit, MinimaxSettings, setting
from offsupport.training.game import Game

if TYPE_CHECKING:
    from torch import Tensor

    from offsupport.datasets.sample import Sample
    from offsupport.training.stack import Stack

# With no lower bound at all, one start state without data would make the objective unbounded.
BOUNDS = {"nonnegative": (0.0, 1.0), "free": (-1.0, 1.0)}


@dataclass(frozen=True, kw_only=True)
class Settings(MinimaxSettings):
    sign: Literal["nonnegative", "free"] = setting(
        "nonnegative", "`nonnegative` keeps v >= 0, as WMRL does. `free` allows v < 0, as the CORAL paper does."
    )


def lagrangian(data: Stack, value: Tensor, weight: Tensor) -> Tensor:
    """L(v, w) = (1 - discount) E_start[v] + E[w td]."""
    return (1 - data.discount) * data.mean_start(value) + data.mean(weight * data.td(value))


def game(settings: Settings) -> Game:
    return Game(lagrangian, BOUNDS[settings.sign])


def fit(batch: Sequence[Sample], settings: Settings) -> list[Fit]:
    from offsupport.training.minimax import play

    return play(game(settings), batch, settings)
