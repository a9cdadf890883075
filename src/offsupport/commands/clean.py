"""Removing the stored runs that a study no longer uses."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from offsupport.commands.inventory import Inventory
from offsupport.errors import InputError
from offsupport.naming import digest
from offsupport.results import bundle
from offsupport.results.store import Shelf
from offsupport.study.layout import Layout


@dataclass(frozen=True)
class Cleaning:
    """What would go. Nothing does before `carry_out`."""

    unused: dict[Path, set[str]]  # keys, by file
    leftovers: list[Path]  # working files of what the study has dropped

    @classmethod
    def of(cls, layout: Layout) -> "Cleaning":
        inventory, used = Inventory(layout), defaultdict(set)
        if len(inventory.drawn) < len(layout.parts):
            raise InputError(f"{layout.folder} was last run with other data or another --config. Run it first.")
        for shelf, _, run in inventory.runs():
            used[shelf].add(run.key)
        unused = defaultdict(set)
        shelves = list(map(Shelf, layout.store.glob("*/")))
        for shelf in shelves:
            for record in shelf.records([]):
                if record["key"] not in used[shelf]:
                    unused[record["piece"]].add(record["key"])
        names = {*layout.part_jobs, *layout.environment_jobs}
        folders = [layout.folder / "work" / name for name in ("environments", "datasets", "scores")]
        leftovers = [file for folder in folders for file in folder.glob("*") if file.stem not in names]
        finished = [shelf for shelf in shelves if used[shelf] <= set(shelf.index())]
        return cls(unused, leftovers + [file for shelf in finished for file in shelf.folder.glob("*.checkpoint")])

    @property
    def runs(self) -> int:
        return sum(map(len, self.unused.values()))

    def carry_out(self) -> None:
        for piece, keys in self.unused.items():
            if kept := [record for record in bundle.read(piece) if record["key"] not in keys]:
                name = digest([record["key"] for record in kept])
                bundle.write(piece.with_stem(name), kept, compress=True)
            piece.unlink()
        for file in self.leftovers:
            file.unlink()
