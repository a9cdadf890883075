"""Reproducible studies of offline reinforcement learning when the data does not cover the environment."""

from importlib import import_module
from typing import Any

_PUBLIC = {"open_results": "offsupport.results.summary"}
__all__ = ["open_results"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `import offsupport` stays quick."""
    if name not in _PUBLIC:
        raise AttributeError(f"module 'offsupport' has no attribute '{name}'")
    return getattr(import_module(_PUBLIC[name]), name)
