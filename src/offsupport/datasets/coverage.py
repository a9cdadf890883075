"""Holes in the data: hidden actions and hidden states."""

import numpy as np

from offsupport.environments.mdp import MDP
from offsupport.errors import InputError
from offsupport.planning.model import normalised


def hide_actions(mdp: MDP, policy: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """The policy without a `share` of the reachable pairs. Each state keeps one action that the policy takes."""
    if share == 0:
        return policy
    spared = np.where(policy > 0, rng.random(policy.shape), -1).argmax(axis=1)
    reachable = np.broadcast_to(mdp.reachable[:, None], policy.shape)
    candidates = reachable & (np.arange(mdp.n_actions) != spared[:, None])
    hidden = _draw(candidates, share, int(reachable.sum()), rng, "hide_actions", "each state keeps one action")
    return normalised(policy * ~hidden)


def hide_states(mdp: MDP, share: float, rng: np.random.Generator) -> np.ndarray:
    """Mark a `share` of the reachable states, none of them a start state."""
    candidates = mdp.reachable & (mdp.initial == 0)
    return _draw(candidates, share, int(mdp.reachable.sum()), rng, "hide_states", "start states are never hidden")


def _draw(candidates: np.ndarray, share: float, total: int, rng: np.random.Generator, key: str, why: str) -> np.ndarray:
    """From equal generators, a larger share hides all that a smaller one does."""
    order = rng.permutation(np.flatnonzero(candidates))
    wanted = round(share * total)
    if wanted > len(order):
        raise InputError(f"{key}: {share:g} is too much. At most {len(order)} of {total} can be hidden, since {why}.")
    hidden = np.zeros(candidates.shape, dtype=bool)
    hidden.flat[order[:wanted]] = True
    return hidden
