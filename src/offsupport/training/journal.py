"""Pausing a fit, and resuming it bit for bit.

A fit is a fixed sequence of loops. Each loop offers its state as it goes. When the time slice is over, the latest state
of every loop so far is raised as `Paused`. The fit is then called again from the top, and each loop starts from its
saved state, so that those which had finished return at once.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    import torch

State = Mapping[str, "torch.Tensor"]


class Paused(Exception):
    def __init__(self, checkpoint: dict[str, np.ndarray]) -> None:
        self.checkpoint = checkpoint


@dataclass
class Journal:
    seconds: float = float("inf")
    checkpoint: Mapping[str, np.ndarray] = field(default_factory=dict)
    latest: list[Callable[[], State]] = field(default_factory=list)
    deadline: float | None = None


_journal: ContextVar[Journal | None] = ContextVar("journal", default=None)


@contextmanager
def time_slice(seconds: float, checkpoint: Mapping[str, np.ndarray] | None = None) -> Iterator[None]:
    """Loops inside start from `checkpoint`, and raise `Paused` after `seconds` of new work."""
    token = _journal.set(Journal(seconds, checkpoint or {}))
    try:
        yield
    finally:
        _journal.reset(token)


class Loop:
    """One loop's place in the journal. `state()` must describe the loop whenever it is called, also after its end."""

    def __init__(self, state: Callable[[], State]) -> None:
        self.journal = _journal.get() or Journal()
        self.prefix = f"{len(self.journal.latest)}/"
        self.journal.latest.append(state)

    def saved(self, device: torch.device) -> dict[str, torch.Tensor]:
        import torch

        own = {key: array for key, array in self.journal.checkpoint.items() if key.startswith(self.prefix)}
        return {key.removeprefix(self.prefix): torch.tensor(array, device=device) for key, array in own.items()}

    def stepped(self) -> None:
        """Call after new work. The clock starts with the first, so every slice makes progress."""
        journal = self.journal
        journal.deadline = journal.deadline or time.monotonic() + journal.seconds
        if time.monotonic() >= journal.deadline:
            states = enumerate(state() for state in journal.latest)
            raise Paused(
                {f"{at}/{key}": part.detach().cpu().numpy() for at, one in states for key, part in one.items()}
            )
