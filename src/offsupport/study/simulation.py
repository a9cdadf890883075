"""From a study's sections to environments and data, each with the random stream that its content names."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator, default_rng

from offsupport.datasets import coverage
from offsupport.datasets.sampling import Source
from offsupport.datasets.transitions import Transitions
from offsupport.environments.mdp import MDP
from offsupport.errors import InputError
from offsupport.naming import digest, stream
from offsupport.study.datasets import Dataset
from offsupport.study.environments import BaseEnvironment


@dataclass(frozen=True)
class World:
    """One environment of a study."""

    root_seed: int
    environment: BaseEnvironment

    @cached_property
    def name(self) -> str:
        """Environments that differ only in how they are scored or represented draw the same numbers."""
        return digest(self.root_seed, self.environment.identity("discount", "reward_range", "features"))

    def rng(self, seed: int, *purpose: object) -> Generator:
        return default_rng(stream(self.name, seed, *purpose))

    def instance(self, seed: int) -> MDP:
        return self.environment.build(self.rng(seed, "instance"))


@dataclass(frozen=True)
class Simulation:
    """One dataset of a study, in one of its environments."""

    world: World
    dataset: Dataset

    @cached_property
    def name(self) -> str:
        return digest(self.world.name, self.dataset.identity("environments"))

    def source(self, mdp: MDP, seed: int) -> Source:
        """The holes ignore the rest of the dataset's section, so a dataset that hides more hides the same and more."""
        dataset, rng = self.dataset, self.world.rng
        horizon = (dataset.horizon or mdp.time_limit) if dataset.sampling == "episodes" else None
        if dataset.sampling == "episodes" and horizon is None:
            raise InputError("horizon: this key is required, since the environment has no time limit.")
        behavior = dataset.behavior.build(mdp, rng(seed, "behavior"))
        behavior = coverage.hide_actions(mdp, behavior, dataset.hide_actions, rng(seed, "hide actions"))
        hidden: np.ndarray = coverage.hide_states(mdp, dataset.hide_states, rng(seed, "hide states"))
        return Source(mdp, behavior, hidden, horizon)

    def sample(self, source: Source, size: int, seed: int) -> Transitions:
        return source.sample(size, default_rng(stream(self.name, size, seed, "sample")))

    def learner_seed(self, size: int, seed: int) -> int:
        return stream(self.name, size, seed, "learner") % 2**63
