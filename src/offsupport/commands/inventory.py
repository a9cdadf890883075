"""The runs that a study asks for, beside those in its store."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from offsupport.errors import InputError
from offsupport.results.cells import DatasetFile
from offsupport.results.files import is_intact
from offsupport.results.store import Shelf
from offsupport.study.layout import Layout, Part
from offsupport.study.shards import Run, runs_of, shelf_of
from offsupport.study.signatures import signature


@dataclass(frozen=True)
class Inventory:
    layout: Layout

    @cached_property
    def drawn(self) -> list[Part]:
        """The parts whose stored datasets belong to the study as it is now. Only their runs have keys yet."""
        return [
            part
            for name, part in self.layout.part_jobs.items()
            if is_intact(self.layout.seal("dataset", name), signature(self.layout, "dataset", name))
        ]

    def require_drawn(self) -> None:
        if len(self.drawn) < len(self.layout.parts):
            raise InputError(
                f"{self.layout.folder} lacks datasets of the study as it is now, so its runs are unknown. Run it first."
            )

    def runs(self) -> Iterator[tuple[Shelf, str, Run]]:
        """Each run of the drawn parts, with its shelf and its algorithm's label."""
        study = self.layout.study
        for part in self.drawn:
            cells, shelf = DatasetFile(self.layout.dataset_file(part)).cells, shelf_of(self.layout, part)
            for label, algorithm in study.variants.items():
                for run in runs_of(study, part, cells, algorithm):
                    yield shelf, label, run
