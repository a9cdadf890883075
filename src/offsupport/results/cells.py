"""The stored environments and datasets of one part of a study."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from offsupport.datasets.sample import Sample
from offsupport.datasets.transitions import Transitions
from offsupport.environments.mdp import MDP
from offsupport.naming import digest
from offsupport.results import bundle
from offsupport.study.layout import Layout, Part


@dataclass(frozen=True)
class Cell:
    """What planning needs to know of one dataset. Every algorithm gets the same one."""

    size: int
    seed: int
    n_states: int
    n_actions: int
    n_rows: int
    data_digest: str
    behavior_digest: str

    def run_key(self, algorithm_digest: str, knows_behavior: bool) -> str:
        """A run is named by all that its learner is given, and by the learner."""
        return digest(self.data_digest, self.behavior_digest if knows_behavior else None, algorithm_digest)


def array_digest(*values: Any) -> str:
    content = hashlib.sha256()
    for value in values:
        is_array = isinstance(value, np.ndarray)
        content.update(repr((value.shape, value.dtype.str) if is_array else value).encode())
        content.update(value.tobytes() if is_array else b"")
    return content.hexdigest()[:32]


def write_environments(path: Path, instances: Iterable[MDP]) -> None:
    bundle.write(path, [bundle.record_of(mdp) for mdp in instances])


def read_environments(layout: Layout, part: Part) -> dict[int, MDP]:
    """Each seed's instance. Seeds of a fixed environment share one object, and so its cached solutions."""
    instances = [MDP(**record) for record in bundle.read(layout.environment_file(part))]
    return {seed: instances[position % len(instances)] for position, seed in enumerate(layout.seeds(part.block))}


def dataset_records(
    samples: Sequence[tuple[int, Sample]], seed: int, behavior: np.ndarray, support: np.ndarray
) -> list[dict[str, Any]]:
    """One seed's datasets, by size. What they share is stored with the first."""
    records, behavior_digest = [], array_digest(behavior)
    for position, (size, sample) in enumerate(samples):
        rows = bundle.record_of(sample.transitions)
        public = {"discount": sample.discount, "reward_range": sample.reward_range, "learner_seed": sample.seed}
        shared = {"behavior": behavior, "support": support, "features": sample.features}
        data_digest = array_digest(*rows.values(), *public.values(), sample.features)
        n_states, n_actions = behavior.shape
        cell = Cell(size, seed, n_states, n_actions, len(rows["count"]), data_digest, behavior_digest)
        records.append(bundle.record_of(cell) | rows | public | (dict.fromkeys(shared) if position else shared))
    return records


class DatasetFile:
    """Reads no more of the file than is asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def cells(self) -> list[Cell]:
        return [Cell(**record) for record in bundle.read(self.path, [field.name for field in fields(Cell)])]

    @cached_property
    def distributions(self) -> dict[int, dict[str, Any]]:
        """Each seed's `behavior`, true `support` and `features`."""
        records = bundle.read(self.path, ["seed", "behavior", "support", "features"])
        return {record["seed"]: record for record in records if record["behavior"] is not None}

    @cached_property
    def _records(self) -> dict[Cell, dict[str, Any]]:
        keys = [*(field.name for field in fields(Transitions)), "discount", "reward_range", "learner_seed"]
        return dict(zip(self.cells, bundle.read(self.path, keys), strict=True))

    def sample(self, cell: Cell, knows_behavior: bool) -> Sample:
        record, shared = self._records[cell], self.distributions[cell.seed]
        return Sample(
            Transitions(**{field.name: record[field.name] for field in fields(Transitions)}),
            record["discount"],
            tuple(record["reward_range"]),
            shared["features"],
            shared["behavior"] if knows_behavior else None,
            record["learner_seed"],
        )
