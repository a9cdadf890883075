"""Writing files so that an interruption leaves the old one or the new one, and noticing damage afterwards."""

import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from offsupport.naming import file_digest


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a sibling of `path` to write, as a file or a folder, and move it into place once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.draft")
    try:
        yield draft
        if path.is_dir():
            shutil.rmtree(path)
        draft.replace(path)
    finally:
        remove(draft)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_seal(seal: Path, paths: Iterable[Path], failures: Iterable[str] = (), signature: str = "") -> None:
    """Record the checksums of what a job made, and what it could not make. Folders count with all their files."""
    files = [
        file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path]) if file.is_file()
    ]
    checksums = {os.path.relpath(file, seal.parent): [*_stamp(file), file_digest(file)] for file in files}
    with replacing(seal) as draft:
        draft.write_text(json.dumps({"files": checksums, "failures": list(failures), "signature": signature}))


def failures_in(seal: Path) -> list[str]:
    return json.loads(seal.read_text())["failures"]


def is_intact(seal: Path, signature: str | None = None) -> bool:
    """Whether the job finished without a failure, its files are as it left them, and it had this `signature`."""
    try:
        record = json.loads(seal.read_text())
        is_current = not record["failures"] and signature in (None, record["signature"])
        return is_current and all(
            _stamp(seal.parent / name) == stamp or file_digest(seal.parent / name) == checksum
            for name, (*stamp, checksum) in record["files"].items()
        )
    except (OSError, ValueError, KeyError):
        return False


def _stamp(path: Path) -> list[int]:
    """What changes whenever a file is written. While it stays the same, the file need not be read again."""
    status = path.stat()
    return [status.st_size, status.st_ctime_ns]
