"""Small MDPs with infinite data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from offsupport.datasets.sample import Sample
from offsupport.datasets.sampling import population
from offsupport.environments.mdp import MDP, from_arrays
from offsupport.evaluation.exact import Evaluator
from offsupport.evaluation.quantities import Theory
from offsupport.planning.model import normalised
from offsupport.training.stack import Stack

INSTANCES = 120
DISCOUNTS = (0.5, 0.9, 0.97)


@dataclass(frozen=True)
class Population:
    """An MDP with rewards in [0, 1], and its data's distribution over pairs."""

    transitions: np.ndarray
    rewards: np.ndarray
    initial: np.ndarray
    discount: float
    mass: np.ndarray

    @cached_property
    def mdp(self) -> MDP:
        mdp = from_arrays(self.transitions, self.rewards, self.initial, self.discount)
        return replace(mdp, declared_range=np.array([0.0, 1.0]))

    @cached_property
    def theory(self) -> Theory:
        return Theory(Evaluator(self.mdp, normalised(self.mass), self.mass > 0), self.mass.sum(axis=1))

    def sample(self, **classes: Any) -> Sample:
        listed = {name: np.array(members, dtype=float) for name, members in classes.items()}
        return replace(population(self.mdp, self.mass), classes=listed)

    def stack(self, **classes: Any) -> Stack:
        return Stack([self.sample(**classes)], torch.device("cpu"), every_pair=bool(classes), uniform_fallback=True)

    def worth(self, policy: np.ndarray, world: str) -> float:
        """The papers' J, in the `true` or the `truncated` environment."""
        return (1 - self.discount) * float(self.initial @ self.theory.evaluator.models[world].value(policy))

    def best(self, world: str) -> float:
        return (1 - self.discount) * self.theory.evaluator.references[f"optimal_{world}"]


def deterministic(successors: Any, rewards: Any, discount: float, mass: Any) -> Population:
    """Starts in state 0. `successors` holds the next state of each pair."""
    states = np.eye(len(np.asarray(successors)))
    return Population(
        states[np.asarray(successors)], np.array(rewards, dtype=float), states[0], discount, np.array(mass)
    )


def random_populations(rng: np.random.Generator, n_actions: int = 3, holes: bool = True) -> Iterator[Population]:
    """Five states. With `holes`, one or two have no data, and nor have some actions of the others."""
    for instance in range(INSTANCES):
        mass = rng.dirichlet(np.full(5 * n_actions, 3.0)).reshape(5, n_actions)
        if holes:
            mass[5 - rng.integers(1, 3) :] = 0
            mass[:, 1:] *= rng.random((5, n_actions - 1)) < 0.7
        transitions, initial = rng.dirichlet(np.full(5, 0.5), size=mass.shape), rng.dirichlet(np.ones(5))
        yield Population(transitions, rng.random(mass.shape), initial, DISCOUNTS[instance % 3], mass / mass.sum())
