"""The data of many runs as tensors, with the averages that objectives are written in."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from offsupport.datasets.sample import Sample
from offsupport.training.sparse import BlockMatrix


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Stack:
    """Samples with the same states and actions, with rewards mapped to [0, 1].

    A function of states is a (runs, states) tensor. A function of pairs is a (runs, pairs) tensor over the pairs that
    each run has seen, padded with pairs of no mass. A number per run is a (runs, 1) tensor.
    """

    def __init__(self, samples: Sequence[Sample], device: torch.device, n_pairs: int | None = None) -> None:
        self.samples, self.device = samples, device
        self.n_states, self.n_actions = samples[0].model.n_states, samples[0].model.n_actions
        self.n_pairs = n_pairs or max(len(sample.count) for sample in samples)
        self.discount = self.tensor([[sample.discount] for sample in samples])
        self.start = self.tensor([sample.start for sample in samples])
        self.state = self.pairs(sample.model.state for sample in samples).long()
        self.action = self.pairs(sample.model.action for sample in samples).long()
        self.count = self.pairs(sample.count for sample in samples)
        self.size = self.count.sum(1, keepdim=True)
        self.mass = self.count / self.size
        self.seen = self.count > 0
        self.reward = self.pairs(sample.unit_reward(sample.model.reward) for sample in samples)
        # An episode that has ended keeps paying the image of reward 0.
        self.ended_value = self.tensor([sample.unit_value(np.zeros(1)) for sample in samples])
        self.ending = self.pairs(sample.model.ending for sample in samples)
        self.behavior = self.pairs(sample.behavior[sample.model.state, sample.model.action] for sample in samples)

    def __len__(self) -> int:
        return len(self.samples)

    def select(self, runs: Tensor) -> "Stack":
        return Stack([self.samples[run] for run in runs.tolist()], self.device, self.n_pairs)

    def tensor(self, values: object) -> Tensor:
        return torch.as_tensor(np.asarray(values, dtype=float), device=self.device)

    def pairs(self, per_run: Iterable[np.ndarray]) -> Tensor:
        """Pad one array per run into a function of pairs."""
        padded = np.zeros((len(self), self.n_pairs))
        for row, values in zip(padded, per_run, strict=True):
            row[: len(values)] = values
        return self.tensor(padded)

    def tables(self, of_pairs: Tensor) -> list[np.ndarray]:
        """A function of pairs as one (states, actions) array per run, with 0 at the pairs not seen."""
        rows = of_pairs.detach().cpu().numpy()
        return [sample.model.table(row[: len(sample.count)]) for sample, row in zip(self.samples, rows, strict=True)]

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
        models = [sample.model for sample in self.samples]
        return self._blocks([(model.edge_pair, model.edge_target, model.edge_probability) for model in models])

    @cached_property
    def origins(self) -> BlockMatrix:
        states = [sample.model.state for sample in self.samples]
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

    def at_next(self, of_states: Tensor) -> Tensor:
        """Each pair's mean at its next state, where a row that ends its episode counts as 0."""
        return self.successors(of_states)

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
