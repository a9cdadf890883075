"""The data of many runs as tensors, with the averages that objectives are written in."""

import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from offsupport.datasets.sample import Sample
from offsupport.planning.model import normalised
from offsupport.training.sparse import BlockMatrix


def default_device() -> torch.device:
    """The device that the scheduler gave this shard, or else CUDA if there is one."""
    return torch.device(os.environ.get("OFFSUPPORT_DEVICE") or ("cuda" if torch.cuda.is_available() else "cpu"))


class Stack:
    """Samples with the same states and actions, with rewards mapped to [0, 1].

    A function of states is a (runs, states) tensor. A function of pairs is a (runs, pairs) tensor over the pairs that
    each run has seen, padded with pairs of no mass. With `every_pair` it covers the unseen pairs too, as finite
    classes do. A number per run is a (runs, 1) tensor.
    """

    def __init__(
        self,
        samples: Sequence[Sample],
        device: torch.device,
        n_pairs: int | None = None,
        every_pair: bool = False,
        uniform_fallback: bool = False,
    ) -> None:
        self.samples, self.device, self.uniform_fallback = samples, device, uniform_fallback
        self._remembered: dict[object, Any] = {}
        self.n_states, self.n_actions = samples[0].model.n_states, samples[0].model.n_actions
        seen = [sample.model.state * self.n_actions + sample.model.action for sample in samples]
        # Which pairs each run lists, and where those that it has seen stand among them.
        self._listed = [np.arange(self.n_states * self.n_actions)] * len(seen) if every_pair else seen
        self._slots = seen if every_pair else [np.arange(len(pairs)) for pairs in seen]
        self.n_pairs = n_pairs or max(map(len, self._listed))
        self.discount = self.tensor([[sample.discount] for sample in samples])
        self.start = self.tensor([sample.start for sample in samples])
        self.pair = self._padded(self._listed).long()  # state * n_actions + action
        self.count = self.pairs(sample.count for sample in samples)
        self.size = self.count.sum(1, keepdim=True)
        self.mass = self.count / self.size
        self.seen = self.count > 0
        self.reward = self.pairs(sample.unit_reward(sample.model.reward) for sample in samples)
        # An episode that has ended keeps paying the image of reward 0.
        self.ended_value = self.tensor([sample.unit_value(np.zeros(1)) for sample in samples])
        self.ending = self.pairs(sample.model.ending for sample in samples)
        listed = zip(samples, self._listed, strict=True)
        self.behavior = self._padded(sample.behavior.ravel()[pairs] for sample, pairs in listed)
        self.fallback = torch.full_like(self.behavior, 1 / self.n_actions) if uniform_fallback else self.behavior

    def __len__(self) -> int:
        return len(self.samples)

    def select(self, runs: Tensor) -> "Stack":
        return Stack(
            [self.samples[run] for run in runs.tolist()], self.device, self.n_pairs, False, self.uniform_fallback
        )

    def tensor(self, values: object) -> Tensor:
        """A copy, since torch aligns its own memory, and alignment can change the last bits of a sum."""
        return torch.tensor(np.asarray(values, dtype=float), device=self.device)

    def pairs(self, per_run: Iterable[np.ndarray]) -> Tensor:
        """One array per run, over the pairs that it has seen, as a function of pairs."""
        padded = np.zeros((len(self), self.n_pairs))
        for row, slots, values in zip(padded, self._slots, per_run, strict=True):
            row[slots] = values
        return self.tensor(padded)

    def _padded(self, per_run: Iterable[np.ndarray]) -> Tensor:
        padded = np.zeros((len(self), self.n_pairs))
        for row, values in zip(padded, per_run, strict=True):
            row[: len(values)] = values
        return self.tensor(padded)

    def tables(self, of_pairs: Tensor) -> list[np.ndarray]:
        """A function of pairs as one (states, actions) array per run, with 0 at the pairs not listed."""
        tables = np.zeros((len(self), self.n_states * self.n_actions))
        for table, pairs, row in zip(tables, self._listed, of_pairs.detach().cpu().numpy(), strict=True):
            table[pairs] = row[: len(pairs)]
        return list(tables.reshape(-1, self.n_states, self.n_actions))

    def remember(self, function: Callable[..., Tensor], *arguments: Hashable) -> Tensor:
        """`function(self, *arguments)`, worked out once for this stack."""
        if (function, arguments) not in self._remembered:
            self._remembered[function, arguments] = function(self, *arguments)
        return self._remembered[function, arguments]

    @cached_property
    def has_pairs(self) -> Tensor:
        return self.sum_actions(torch.ones_like(self.mass)) > 0

    @cached_property
    def state_mass(self) -> Tensor:
        return self.sum_actions(self.mass)

    @cached_property
    def next_mass(self) -> Tensor:
        """The data's mass on each next state, over the rows that do not end their episode."""
        return self.successors.transposed(self.mass)

    @cached_property
    def reward_size(self) -> Tensor:
        """The mean distance of the pairs' rewards from the image of reward 0, or 1 for data without any reward."""
        size = self.mean((self.reward - (1 - self.discount) * self.ended_value).abs())
        return size.where(size > 1e-14, 1.0)

    @cached_property
    def successors(self) -> BlockMatrix:
        """Each pair's mean at its next state, where a row that ends its episode counts as 0."""
        models = zip((sample.model for sample in self.samples), self._slots, strict=True)
        return self._blocks([(slots[m.edge_pair], m.edge_target, m.edge_probability) for m, slots in models])

    @cached_property
    def fitted(self) -> BlockMatrix:
        """The same under the fitted model, which differs only where it has a separate sample."""
        if self.samples[0].separate is None:
            return self.successors
        edges = zip((sample.fitted_successors.tocoo() for sample in self.samples), self._slots, strict=True)
        return self._blocks([(slots[edge.row], edge.col.astype(np.int64), edge.data) for edge, slots in edges])

    def occupancy(self, policy: Tensor) -> Tensor:
        """The policy's discounted state occupancy under the fitted model, where a pair not seen stays in its state."""
        edges, n = self.fitted.matrix.tocoo(), self.n_states
        pair, target = (torch.as_tensor(index.astype(np.int64), device=self.device) for index in (edges.row, edges.col))
        source = (self.pair // self.n_actions).flatten()[pair]
        moves = policy.flatten()[pair] * self.tensor(edges.data)
        inflow = moves.new_zeros(len(self) * n, n).index_put((target, source), moves, accumulate=True).view(-1, n, n)
        diagonal = 1 - self.discount * (1 - self.sum_actions(policy * self.seen))
        system = diagonal.diag_embed() - self.discount[:, :, None] * inflow
        return torch.linalg.solve(system, (1 - self.discount) * self.start)

    @cached_property
    def origins(self) -> BlockMatrix:
        states = [pairs // self.n_actions for pairs in self._listed]
        return self._blocks([(np.arange(len(state)), state, np.ones(len(state))) for state in states])

    @cached_property
    def bellman(self) -> BlockMatrix:
        """The linear part of the TD error: v -> discount v(s') - v(s)."""
        discount = sparse.diags_array(np.repeat([sample.discount for sample in self.samples], self.n_pairs))
        return BlockMatrix((discount @ self.successors.matrix - self.origins.matrix).tocsr(), self.device)

    @cached_property
    def bellman_size(self) -> BlockMatrix:
        """The absolute entries of `bellman`, which limit step sizes."""
        return BlockMatrix(abs(self.bellman.matrix), self.device)

    @cached_property
    def bellman_row_size(self) -> Tensor:
        return self.bellman_size(torch.ones_like(self.start))

    @cached_property
    def payoff(self) -> Tensor:
        """The TD error of the value 0."""
        return self.reward + self.discount * self.ending * self.ended_value

    def value_of(self, policy: Tensor) -> Tensor:
        """A policy's value in each run's empirical truncated model."""
        values = []
        for sample, table in zip(self.samples, self.tables(policy), strict=True):
            values.append(sample.unit_value(sample.model.value(normalised(np.nan_to_num(table)))))
        return self.tensor(values)

    def td(self, value: Tensor) -> Tensor:
        """r + discount v(s') - v(s), averaged over each pair's rows."""
        return self.payoff + self.bellman(value)

    def mean(self, of_pairs: Tensor) -> Tensor:
        return (self.mass * of_pairs).sum(1, keepdim=True)

    def mean_state(self, of_states: Tensor) -> Tensor:
        return (self.state_mass * of_states).sum(1, keepdim=True)

    def mean_next(self, of_states: Tensor) -> Tensor:
        """The mean at the next state, where a row that ends its episode counts as 0."""
        return (self.next_mass * of_states).sum(1, keepdim=True)

    def mean_start(self, of_states: Tensor) -> Tensor:
        return (self.start * of_states).sum(1, keepdim=True)

    def at_state(self, of_states: Tensor) -> Tensor:
        return self.origins(of_states)

    def sum_actions(self, of_pairs: Tensor) -> Tensor:
        return self.origins.transposed(of_pairs)

    def normalise(self, of_pairs: Tensor) -> Tensor:
        """Scale each state's pairs to sum to 1, unless they sum to 0."""
        total = self.at_state(self.sum_actions(of_pairs))
        return of_pairs / total.where(total > 0, 1.0)

    def per_mass(self, of_pairs: Tensor) -> Tensor:
        return (of_pairs / self.mass).where(self.seen, 0.0)

    def _blocks(self, blocks: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> BlockMatrix:
        """Join (pair, state, entry) triplets, each ordered by pair, along the diagonal."""
        rows = np.concatenate([pair + run * self.n_pairs for run, (pair, _, _) in enumerate(blocks)])
        columns = np.concatenate([state + run * self.n_states for run, (_, state, _) in enumerate(blocks)])
        entries = np.concatenate([entry for _, _, entry in blocks])
        shape = len(self) * self.n_pairs, len(self) * self.n_states
        offsets = np.searchsorted(rows, np.arange(shape[0] + 1))
        return BlockMatrix(sparse.csr_array((entries, columns, offsets), shape=shape), self.device)
