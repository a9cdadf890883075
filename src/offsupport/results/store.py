"""The run store: every trained run under its key, in one file for each shard."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from offsupport.algorithms.base import Fit
from offsupport.naming import digest
from offsupport.results import bundle


@dataclass(frozen=True)
class Shelf:
    """The stored runs of one environment and block of seeds. Files are only ever added, each in one step."""

    folder: Path

    def index(self, verify: bool = False) -> dict[str, Path]:
        """The file of each key. With `verify`, every byte is checked. Damaged files are deleted."""
        index: dict[str, Path] = {}
        for piece in sorted(self.folder.glob("*.npz")):
            try:
                index |= {record["key"]: piece for record in bundle.read(piece, None if verify else ["key"])}
            except bundle.DamagedError as error:
                if isinstance(error.__cause__, PermissionError):
                    raise
                piece.unlink(missing_ok=True)
        return index

    def add(self, fits: Mapping[str, Fit], seconds: float = 0.0, origin: Mapping[str, Any] | None = None) -> Path:
        """Store a shard, with the time that it took and what it was computed with."""
        cost = {"seconds": seconds / len(fits), "origin": json.dumps(origin)}
        piece = self.folder / f"{digest(list(fits))}.npz"
        bundle.write(piece, [{"key": key, **bundle.record_of(fit), **cost} for key, fit in fits.items()], compress=True)
        return piece

    def fits(self, keys: Iterable[str]) -> Iterator[tuple[str, Fit, dict[str, Any]]]:
        """Those of the runs that are stored, each with its `seconds` and `origin`, one file at a time."""
        index, wanted = self.index(), defaultdict(set)
        for key in keys:
            if key in index:
                wanted[index[key]].add(key)
        for piece, names in wanted.items():
            for record in bundle.read(piece):
                if record["key"] in names:
                    key, cost = record.pop("key"), {name: record.pop(name) for name in ("seconds", "origin")}
                    yield key, Fit(**record), cost
