"""CORAL: Rashidinejad, Zhu, Yang, Russell and Jiao, "Optimal Conservative Offline RL with General Function
Approximation via Augmented Lagrangian", Algorithms 4 and 5.

The Lagrangian of `mis`, less the chi-square divergence between the weighted data and the policy's real occupancy. The
divergence takes its variational form, a minimum over a critic u with |u| <= 1/2.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from offsupport.algorithms import mis
from offsupport.algorithms.base import Fit, MinimaxSettings, setting
from offsupport.training.game import Coupling, Game, Outputs, Player

if TYPE_CHECKING:
    from torch import Tensor

    from offsupport.datasets.sample import Sample
    from offsupport.training.stack import Stack

BOX = 0.5
REPLY_STEPS = 150


@dataclass(frozen=True, kw_only=True)
class Settings(MinimaxSettings):
    variant: Literal["model-based", "model-free"] = setting("model-free", "Algorithm 4 or Algorithm 5.")
    sign: Literal["nonnegative", "free"] = setting("nonnegative", "Whether the value may be negative.")
    penalty: float | Literal["auto"] = setting(
        "auto", "The penalty's weight: 1 in the paper, and `auto` for the data's mean absolute reward.", ge=0
    )
    solver: Literal["gradient"] = setting("gradient", "CORAL is not convex, so it has no exact solver.")


def policy_of(data: Stack, weight: Tensor) -> Tensor:
    """Eq. 2. A state without weight follows the behaviour policy."""
    return data.normalise((weight + 1e-30) * data.behavior)


def residual(data: Stack, policy: Tensor, critic: Tensor) -> tuple[Tensor, Tensor]:
    """The critic's start term, and y = u - discount P^pi u. Where there is no data, u's best reply is -1/2."""
    on_policy = data.sum_actions(policy * critic).where(data.state_mass > 0, -BOX)
    return (1 - data.discount) * data.mean_start(on_policy), critic - data.discount * data.at_next(on_policy)


def model_based(data: Stack, weight: Tensor, outputs: Outputs) -> Tensor:
    """The penalty in Eq. 18, under the maximum-likelihood model."""
    start, y = residual(data, policy_of(data, weight), outputs["critic"])
    return start - data.mean(weight * (2 * (1 + y).sqrt() - 2))


def model_free(data: Stack, weight: Tensor, outputs: Outputs) -> Tensor:
    """The penalty in Eq. 21. It is linear in y, so a pair's sampled next states enter through their mean."""
    start, y = residual(data, policy_of(data, weight), outputs["critic"])
    z = outputs["embedding"]
    return start + data.mean(weight * (y * z + z + 2 + 1 / z))


def best_reply(data: Stack, weight: Tensor, previous: Outputs, steps: int = REPLY_STEPS) -> Outputs:
    """The tables u and z that answer `weight`: accelerated projected descent on u, and z in closed form."""
    from offsupport.training.program import gradient

    policy = policy_of(data, weight)
    critic = ahead = previous.get("critic", 0 * weight)
    momentum_age = 0 * data.discount
    for step in range(steps):
        if step % 5 == 0:  # bound the Hessian's row sums
            curvature = data.mass * weight * (1 + residual(data, policy, ahead)[1]) ** -1.5
            inertia = curvature + policy * data.at_state(data.successors.transposed(curvature))
            rate = (1 / inertia).where(inertia > 0, 0.0)
        slope = gradient(lambda u: model_based(data, weight, {"critic": u}), ahead)
        move = (ahead - (rate * slope).clamp(-0.05, 0.05)).clamp(-BOX, BOX) - critic
        momentum_age = (momentum_age + 1).where((slope * move).sum(1, keepdim=True) <= 0, 0.0)
        critic = critic + move
        ahead = (critic + momentum_age / (momentum_age + 3) * move).clamp(-BOX, BOX)
    return {"critic": critic, "embedding": -(1 + residual(data, policy, critic)[1]).rsqrt()}


def game(settings: Settings) -> Game:
    penalty = model_based if settings.variant == "model-based" else model_free

    def strength(data: Stack) -> Tensor | float:
        return data.reward_size if settings.penalty == "auto" else settings.penalty

    def term(data: Stack, weight: Tensor, outputs: Outputs) -> Tensor:
        return strength(data) * penalty(data, weight, outputs)

    def flow(data: Stack, weight: Tensor, outputs: Outputs) -> Tensor:
        return data.mass * (weight + 0.1)

    players = {"critic": Player("pairs", maximises=False, link=lambda data, x: BOX * x.tanh(), inertia=flow)}
    if settings.variant == "model-free":
        players["embedding"] = Player("pairs", maximises=True, link=lambda data, x: -x.exp(), inertia=flow)
    coupling = Coupling(term, players, best_reply, price=lambda data: BOX * strength(data))
    return Game(mis.lagrangian, mis.BOUNDS[settings.sign], coupling)


def fit(batch: Sequence[Sample], settings: Settings) -> list[Fit]:
    from offsupport.training.minimax import play

    return play(game(settings), batch, settings)
