"""WMRL: Miyaguchi, "Worst-Case Offline Reinforcement Learning with Arbitrary Data Support", Eqs. 7, 11, 19 and 20.

The weight maximises the regularised Lagrangian K, in which v >= 0 prices everything outside the data at the worst
case, less the loss of extracting a policy from that weight. Neither needs the start states or the behaviour policy.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING

from offsupport.algorithms.base import Fit, MinimaxSettings, setting
from offsupport.training.game import Coupling, Game, Outputs, Player

if TYPE_CHECKING:
    from torch import Tensor

    from offsupport.datasets.sample import Sample
    from offsupport.training.stack import Stack


@dataclass(frozen=True, kw_only=True)
class Settings(MinimaxSettings):
    discriminator_bound: float = setting(
        1e-3, "Networks: the bound on the discriminator, relative to the data's mean absolute reward.", gt=0
    )


def lagrangian(data: Stack, value: Tensor, weight: Tensor) -> Tensor:
    """Eq. 7: K(v, f) = (1 - discount) E[v(s)] + E[f td] + (1 - discount)^2 / 2 E[v(s)^2 + discount v(s')^2]."""
    discount = data.discount
    norm = data.mean_state(value**2) + discount * data.mean_next(value**2)
    return (1 - discount) * data.mean_state(value) + data.mean(weight * data.td(value)) + (1 - discount) ** 2 / 2 * norm


def extraction_loss(data: Stack, weight: Tensor, state_weight: Tensor, policy: Tensor, softness: float = 0.0) -> Tensor:
    """Eq. 11 against the best discriminator with |xi| <= 1, which is the sign of the mismatch: an L1 distance.

    Training rounds that sign off by `softness`, so that a smaller mismatch asks for a smaller step.
    """
    weighted_data = data.mass * weight
    weighted_state = data.at_state(data.state_mass * state_weight.maximum(1 - data.discount))
    mismatch = weighted_data - weighted_state * policy
    width = mismatch.abs() + softness * (weighted_data + weighted_state * (policy + 0.1))
    discriminator = (mismatch / width).where(width > 0, 0.0).detach()
    return (discriminator * mismatch).sum(1, keepdim=True)


def best_extraction(data: Stack, weight: Tensor, outputs: Outputs) -> Tensor:
    """The table of policies that minimises Eq. 11.

    Where a state's weight falls short of the clip, any way to make up the rest is as good, so the behaviour does it.
    """
    flow = data.mass * weight
    shortfall = ((1 - data.discount) * data.state_mass - data.sum_actions(flow)).clamp(min=0)
    return flow + data.at_state(shortfall) * data.normalise(data.behavior)


def learned_policy(data: Stack, weight: Tensor, outputs: Outputs) -> Tensor:
    return data.normalise(outputs["policy"])


def game(settings: Settings) -> Game:
    if settings.functions == "tabular":  # tables extract without loss at an optimum of K, so K alone decides the weight
        return Game(lagrangian, (0.0, inf), policy=best_extraction)

    def term(data: Stack, weight: Tensor, outputs: Outputs) -> Tensor:
        loss = extraction_loss(
            data, weight, outputs["state_weight"], learned_policy(data, weight, outputs), softness=1.0
        )
        return -settings.discriminator_bound * data.reward_size * loss

    def state_flow(data: Stack, weight: Tensor, outputs: Outputs) -> Tensor:
        return data.state_mass * outputs["state_weight"]

    def pair_flow(data: Stack, weight: Tensor, outputs: Outputs) -> Tensor:
        return data.at_state(state_flow(data, weight, outputs)) * (learned_policy(data, weight, outputs) + 0.01)

    players = {
        "state_weight": Player("states", True, link=lambda data, x: 1 - data.discount + x.exp(), inertia=state_flow),
        "policy": Player("actions", True, link=lambda data, x: (60 * (x / 60).tanh()).exp(), inertia=pair_flow),
    }
    return Game(lagrangian, (0.0, inf), Coupling(term, players), learned_policy)


def fit(batch: Sequence[Sample], settings: Settings) -> list[Fit]:
    from offsupport.training.minimax import play

    return play(game(settings), batch, settings)
