"""What every method takes and returns.

Settings are plain dataclasses, so that they load without torch and work without pydantic. The study file's reader
checks them against their annotations and the limits given to `setting`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from math import nan
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import numpy as np

Status = Literal["ok", "unconverged", "failed", "skipped"]


def setting(default: Any, description: str, **limits: float) -> Any:
    """A documented setting. `limits` are pydantic's: `gt`, `ge`, `lt` and `le`."""
    return field(default=default, metadata={"description": description, **limits})


@dataclass(frozen=True, kw_only=True)
class BaseSettings:
    behavior: Literal["estimated", "known"] = setting(
        "estimated", "Whether the learner is told the behaviour policy, or clones it from the data."
    )


@dataclass(frozen=True, kw_only=True)
class MinimaxSettings(BaseSettings):
    functions: Literal["tabular", "linear", "mlp"] = setting("tabular", "The class of every learned function.")
    solver: Literal["gradient", "exact"] = setting("gradient", "`exact` solves the tabular convex program.")
    cap: float | Literal["auto", "none"] = setting("auto", "The largest weight. `auto` grows with the count.", gt=0)
    steps: int | None = setting(None, "Tables: at most this many (50,000). Networks: this many (3,000).", gt=0)
    tolerance: float = setting(1e-4, "Tables: the gap to stop at, as a share of the gain over the behaviour.", gt=0)
    hidden: tuple[int, ...] = setting((64, 64), "The widths of an MLP's hidden layers.")
    learning_rate: float = setting(3e-3, "Networks: Adam's rate for the value. Other rates follow it.", gt=0)

    def __post_init__(self) -> None:
        if self.solver == "exact" and self.functions != "tabular":
            raise ValueError(f"'solver: exact' needs 'functions: tabular', not '{self.functions}'")
        if not all(width > 0 for width in self.hidden):
            raise ValueError("every width in 'hidden' must be positive")


@dataclass(frozen=True)
class Fit:
    """One run's outcome. Only a run that failed has no policy."""

    policy: np.ndarray | None  # (states, actions)
    status: Status = "ok"
    weight: np.ndarray | None = None  # (states, actions), for the minimax methods
    objective: float = nan
    optimization_gap: float = nan
    steps: float = nan
