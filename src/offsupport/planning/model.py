"""A finite decision process that lists only the pairs it supports."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from offsupport.planning.chain import Chain

TIE = 1e-11  # action values closer than this, relative to their size, are equal


@dataclass(frozen=True)
class Model:
    """An environment, its truncation, or what a sample says of it, in the environment's reward units.

    A pair that is not listed leads to the off-support sink, which pays `lowest_reward` for ever. An episode that ends
    pays nothing more. Policies are (states, actions) arrays.
    """

    n_states: int
    n_actions: int
    discount: float
    lowest_reward: float
    # One entry for each supported pair, ordered by state.
    state: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    ending: np.ndarray
    # One entry for each way to go on from a pair, ordered by pair.
    edge_pair: np.ndarray
    edge_target: np.ndarray
    edge_probability: np.ndarray

    @property
    def sink_value(self) -> float:
        return self.lowest_reward / (1 - self.discount)

    @cached_property
    def support(self) -> np.ndarray:
        return self.table(np.ones(len(self.state), dtype=bool))

    @cached_property
    def successors(self) -> sparse.csr_array:
        """The (pairs, states) matrix of going on."""
        offsets = np.searchsorted(self.edge_pair, np.arange(len(self.state) + 1))
        return sparse.csr_array(
            (self.edge_probability, self.edge_target, offsets), shape=(len(self.state), self.n_states)
        )

    def table(self, per_pair: np.ndarray) -> np.ndarray:
        """Spread one number per supported pair over a (states, actions) array of zeros."""
        table = np.zeros((self.n_states, self.n_actions), dtype=per_pair.dtype)
        table[self.state, self.action] = per_pair
        return table

    def truncated(self, support: np.ndarray) -> "Model":
        """WMRL's Definition 4.1: every pair outside `support` leads to the sink."""
        pairs = support[self.state, self.action]
        edges = pairs[self.edge_pair]
        return replace(
            self,
            state=self.state[pairs],
            action=self.action[pairs],
            reward=self.reward[pairs],
            ending=self.ending[pairs],
            edge_pair=(np.cumsum(pairs) - 1)[self.edge_pair[edges]],
            edge_target=self.edge_target[edges],
            edge_probability=self.edge_probability[edges],
        )

    def chain(self, policy: np.ndarray) -> Chain:
        chosen = policy[self.state, self.action]
        if self.edge_pair.size > 50_000:  # a sparse product skips the pairs not chosen, and merges repeated edges
            taken = np.flatnonzero(chosen)
            choice = sparse.csr_array((chosen[taken], (self.state[taken], taken)), (self.n_states, len(chosen)))
            merged = (choice @ self.successors).tocoo()
            return Chain(self.n_states, merged.row.astype(np.int64), merged.col, merged.data)
        probability = chosen[self.edge_pair] * self.edge_probability
        taken = probability > 0
        return Chain(self.n_states, self.state[self.edge_pair[taken]], self.edge_target[taken], probability[taken])

    def average(self, policy: np.ndarray, per_pair: np.ndarray) -> np.ndarray:
        """In each state, the policy's expectation of a number that is 0 off the support."""
        return np.bincount(self.state, policy[self.state, self.action] * per_pair, self.n_states)

    def leaving(self, policy: np.ndarray) -> np.ndarray:
        """In each state, the chance of choosing a pair that is not supported."""
        return np.where(self.support, 0.0, policy).sum(axis=1)

    def value(self, policy: np.ndarray, chain: Chain | None = None) -> np.ndarray:
        """The policy's expected discounted return from each state. Pass its `chain` to reuse a factorisation."""
        reward = self.average(policy, self.reward) + self.leaving(policy) * self.sink_value
        return (chain or self.chain(policy)).value(reward, self.discount)

    def action_values(self, value: np.ndarray) -> np.ndarray:
        values = np.full((self.n_states, self.n_actions), self.sink_value)
        values[self.state, self.action] = self.reward + self.discount * (self.successors @ value)
        return values

    @cached_property
    def optimal_value(self) -> np.ndarray:
        """The best value of each state, by policy iteration."""
        states = np.arange(self.n_states)
        actions = np.arange(self.n_actions)
        choice = self.action_values(self.value(np.full(self.support.shape, 1 / self.n_actions))).argmax(axis=1)
        while True:
            value = self.value((choice[:, None] == actions).astype(float))
            values = self.action_values(value)
            better = values.max(axis=1) > values[states, choice] + _tie_margin(values)
            if not better.any():
                return value
            choice = np.where(better, values.argmax(axis=1), choice)

    @cached_property
    def optimal_actions(self) -> np.ndarray:
        """Which supported actions are best. A state with no supported action has none."""
        values = self.action_values(self.optimal_value)
        return self.support & (values >= (values.max(axis=1) - _tie_margin(values))[:, None])


def _tie_margin(values: np.ndarray) -> np.ndarray:
    """Per state, with a floor at the rounding error of the solve, which follows the largest value anywhere."""
    best = np.abs(values.max(axis=1))
    return TIE * (best + 1e-2 * best.max())


def normalised(mass: np.ndarray, fallback: np.ndarray | None = None) -> np.ndarray:
    """The policy proportional to `mass`. A state without mass follows `fallback`, or else is uniform."""
    total = mass.sum(axis=1, keepdims=True)
    default = 1 / mass.shape[1] if fallback is None else fallback
    return np.where(total > 0, mass / np.where(total > 0, total, 1), default)
