"""What a stage is told."""

import logging
from dataclasses import dataclass
from pathlib import Path

from offsupport.results.files import failures_in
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

    def failures(self) -> list[str]:
        """The shards that crashed in training."""
        return [failure for seal in sorted(self.layout.seals.glob("train/*.json")) for failure in failures_in(seal)]
