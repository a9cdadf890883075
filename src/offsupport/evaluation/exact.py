"""A policy's worth in the true environment and in the one truncated to the data's support."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from offsupport.environments.mdp import MDP
from offsupport.planning.chain import Chain
from offsupport.planning.model import Model

LONGEST_EPISODE = 1e9  # expected steps; beyond this an episode counts as endless


@dataclass(frozen=True)
class Evaluator:
    """Scores policies for one environment and one data distribution, whose true support is `support`."""

    mdp: MDP
    behavior: np.ndarray
    support: np.ndarray

    @cached_property
    def models(self) -> dict[str, Model]:
        return {"true": self.mdp.model, "truncated": self.mdp.model.truncated(self.support)}

    @cached_property
    def references(self) -> dict[str, float]:
        """The scores that do not depend on the learned policy."""
        scores = {"coverage": float(self.support[self.mdp.reachable].mean())}
        for name, model in self.models.items():
            scores[f"optimal_{name}"] = float(self.mdp.initial @ model.optimal_value)
            scores[f"behavior_{name}"] = float(self.mdp.initial @ model.value(self.behavior))
        return scores

    def __call__(self, policy: np.ndarray) -> dict[str, float]:
        mdp, scores = self.mdp, {}
        low, high = mdp.reward_range
        for name, model in self.models.items():
            chain = model.chain(policy)
            worth = float(mdp.initial @ model.value(policy, chain))
            shortfall = max(self.references[f"optimal_{name}"] - worth, 0.0)  # rounding can leave it just below 0
            scores[f"return_{name}"] = worth
            scores[f"suboptimality_{name}"] = (1 - mdp.discount) * shortfall / (high - low)
            scores[f"episode_return_{name}"] = episode_return(model, policy, chain, mdp.initial, mdp.time_limit)
            if name == "truncated":
                scores["off_support"] = float(chain.visits(mdp.initial, mdp.discount) @ model.leaving(policy))
        return scores


def episode_return(model: Model, policy: np.ndarray, chain: Chain, start: np.ndarray, time_limit: int | None) -> float:
    """The expected undiscounted return, or NaN where it is not finite. The sink pays until the time limit."""
    reward, leaving = model.average(policy, model.reward), model.leaving(policy)
    if time_limit is not None:
        value = np.zeros(model.n_states)
        for steps_left in range(1, time_limit + 1):
            value = reward + chain.matrix @ value + (steps_left * model.lowest_reward) * leaving
        return float(start @ value)
    visited = chain.reachable(start > 0)
    endless = chain.closed(leaks=leaving + model.average(policy, model.ending) > 0)
    if (visited & endless & (reward != 0)).any() or (model.lowest_reward != 0 and leaving[visited].any()):
        return float("nan")
    counted = visited & ~endless
    # A discount just under 1 keeps the system regular where an end is possible, but too rare for floating point.
    visits = chain.stopped_at(~counted).visits(start, 1 - 1e-14) * counted
    return float(visits @ reward) if 0 <= visits.sum() <= LONGEST_EPISODE else float("nan")
