"""One writer for each study at a time."""

import fcntl
from pathlib import Path
from typing import IO

from offsupport.errors import InputError


class Lock:
    """Held until this process ends, however it ends, so there is never a stale one to remove."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file: IO[str] | None = None

    def acquire(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self._file = self._file or (self.folder / ".lock").open("a")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"This study is running already, in {self.folder}. Wait for it, or stop it.") from None
