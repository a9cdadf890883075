"""Small inputs that several test files share."""

import numpy as np
import torch

from offsupport.datasets.sample import Sample
from offsupport.datasets.sampling import Source
from offsupport.datasets.transitions import tally
from offsupport.environments.mdp import from_arrays
from offsupport.training.stack import Stack


def sample_of(rows, *, n_states, n_actions, discount, starts=None, reward_range=(0.0, 1.0), **more):
    """Rows are (state, action, reward, next state, ended, count)."""
    state, action, reward, next_state, ended, count = map(np.array, zip(*rows, strict=True))
    starts = np.eye(1, n_states)[0] if starts is None else np.array(starts)
    columns = {"state": state, "action": action, "reward": reward, "next_state": next_state}
    return Sample(
        tally(n_actions, starts, **columns, ended=ended.astype(bool), count=count), discount, reward_range, **more
    )


def stack_of(*samples):
    return Stack(samples, torch.device("cpu"))


def row(*values):
    return torch.tensor([values], dtype=torch.float64)


def random_arrays(rng, n_states=5, n_actions=3):
    """Dense transitions, rewards of both signs, a start distribution, and a last state that is terminal."""
    transitions = rng.dirichlet(np.full(n_states, 0.5), size=(n_states, n_actions))
    initial = np.append(rng.dirichlet(np.ones(n_states - 1)), 0)
    return transitions, rng.uniform(-2, 3, (n_states, n_actions)), initial, np.arange(n_states) == n_states - 1


def random_mdp(seed, discount=0.9, **shape):
    transitions, rewards, initial, terminal = random_arrays(np.random.default_rng(seed), **shape)
    return from_arrays(transitions, rewards, initial, discount, terminal)


def open_source(mdp, policy=None, horizon=None):
    return Source(mdp, mdp.uniform_policy if policy is None else policy, np.zeros(mdp.n_states, dtype=bool), horizon)


def random_sample(seed, size=60, **shape):
    mdp = random_mdp(seed, **shape)
    return Sample(open_source(mdp).sample(size, np.random.default_rng(seed)), mdp.discount, mdp.reward_range, seed=seed)
