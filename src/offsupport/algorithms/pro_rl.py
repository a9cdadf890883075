"""PRO-RL: Zhan, Huang, Huang, Jiang and Lee, "Offline Reinforcement Learning with Realizability and Single-policy
Concentrability", in the form of the CORAL paper's section 5.4."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

from offsupport.algorithms import mis
from offsupport.algorithms.base import Fit, setting
from offsupport.training.game import Game

if TYPE_CHECKING:
    from torch import Tensor

    from offsupport.datasets.sample import Sample
    from offsupport.training.stack import Stack


@dataclass(frozen=True, kw_only=True)
class Settings(mis.Settings):
    alpha: float | Literal["auto"] = setting(
        "auto", "The regulariser's weight. `auto` is the data's mean absolute reward over sqrt(N).", ge=0
    )


def lagrangian(data: Stack, value: Tensor, weight: Tensor, settings: Settings) -> Tensor:
    """L(v, w) - alpha E[w^2]."""
    alpha = data.reward_size / data.size.sqrt() if settings.alpha == "auto" else settings.alpha
    return mis.lagrangian(data, value, weight) - alpha * data.mean(weight**2)


def game(settings: Settings) -> Game:
    return Game(partial(lagrangian, settings=settings), mis.BOUNDS[settings.sign])


def fit(batch: Sequence[Sample], settings: Settings) -> list[Fit]:
    from offsupport.training.minimax import play

    return play(game(settings), batch, settings)
