"""Many records of arrays in one `.npz` file. Zip's checksums guard every read, and nothing is pickled."""

import errno
import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from math import prod
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import numpy as np

from offsupport.errors import InputError
from offsupport.results.files import replacing

FORMAT_VERSION = 1


class DamagedError(OSError):
    """A stored file is missing, cut short or altered."""


def record_of(instance: Any) -> dict[str, Any]:
    """A dataclass's fields, not copied."""
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def write(path: Path, records: Sequence[Mapping[str, Any]], compress: bool = False) -> None:
    """Records share their keys. Each key's arrays are joined into one; other values go into a JSON header."""
    header: dict[str, Any] = {"format_version": FORMAT_VERSION, "length": len(records), "plain": {}, "shapes": {}}
    method = ZIP_DEFLATED if compress else ZIP_STORED
    with replacing(path) as draft, ZipFile(draft, "w", method, compresslevel=1) as archive:
        for key in records[0] if records else ():
            column = [record[key] for record in records]
            arrays = [value.ravel() for value in column if isinstance(value, np.ndarray)]
            if not arrays:
                header["plain"][key] = column
                continue
            header["shapes"][key] = [None if value is None else value.shape for value in column]
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.save(member, np.concatenate(arrays), allow_pickle=False)
        archive.writestr("header.json", json.dumps(header), ZIP_DEFLATED)


def read(path: Path, keys: Iterable[str] | None = None) -> list[dict[str, Any]]:
    """The records, with all their keys or only those asked for."""
    try:
        with ZipFile(path) as archive:
            header = json.loads(archive.read("header.json"))
            if header["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was written by a later release of offsupport. Upgrade to read it.")
            columns = {}
            for key in [*header["plain"], *header["shapes"]] if keys is None else keys:
                if key in header["plain"]:
                    columns[key] = header["plain"][key]
                else:
                    with archive.open(f"{key}.npy") as member:
                        columns[key] = _split(np.lib.format.read_array(member), header["shapes"][key])
    except InputError:
        raise
    except (OSError, BadZipFile, EOFError, KeyError, ValueError, RuntimeError, zlib.error) as error:
        if isinstance(error, OSError) and error.errno not in (errno.ENOENT, errno.EINVAL):
            raise  # the file system's trouble, which says nothing of the file
        raise DamagedError(f"{path} is missing or damaged ({error}).") from error
    return [{key: column[row] for key, column in columns.items()} for row in range(header["length"])]


def _split(joined: np.ndarray, shapes: list[list[int] | None]) -> list[np.ndarray | None]:
    ends = np.cumsum([0 if shape is None else prod(shape) for shape in shapes]).tolist()
    return [
        None if shape is None else joined[end - prod(shape) : end].reshape(shape)
        for shape, end in zip(shapes, ends, strict=True)
    ]
