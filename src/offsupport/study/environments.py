"""The `environments` of a study file. Each kind imports its loader only when it is built."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from offsupport.errors import InputError
from offsupport.study.section import InputFile, Real, Section, Whole

if TYPE_CHECKING:
    from numpy.random import Generator

    from offsupport.environments.mdp import MDP

MAX_OUTCOMES = 20_000_000


class BaseEnvironment(Section):
    discount: Real = Field(0.99, ge=0, le=0.9999)
    reward_range: tuple[Real, Real] | None = Field(None, description="By default, the rewards that can be paid, and 0.")

    @property
    def random(self) -> bool:
        """Whether each seed has an instance of its own."""
        return False

    def load(self, rng: Generator) -> MDP:
        raise NotImplementedError

    def build(self, rng: Generator) -> MDP:
        import numpy as np

        mdp = self.load(rng)
        if self.reward_range is None:
            return mdp
        low, high = mdp.paid_range
        if self.reward_range[0] > low or self.reward_range[1] < high:
            raise InputError(f"reward_range: it must include 0 and every reward, so at least [{low:g}, {high:g}].")
        return replace(mdp, declared_range=np.array(self.reward_range))


class Gymnasium(BaseEnvironment):
    kind: Literal["gymnasium"]
    id: str
    options: dict[str, Any] = Field({}, description="Keyword arguments of gymnasium.make.")

    @property
    def random(self) -> bool:
        """FrozenLake draws a map when it is given none."""
        return self.options.get("map_name", "") is None and not self.options.get("desc")

    def load(self, rng: Generator) -> MDP:
        from offsupport.environments import toy_text

        return toy_text.load(self.id, self.options, self.discount, rng if self.random else None)


class Sepsis(BaseEnvironment):
    kind: Literal["icu-sepsis"]

    def load(self, rng: Generator) -> MDP:
        from offsupport.environments import sepsis

        return sepsis.load(self.discount)


class Generated(BaseEnvironment):
    discount: Real = Field(0.95, ge=0, le=0.9999)
    states: Whole = Field(50, ge=2)
    actions: Whole = Field(4, ge=1)
    branching: Whole = Field(4, ge=1, le=1000, description="Successors of each pair.")

    @property
    def random(self) -> bool:
        return True

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        live = self.states - isinstance(self, RandomGoal)
        if self.branching > live:
            raise ValueError(f"'branching' is {self.branching}, but only {live} states can be successors")
        if self.states * self.actions * self.branching > MAX_OUTCOMES:
            raise ValueError(f"states x actions x branching must be at most {MAX_OUTCOMES:,}")
        return self


class Garnet(Generated):
    kind: Literal["garnet"]
    features: Whole | None = Field(None, ge=1, le=4096, description="Gaussian features per state. One-hot by default.")

    def load(self, rng: Generator) -> MDP:
        from offsupport.environments import generated

        return generated.garnet(self.states, self.actions, self.branching, self.features, self.discount, rng)


class RandomGoal(Generated):
    kind: Literal["random-goal"]
    states: Whole = Field(50, ge=2, le=500)
    actions: Whole = Field(4, ge=1, le=100)

    def load(self, rng: Generator) -> MDP:
        from offsupport.environments import generated

        return generated.random_goal(self.states, self.actions, self.branching, self.discount, rng)


class File(BaseEnvironment):
    kind: Literal["file"]
    path: InputFile

    def load(self, rng: Generator) -> MDP:
        from offsupport.environments import npz

        return npz.load(self.path, self.discount)


Environment = Annotated[Gymnasium | Sepsis | Garnet | RandomGoal | File, Field(discriminator="kind")]
