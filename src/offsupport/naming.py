"""Names that follow from content: digests, random streams and file names."""

import hashlib
import json
import re
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent


def digest(*parts: object) -> str:
    """A 128-bit name for JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def stream(*parts: object) -> int:
    """The seed of the random stream that belongs to these values, and to nothing else."""
    return int(digest(*parts), 16)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


@cache
def source_digest(*parts: str | Path) -> str:
    """A digest of source files, or of whole folders of them, given relative to the package."""
    files = [PACKAGE / part for part in parts]
    files = [file for path in files for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    files = [file for file in files if file.suffix in (".py", ".typ", ".jinja")]
    return digest([file.read_text(encoding="utf-8") for file in files])


def slug(label: str) -> str:
    """A safe file name for any label. Distinct labels stay distinct, also where file names ignore case."""
    plain = re.sub(r"[^a-z0-9_-]+", "-", label.lower()).strip("-")[:40]
    return plain if plain == label else f"{plain or 'x'}-{digest(label)[:8]}"
