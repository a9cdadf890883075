"""Policies that log data."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np
from scipy.special import softmax as _softmax

from offsupport.environments.mdp import MDP
from offsupport.planning.model import normalised

DECAY = 0.9


def epsilon_greedy(mdp: MDP, epsilon: float) -> np.ndarray:
    """Uniform with probability `epsilon`, and otherwise uniform over the optimal actions."""
    return epsilon * mdp.uniform_policy + (1 - epsilon) * normalised(mdp.model.optimal_actions)


def softmax(mdp: MDP, temperature: float) -> np.ndarray:
    """Proportional to exp(Q* / temperature), with Q* in the environment's reward units."""
    return _softmax(mdp.model.action_values(mdp.model.optimal_value) / temperature, axis=1)


def of_optimality(mdp: MDP, level: float, rng: np.random.Generator) -> np.ndarray:
    """A policy worth just under `level` V* + (1 - level) V_uniform, as in the random-MDP benchmark.

    A softmax of Q* is warmed until it is halfway from V* to that target. Then the best actions of random states are
    scaled down, one state at a time, until the target is reached.
    """

    def worth(policy: np.ndarray) -> float:
        return float(mdp.initial @ mdp.model.value(policy))

    best, uniform = float(mdp.initial @ mdp.model.optimal_value), worth(mdp.uniform_policy)
    if level == 1 or best - uniform <= 1e-12 * abs(best):
        return epsilon_greedy(mdp, 1 - level)
    target = level * best + (1 - level) * uniform

    def warmed(steps: int) -> np.ndarray:
        return softmax(mdp, 1e-6 * (best - uniform) / DECAY**steps)

    warm = warmed(_first(lambda steps: worth(warmed(steps)) <= (best + target) / 2, 400))
    draws = rng.choice(np.flatnonzero(mdp.reachable), size=200 * mdp.n_states)

    def spoiled(steps: int) -> np.ndarray:
        scale = DECAY ** np.bincount(draws[:steps], minlength=mdp.n_states)
        return normalised(warm * np.where(mdp.model.optimal_actions, scale[:, None], 1))

    policy = spoiled(_first(lambda steps: worth(spoiled(steps)) <= target, len(draws)))
    if worth(policy) <= target:
        return policy

    def blended(thousandths: int) -> np.ndarray:  # where even the second-best actions are too good
        return policy + thousandths / 1000 * (mdp.uniform_policy - policy)

    return blended(_first(lambda share: worth(blended(share)) <= target, 1000))


def clinicians(mdp: MDP, admissible_only: bool) -> np.ndarray:
    assert mdp.logged_policy is not None and mdp.admissible is not None
    if admissible_only:
        return normalised(mdp.logged_policy * mdp.admissible, normalised(mdp.admissible))
    return mdp.logged_policy


def _first(reached: Callable[[int], bool], limit: int) -> int:
    """The number of steps at which `reached` turns true, by bisection, or `limit` if it never does."""
    return bisect_left(range(limit), True, key=reached)
