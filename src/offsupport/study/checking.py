"""Checks that need the environments and files themselves. They run once, before any work."""

from pathlib import Path

from offsupport.errors import InputError
from offsupport.study.model import Study
from offsupport.study.simulation import Simulation, World


def check(study: Study, path: Path) -> None:
    """Build the first seed of every environment and data distribution."""
    for label, environment in study.environments.items():
        world = World(study.root_seed, environment)
        try:
            mdp = world.instance(0)
        except InputError as error:
            raise InputError(f"{path}: environments.{label}.{error}") from None
        for name, dataset in study.datasets.items():
            try:
                if dataset.applies_to(label, environment):
                    Simulation(world, dataset).source(mdp, 0)
            except InputError as error:
                raise InputError(f"{path}: datasets.{name}.{error} (In the environment '{label}'.)") from None
