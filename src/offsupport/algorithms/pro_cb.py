"""PRO-CB: Algorithm 6 of the CORAL paper, which is PRO-RL for contextual bandits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from offsupport.algorithms import mis, pro_rl
from offsupport.algorithms.base import Fit, setting

if TYPE_CHECKING:
    from offsupport.datasets.sample import Sample


@dataclass(frozen=True, kw_only=True)
class Settings(pro_rl.Settings):
    problem = "contextual-bandit"
    sign: Literal["nonnegative", "free"] = setting("free", "The regularised value is negative when alpha is large.")


def fit(batch: Sequence[Sample], settings: Settings) -> list[Fit]:
    from offsupport.training.minimax import play

    return play(pro_rl.game(settings, mis.bandit_lagrangian), batch, settings)
