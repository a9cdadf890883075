"""The papers' coefficients, measured in the real environment. Values are in their units: rewards in [0, 1]."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from offsupport.algorithms.base import Fit
from offsupport.evaluation.exact import Evaluator
from offsupport.planning.model import Model


@dataclass(frozen=True)
class Theory:
    """The quantities named in `asked`, for data whose states have the distribution `state_mass`."""

    evaluator: Evaluator
    state_mass: np.ndarray
    asked: Collection[str] = ()
    epsilon: float = 0.01
    delta: float = 0.05
    _errors: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def mass(self) -> np.ndarray:
        return self.state_mass[:, None] * self.evaluator.behavior

    @property
    def truncated(self) -> Model:
        return self.evaluator.models["truncated"]

    def unit_value(self, value: np.ndarray) -> np.ndarray:
        return (value - self.truncated.sink_value) / np.ptp(self.evaluator.mdp.reward_range)

    @cached_property
    def optimal_value(self) -> np.ndarray:
        return self.unit_value(self.truncated.optimal_value)

    @cached_property
    def gaps(self) -> np.ndarray:
        """v* - q* in the truncated environment."""
        values = self.unit_value(self.truncated.action_values(self.truncated.optimal_value))
        return np.where(self.truncated.optimal_actions, 0, (self.optimal_value[:, None] - values).clip(min=0))

    @cached_property
    def coefficients(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("concentrability", "utc", "wltc", "sltc") if name in self.asked}

    @cached_property
    def concentrability(self) -> float:
        """CORAL's Definition 1, for the best covered of the true optimal policies. Infinite if none is covered."""
        true = self.evaluator.mdp.model
        model = true.truncated(true.optimal_actions & (self.mass > 0))
        mass, n_pairs = self.mass[model.state, model.action], len(model.state)
        least = _maximum(
            np.append(np.zeros(n_pairs), -1),
            A_ub=sparse.hstack([sparse.diags_array(1 / mass), -np.ones((n_pairs, 1))]),
            b_ub=np.zeros(n_pairs),
            A_eq=sparse.hstack([_net_outflow(model), sparse.csr_array((model.n_states, 1))]),
            b_eq=(1 - model.discount) * self.evaluator.mdp.initial,
        )
        return -least

    @cached_property
    def utc(self) -> float:
        """WMRL's uniform truncated concentrability, over all policies."""
        return self._largest_ratio(lambda state: self._most_visits(self.truncated, state))

    @cached_property
    def sltc(self) -> float:
        """Definition F.2: over the policies whose every action is within epsilon of the best."""
        near = self.truncated.truncated(self.gaps <= self.epsilon)
        return self._largest_ratio(lambda state: self._most_visits(near, state))

    @cached_property
    def wltc(self) -> float:
        """Definition F.1: over the policies whose J is within epsilon of the best."""
        model, entering = self.truncated, (1 - self.truncated.discount) * self.evaluator.mdp.initial
        # J* - J is the flow's sum of gaps, where flow that takes no supported action loses its state's whole value.
        outflow = _net_outflow(model)
        losses = self.gaps[model.state, model.action] - self.optimal_value @ outflow
        limits = {
            "A_ub": sparse.vstack([outflow, losses[None]]),
            "b_ub": np.append(entering, self.epsilon + 1e-12 - self.optimal_value @ entering),
        }
        arriving = model.discount * model.successors.tocsc()
        return self._largest_ratio(
            lambda state: entering[state] + _maximum(arriving[:, [state]].toarray().ravel(), **limits)
        )

    def _largest_ratio(self, most_visits: Callable[[int], float]) -> float:
        largest = 0.0
        for state in np.argsort(self.state_mass):
            if self.state_mass[state] * largest >= 1:  # no occupancy exceeds 1, so no commoner state can do better
                break
            if self.state_mass[state] > 0:
                largest = max(largest, most_visits(state) / self.state_mass[state])
        return float(largest)

    def _most_visits(self, model: Model, state: int) -> float:
        paid_there = replace(model, reward=(model.state == state).astype(float), lowest_reward=0.0)
        return float((1 - model.discount) * self.evaluator.mdp.initial @ paid_there.optimal_value)

    def occupancy(self, policy: np.ndarray, start: np.ndarray | None = None, world: str = "truncated") -> np.ndarray:
        model = self.evaluator.models[world]
        start = self.evaluator.mdp.initial if start is None else start
        return (1 - model.discount) * model.chain(policy).visits(start, model.discount)

    @cached_property
    def both_masses(self) -> np.ndarray:
        """WMRL's mu-bar: the data's states, plus the discount times its next states."""
        model = self.truncated
        return self.state_mass + model.discount * self.mass[model.state, model.action] @ model.successors

    def regularised_start(self, policy: np.ndarray) -> np.ndarray:
        """The start distribution that WMRL's weights belong to (its section 5.3). Its mass is up to 3."""
        value = self.unit_value(self.truncated.value(policy))
        return self.state_mass + (1 - self.truncated.discount) * value * self.both_masses

    def of_fit(self, fit: Fit, regularised: bool) -> dict[str, float]:
        assert fit.policy is not None
        scores = {}
        if "action_gap" in self.asked:
            scores["action_gap"] = float(self.state_mass @ (fit.policy * self.gaps).sum(axis=1))
        if "validity" in self.asked and fit.weight is not None:
            real = self.occupancy(fit.policy, self.regularised_start(fit.policy) if regularised else None, "true")
            scores["validity"] = float(np.minimum((fit.weight * self.mass).sum(axis=1), real).sum() / real.sum())
        return scores

    def bounds(self, classes: Mapping[str, np.ndarray] | None, candidate: int, size: int) -> dict[str, float]:
        """WMRL's bounds on the suboptimality of the candidate that it chose from `size` samples."""
        from offsupport.evaluation.bounds import NEEDED, ClassErrors

        if classes is None or not set(NEEDED) <= set(classes):
            return {}
        name = b"".join(classes[key].tobytes() for key in NEEDED).hex()
        if name not in self._errors:
            self._errors[name] = ClassErrors(self, classes)
        return self._errors[name].bounds(candidate, size, self.delta)


def _net_outflow(model: Model) -> sparse.csr_array:
    """The (states, pairs) matrix of the Bellman flow equations."""
    pairs = np.arange(len(model.state))
    leaves = sparse.csr_array((np.ones(len(pairs)), (model.state, pairs)), shape=(model.n_states, len(pairs)))
    return leaves - model.discount * model.successors.T


def _maximum(gain: np.ndarray, **constraints: Any) -> float:
    """Of a linear program over x >= 0, or minus infinity where it is infeasible."""
    from scipy.optimize import linprog

    solution = linprog(-gain, **constraints)
    return {0: lambda: -solution.fun, 2: lambda: -np.inf}.get(solution.status, lambda: np.nan)()
