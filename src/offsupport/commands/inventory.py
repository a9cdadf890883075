"""The runs that a study asks for, beside those in its store."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

from threadpoolctl import threadpool_limits

from offsupport.results.cells import Cell, DatasetFile, cells_in, draw_datasets
from offsupport.results.files import is_intact
from offsupport.results.store import Shelf
from offsupport.study.layout import Layout, Part
from offsupport.study.shards import Run, runs_of, shelf_of
from offsupport.study.signatures import signature
from offsupport.study.simulation import World


@dataclass(frozen=True)
class Inventory:
    layout: Layout

    @cached_property
    def drawn(self) -> list[Part]:
        """The parts whose stored datasets belong to the study as it is now."""
        return [
            part
            for name, part in self.layout.part_jobs.items()
            if is_intact(self.layout.seal("dataset", name), signature(self.layout, "dataset", name))
        ]

    @cached_property
    def begun(self) -> list[Part]:
        """The parts that may have stored runs."""
        return [part for part in self.layout.parts if shelf_of(self.layout, part).folder.exists()]

    def runs(self) -> Iterator[tuple[Shelf, str, Run]]:
        """Each run of the parts begun, with its shelf and its algorithm's label."""
        study = self.layout.study
        for part in self.begun:
            cells, shelf = self._cells(part), shelf_of(self.layout, part)
            for label, algorithm in study.variants.items():
                for run in runs_of(study, part, cells, algorithm):
                    yield shelf, label, run

    def _cells(self, part: Part) -> list[Cell]:
        """A run is named by its data, so datasets that are not stored are drawn, in memory."""
        if part in self.drawn:
            return DatasetFile(self.layout.dataset_file(part)).cells
        study = self.layout.study
        world = World(study.root_seed, study.environments[part.environment])
        instance, key = cache(world.instance), world.environment.instance_key
        with threadpool_limits(1):  # as in a job
            instances = {pair: instance(*key(*pair)) for pair in product(self.layout.seeds(part), study.sizes)}
            return cells_in(draw_datasets(study, part, instances))
