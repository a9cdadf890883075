"""Marginalised importance sampling without a regulariser: Eq. 5 of the WMRL paper, Eq. 57 of the CORAL paper."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from offsupport.algorithms.base import Fit, MinimaxSettings, setting
from offsupport.training.game import Coupling, Game, Outputs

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
    valid_only: bool = setting(False, "Proposition 2: try only the weights that give a bandit a valid occupancy.")

    @property
    def problem(self) -> str:  # type: ignore[override]
        return "contextual-bandit" if self.valid_only else "mdp"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.valid_only and (self.functions, self.behavior) != ("finite", "known"):
            raise ValueError("'valid_only' filters a class, so it needs 'functions: finite' and 'behavior: known'")


def lagrangian(data: Stack, value: Tensor, weight: Tensor) -> Tensor:
    """L(v, w) = (1 - discount) E_start[v] + E[w td]."""
    return (1 - data.discount) * data.mean_start(value) + data.mean(weight * data.td(value))


def bandit_lagrangian(data: Stack, value: Tensor, weight: Tensor) -> Tensor:
    """E[w r - v (w - 1)], of Eqs. 5 and 30 in the CORAL paper. The data's own states are the start states."""
    return data.mean_state(value) + data.mean(weight * data.td(value))


def validity(data: Stack, weight: Tensor, outputs: Outputs) -> Tensor:
    """0 if the weights sum to 1 under the behaviour in every state that the data holds, and else minus infinity."""
    excess = (data.sum_actions(weight * data.behavior) - 1) * (data.state_mass > 0)
    return (excess.abs().amax(1, keepdim=True) < 1e-9).double().log()


def game(settings: Settings) -> Game:
    return Game(lagrangian, BOUNDS[settings.sign], Coupling(validity) if settings.valid_only else None)


def fit(batch: Sequence[Sample], settings: Settings) -> list[Fit]:
    from offsupport.training.minimax import play

    return play(game(settings), batch, settings)
