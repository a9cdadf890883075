"""What a stage is told."""

import logging
from dataclasses import dataclass
from pathlib import Path

from offsupport.study.layout import Layout
from offsupport.study.model import Study

log = logging.getLogger("offsupport")


@dataclass(frozen=True)
class Job:
    layout: Layout
    name: str  # which of the stage's jobs this is
    seal: Path  # the declared output, written last
    threads: int = 1

    @property
    def study(self) -> Study:
        return self.layout.study
