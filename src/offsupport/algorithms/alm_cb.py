"""Conservative offline contextual bandits with an augmented Lagrangian: Algorithm 3 of the CORAL paper."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from offsupport.algorithms import mis
from offsupport.algorithms.base import Fit, MinimaxSettings, setting
from offsupport.training.game import Coupling, Game

if TYPE_CHECKING:
    from torch import Tensor

    from offsupport.datasets.sample import Sample
    from offsupport.training.stack import Stack


@dataclass(frozen=True, kw_only=True)
class Settings(MinimaxSettings):
    problem = "contextual-bandit"
    penalty: float = setting(1.0, "The penalty's weight, which is 1 in the paper.", ge=0)
    solver: Literal["gradient"] = setting("gradient", "The exact solver takes no penalty.")


def violation(data: Stack, weight: Tensor) -> Tensor:
    """The last term of Eq. 12: E[(sum over a of w(s, a) behaviour(a | s) - 1)^2]."""
    return data.mean_state((data.sum_actions(weight * data.behavior) - 1) ** 2)


def game(settings: Settings, violation: Callable[[Stack, Tensor], Tensor] = violation) -> Game:
    coupling = Coupling(
        lambda data, weight, outputs: -settings.penalty * violation(data, weight),
        respond=lambda data, weight, previous: {},
        price=lambda data: 2 * settings.penalty,
    )
    return Game(mis.bandit_lagrangian, mis.BOUNDS["nonnegative"], coupling)


def fit(batch: Sequence[Sample], settings: Settings) -> list[Fit]:
    from offsupport.training.minimax import play

    return play(game(settings), batch, settings)
