"""Loading a user's own Python, from a file or from an installed package."""

import importlib
import linecache
import sys
from pathlib import Path
from types import ModuleType

from offsupport.errors import InputError
from offsupport.naming import digest, source_digest


def is_file(name: str) -> bool:
    return name.endswith(".py")


def source_of(name: str) -> str | None:
    """A file's text, which is how it reaches a worker that cannot see the file."""
    return Path(name).read_text(encoding="utf-8-sig") if is_file(name) else None


def load(name: str, source: str | None = None) -> ModuleType:
    try:
        return _execute(name, source or source_of(name) or "") if is_file(name) else importlib.import_module(name)
    except Exception as error:
        raise InputError(f"cannot load '{name}': {type(error).__name__}: {error}.") from error


def code_digest(name: str) -> str:
    """Of a file, or of the whole package that a module belongs to. Where either lies plays no part."""
    if is_file(name):
        return digest(source_of(name))
    top = load(name.partition(".")[0])
    return digest(name, source_digest(*getattr(top, "__path__", [top.__file__])))


def _execute(path: str, source: str) -> ModuleType:
    name = f"offsupport_user_{digest(source)}"
    if name not in sys.modules:
        linecache.cache[path] = len(source), None, source.splitlines(keepends=True), path  # for tracebacks
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = path
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
