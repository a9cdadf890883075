"""WMRL's error terms and bounds for finite classes: Lemma 5.3, Theorem 6.1 and Corollaries 6.1 to 6.3."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from offsupport.algorithms import wmrl
from offsupport.datasets.sampling import population
from offsupport.evaluation.quantities import Theory
from offsupport.planning.model import normalised
from offsupport.training import finite
from offsupport.training.stack import Stack

NEEDED = ("weight", "value", "state_weight", "policy", "discriminator")


@dataclass(frozen=True)
class Reference:
    """A policy on the support, with the weights that realise it and the price of its suboptimality."""

    policy: np.ndarray
    state_weight: np.ndarray
    weight: np.ndarray
    bias: float


@dataclass(frozen=True)
class ClassErrors:
    """The paper minimises its errors over all policies on the support. These minimise over the optimal one and the
    class's own, which can only make a bound larger.

    With `corrected`, the bounds hold for discriminators of either sign and for values above 1 / (1 - discount).
    """

    theory: Theory
    classes: Mapping[str, np.ndarray]
    corrected: bool = True

    @property
    def discount(self) -> float:
        return self.theory.truncated.discount

    def scale(self, name: str) -> float:
        return float(np.abs(self.classes[name]).max())

    @cached_property
    def population(self) -> Stack:
        sample = population(self.theory.evaluator.mdp, self.theory.mass)
        known = replace(sample, known_behavior=self.theory.evaluator.behavior, classes=dict(self.classes))
        return Stack([known], torch.device("cpu"), every_pair=True)

    @cached_property
    def td_scale(self) -> float:
        payoff = max(1.0, float(self.population.payoff.max()))  # above 1 only where episodes end
        return max(payoff + self.discount * self.scale("value"), self.scale("value"))

    def reference(self, policy: np.ndarray) -> Reference:
        theory, behavior = self.theory, self.theory.evaluator.behavior
        policy = normalised(policy * (behavior > 0), behavior)
        visits = theory.occupancy(policy, theory.regularised_start(policy))
        state_weight = np.divide(visits, theory.state_mass, out=np.zeros_like(visits), where=theory.state_mass > 0)
        ratio = np.divide(policy, behavior, out=np.zeros_like(policy), where=behavior > 0)
        shortfall = theory.optimal_value - theory.unit_value(theory.truncated.value(policy))
        bias = 2 * (1 - self.discount) * theory.both_masses @ np.abs(shortfall)
        return Reference(policy, state_weight, state_weight[:, None] * ratio, float(bias))

    @cached_property
    def references(self) -> list[Reference]:
        return [self.reference(policy) for policy in (self.theory.truncated.optimal_actions, *self.classes["policy"])]

    def _weight_errors(self, reference: Reference) -> np.ndarray:
        return (np.abs(self.classes["weight"] - reference.weight) * self.theory.mass).sum(axis=(1, 2))

    @cached_property
    def value_error(self) -> float:
        """Lemma 5.3's bound on the distance of the regularised value from v*."""
        of_value = (np.abs(self.classes["value"] - self.theory.optimal_value) @ self.theory.both_masses).min()
        of_weight = min(self.td_scale * self._weight_errors(other).min() + other.bias for other in self.references)
        lipschitz = 1 + max(1, (1 - self.discount) * self.scale("value") if self.corrected else 1)
        total = np.sqrt(2 * (lipschitz + self.scale("weight")) * of_value) + 4 * np.sqrt(of_weight)
        return float(total / (1 - self.discount))

    @cached_property
    def approximation_error(self) -> float:
        """Eq. 16, with the uniform policy as the base policy."""
        theory, classes, n_actions = self.theory, self.classes, self.theory.mass.shape[1]
        scale = max(self.td_scale, self.scale("discriminator"), theory.gaps.max())

        def of_parameters(other: Reference) -> float:
            state_weights = np.abs(classes["state_weight"] - other.state_weight) @ theory.state_mass
            policies = np.abs(classes["policy"] - other.policy).sum(axis=2) @ theory.state_mass
            errors = self._weight_errors(other) + state_weights + self.scale("state_weight") * policies
            return scale * errors.min() + other.bias

        norm = theory.mass + theory.state_mass[:, None] / n_actions
        of_discriminator = (np.abs(classes["discriminator"] + theory.gaps) * norm).sum(axis=(1, 2)).min()
        reach = 1 - self.discount
        if self.corrected and classes["discriminator"].max() > 0:
            reach = max(reach, self.scale("state_weight"))
        return float(
            (2 + 3 * self.scale("weight")) * self.value_error
            + 3 * min(map(of_parameters, self.references))
            + (self.scale("weight") + reach * n_actions * self.scale("policy")) * of_discriminator
        )

    @cached_property
    def estimation_errors(self) -> np.ndarray:
        """Eq. 15, for each candidate."""
        scores = finite.scores(self.population, wmrl.game(wmrl.Settings(functions="finite")))[0].numpy()
        return scores.max() - scores

    @cached_property
    def largest_weights(self) -> np.ndarray:
        """Each candidate's largest state weight. The largest of them is the class's own UTC."""
        covered = self.theory.state_mass > 0
        ratios = [
            self.theory.occupancy(policy)[covered] / self.theory.state_mass[covered]
            for policy in self.classes["policy"]
        ]
        return np.max(ratios, axis=1)

    def bounds(self, candidate: int, size: int, delta: float) -> dict[str, float]:
        """Corollary 6.2 has its last term doubled, as its proof needs, and Massart's bound for the complexity.

        Corollary 6.3 is its sampling error alone, which is the whole bound where the classes are realisable.
        """
        value, weight, horizon = self.scale("value"), self.scale("weight"), 1 / (1 - self.discount)
        all_scales = value / horizon + weight * self.td_scale + (value / horizon) ** 2
        all_scales += (weight + self.scale("state_weight")) * self.scale("discriminator")
        members = np.prod([len(self.classes[name]) for name in ("value", "weight", "discriminator")])
        sampling = all_scales * (8 * np.sqrt(2 * np.log(members) / size) + 2 * np.sqrt(2 * np.log(2 / delta) / size))
        error, uniform = self.estimation_errors[candidate] + self.approximation_error, self.largest_weights.max()
        return {
            "bound_theorem_6_1": float(horizon * self.largest_weights[candidate] * error),
            "bound_corollary_6_1": float(horizon * uniform * error),
            "bound_corollary_6_2": float(horizon * uniform * (self.approximation_error + sampling)),
            "bound_corollary_6_3": float(horizon * uniform * sampling),
        }
