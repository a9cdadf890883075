"""A dataset as a weighted table of distinct transitions."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Transitions:
    """One row for each distinct (state, action, next state, ended), in that order, and the start states' counts.

    Every objective is an average over the data, so this table serves as well as the samples, whatever their number.
    A timeout is an ordinary row: only a real end sets `ended`.
    """

    n_actions: int
    start_count: np.ndarray  # one entry per state
    state: np.ndarray
    action: np.ndarray
    next_state: np.ndarray
    ended: np.ndarray
    count: np.ndarray
    reward_sum: np.ndarray
    reward_square_sum: np.ndarray

    @property
    def n_states(self) -> int:
        return len(self.start_count)


def tally(
    n_actions: int,
    start_count: np.ndarray,
    *,
    state: np.ndarray,
    action: np.ndarray,
    reward: np.ndarray,
    next_state: np.ndarray,
    ended: np.ndarray,
    count: np.ndarray | None = None,
) -> Transitions:
    """Merge steps, each seen `count` times (once by default), into distinct rows."""
    shape = (len(start_count), n_actions, len(start_count), 2)
    keys, row = np.unique(np.ravel_multi_index((state, action, next_state, ended), shape), return_inverse=True)
    count = np.ones(len(state)) if count is None else count
    state, action, next_state, ended = np.unravel_index(keys, shape)
    return Transitions(
        n_actions=n_actions,
        start_count=start_count,
        state=state,
        action=action,
        next_state=next_state,
        ended=ended.astype(bool),
        count=np.bincount(row, count),
        reward_sum=np.bincount(row, count * reward),
        reward_square_sum=np.bincount(row, count * reward**2),
    )
