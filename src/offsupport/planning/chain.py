"""Markov chains that may lose probability, and their linear systems."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse import linalg as sparse_linalg

SMALL = 128  # up to here a dense factorisation always wins
LARGE = 2000  # beyond here a factorisation can fill in, so Krylov steps are tried first
FILLING = 6  # successors per state from which a sparse factorisation is nearly dense anyway


@dataclass(frozen=True)
class Chain:
    """A substochastic matrix P as (source, target, probability) triplets. Repeated entries add up."""

    n_states: int
    source: np.ndarray
    target: np.ndarray
    probability: np.ndarray

    @cached_property
    def matrix(self) -> sparse.csr_array:
        return sparse.csr_array((self.probability, (self.source, self.target)), shape=(self.n_states,) * 2)

    def value(self, reward: np.ndarray, discount: float) -> np.ndarray:
        """Solve v = reward + discount P v."""
        return self._solver(discount)(reward, False)

    def visits(self, start: np.ndarray, discount: float) -> np.ndarray:
        """Solve d = start + discount P' d: the expected discounted number of visits to each state."""
        return self._solver(discount)(start, True).clip(min=0) * self.reachable(start > 0)

    def reachable(self, start: np.ndarray, steps: float = np.inf) -> np.ndarray:
        """Which states can be entered from the states marked in `start`, within `steps` steps."""
        if start.all():
            return start
        distance = csgraph.dijkstra(
            self.matrix, indices=np.flatnonzero(start), unweighted=True, limit=steps, min_only=True
        )
        return np.isfinite(distance)

    def closed(self, leaks: np.ndarray) -> np.ndarray:
        """Which states lie in a class that is never left, given the states that lose probability."""
        _, label = csgraph.connected_components(self.matrix, connection="strong")
        left = np.concatenate([label[leaks], label[self.source[label[self.source] != label[self.target]]]])
        return ~np.isin(label, left)

    def stopped_at(self, states: np.ndarray) -> "Chain":
        """The chain in which nothing follows the marked states."""
        keep = ~states[self.source]
        return Chain(self.n_states, self.source[keep], self.target[keep], self.probability[keep])

    @cached_property
    def _solvers(self) -> dict[float, Callable[[np.ndarray, bool], np.ndarray]]:
        return {}

    def _solver(self, discount: float) -> Callable[[np.ndarray, bool], np.ndarray]:
        if discount not in self._solvers:
            self._solvers[discount] = self._factorise(discount)
        return self._solvers[discount]

    def _factorise(self, discount: float) -> Callable[[np.ndarray, bool], np.ndarray]:
        n = self.n_states
        if n <= SMALL or (n <= LARGE and len(self.source) > FILLING * n):
            system = -discount * np.bincount(self.source * n + self.target, self.probability, n * n)
            system[:: n + 1] += 1
            factors = linalg.lu_factor(system.reshape(n, n).T, overwrite_a=True, check_finite=False)
            return lambda right, transposed: linalg.lu_solve(factors, right, int(not transposed), check_finite=False)
        matrix = (sparse.eye_array(n) - discount * self.matrix).tocsc()
        if n <= LARGE:
            lu = sparse_linalg.splu(matrix)
            return lambda right, transposed: lu.solve(right, "T" if transposed else "N")
        return lambda right, transposed: _solve_large(matrix.T if transposed else matrix, right)


def _solve_large(matrix: sparse.sparray, right: np.ndarray) -> np.ndarray:
    """Chains that mix fast suit Krylov steps; those that do not, such as corridors, factorise with little fill."""
    solution, unfinished = sparse_linalg.lgmres(matrix, right, rtol=1e-12, atol=0.0, maxiter=20)
    return sparse_linalg.spsolve(matrix.tocsc(), right) if unfinished else solution
