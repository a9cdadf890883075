"""One file for each method, with its `Settings` and its `fit(batch, settings)`. Importing one loads no torch."""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType


def names() -> list[str]:
    """The methods, named after their files."""
    return sorted(module.name.replace("_", "-") for module in iter_modules(__path__) if module.name != "base")


def method(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name.replace('-', '_')}")
