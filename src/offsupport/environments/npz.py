"""A user's own MDP, from NumPy arrays in an `.npz` file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from offsupport.environments.mdp import MDP, from_arrays
from offsupport.errors import InputError, suggest

REQUIRED = ("transitions", "rewards", "initial")
OPTIONAL = ("terminal", "features")
SUM_TOLERANCE = 1e-4


def load(path: Path, discount: float) -> MDP:
    try:
        return from_checked(_read(path), discount)
    except InputError as error:
        raise InputError(f"path: {path}: {error}") from error


def _read(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            return as_numbers(archive)
    except InputError:
        raise
    except (OSError, ValueError, BadZipFile) as error:
        raise InputError(f"this is not an .npz file of numeric arrays, as numpy.savez writes ({error}).") from error


def as_numbers(given: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The arrays by their lower-case names, all of them known and finite."""
    arrays = {name.lower(): np.asarray(array, dtype=float) for name, array in given.items()}
    for name, array in arrays.items():
        if name not in REQUIRED + OPTIONAL:
            raise InputError(f"unknown array '{name}'. {suggest(name, REQUIRED + OPTIONAL)}")
        _require(np.isfinite(array), name, array, "must be a finite number")
    for name in REQUIRED:
        if name not in arrays:
            raise InputError(f"the array '{name}' is missing.")
    return arrays


def from_checked(arrays: dict[str, np.ndarray], discount: float) -> MDP:
    """Build an MDP from a user's arrays, or say which entry is wrong."""
    transitions, rewards, initial = (arrays[name] for name in REQUIRED)
    shape = transitions.shape
    if len(shape) != 3 or shape[0] != shape[2] or not transitions.size:
        raise InputError(f"'transitions' has shape {shape}, but must be (states, actions, states).")
    terminal, features = arrays.get("terminal", np.zeros(shape[0])), arrays.get("features")
    allowed = {"rewards": [shape[:2], shape], "initial": [shape[:1]], "terminal": [shape[:1]]}
    for name, shapes in allowed.items():
        if name in arrays and arrays[name].shape not in shapes:
            raise InputError(f"'{name}' has shape {arrays[name].shape}, but must be {' or '.join(map(str, shapes))}.")
    if features is not None and (features.ndim != 2 or len(features) != shape[0] or not features.size):
        raise InputError(f"'features' has shape {features.shape}, but must be ({shape[0]}, number of features).")

    _require(np.isin(terminal, (0, 1)), "terminal", terminal, "must be true or false")
    terminal = terminal.astype(bool)
    _require(transitions >= 0, "transitions", transitions, "must not be negative")
    _require(initial >= 0, "initial", initial, "must not be negative")
    _require(~terminal | (initial == 0), "initial", initial, "must be 0, since that state is terminal")
    totals = transitions.sum(axis=2)
    sums_to_one = terminal[:, None] | (abs(totals - 1) <= SUM_TOLERANCE)
    _require(sums_to_one, "the sum of transitions", totals, "must be 1 unless the state is marked in 'terminal'")
    if abs(initial.sum() - 1) > SUM_TOLERANCE:
        raise InputError(f"'initial' sums to {initial.sum():g}, but must sum to 1.")
    return replace(from_arrays(transitions, rewards, initial, discount, terminal), features=features)


def _require(holds: np.ndarray, name: str, values: np.ndarray, rule: str) -> None:
    if not holds.all():
        place = tuple(np.argwhere(~holds)[0].tolist())
        raise InputError(f"{name}{list(place)} is {values[place]:g}, but {rule}.")
