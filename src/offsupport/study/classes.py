"""An environment's finite function classes, and the other tables that a study file spells out."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from offsupport import formulas
from offsupport.errors import InputError
from offsupport.study.section import Section

if TYPE_CHECKING:
    from numpy import ndarray

Numbers = Annotated[list[Any], Field(min_length=1)]  # nested lists of numbers and formulas
Definitions = Annotated[dict[str, float | str], Field(description="Names for formulas, each may use those before it.")]
MAX_COMBINATIONS = 100_000


def array(key: str, numbers: Any, names: Mapping[str, float], shape: tuple[int, ...] | None = None) -> ndarray:
    """Work out a table. Axes of length 1 in `shape` may be left out, as a bandit's one state is."""
    import numpy as np

    try:
        table = np.array(formulas.evaluate(numbers, names), dtype=float)
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
    except ValueError:
        raise InputError(f"{key}: its rows differ in length.") from None
    if shape is not None and table.squeeze().shape != tuple(length for length in shape if length != 1):
        raise InputError(f"{key}: its shape is {table.shape}, but must be {shape}.")
    return table if shape is None else table.reshape(shape)


def bound(key: str, definitions: Mapping[str, Any], names: Mapping[str, float]) -> dict[str, float]:
    try:
        return formulas.bind(definitions, names)
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


class FiniteClasses(Section):
    """Each key lists candidates, in the papers' units: rewards in [0, 1]."""

    let: Definitions = {}  # noqa: RUF012
    weights: Numbers
    values: Numbers
    policies: Numbers | None = Field(None, description="WMRL: one for each weight.")
    state_weights: Numbers | None = Field(None, description="WMRL: one for each weight.")
    discriminators: Numbers | None = Field(None, description="WMRL.")
    critics: Numbers | None = Field(None, description="CORAL.")
    embeddings: Numbers | None = Field(None, description="Model-free CORAL.")

    def build(self, names: Mapping[str, float], n_states: int, n_actions: int) -> dict[str, ndarray]:
        """Each class as a (candidates, states) or (candidates, states, actions) array, under its player's name."""
        names = bound("let", self.let, names)
        pairs, states = (n_states, n_actions), (n_states,)
        rules = {
            "weights": ("weight", pairs, "at least 0", lambda x: x >= 0),
            "values": ("value", states, "", lambda x: x == x),
            "policies": ("policy", pairs, "probabilities", lambda x: (x >= 0) & (abs(x.sum(-1) - 1) < 1e-6)[..., None]),
            "state_weights": ("state_weight", states, "", lambda x: x == x),
            "discriminators": ("discriminator", pairs, "", lambda x: x == x),
            "critics": ("critic", pairs, "between -1/2 and 1/2", lambda x: abs(x) <= 0.5),
            "embeddings": ("embedding", pairs, "below 0", lambda x: x < 0),
        }
        classes = {}
        for key, (player, shape, rule, holds) in rules.items():
            if (listed := getattr(self, key)) is not None:
                if key in ("policies", "state_weights") and len(listed) != len(self.weights):
                    raise InputError(f"{key}: there must be one for each of the {len(self.weights)} weights.")
                classes[player] = array(key, listed, names, (len(listed), *shape))
                if not holds(classes[player]).all():
                    raise InputError(f"{key}: the entries must be {rule}.")
        opponents = len(self.discriminators or ()) + len(self.critics or [0]) * len(self.embeddings or [0])
        if len(self.weights) * (len(self.values) + opponents) > MAX_COMBINATIONS:
            raise InputError(f"weights: these classes have more than {MAX_COMBINATIONS:,} combinations to try.")
        return classes
