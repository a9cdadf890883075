"""What the Snakefile needs to know of a study. This imports no torch, NumPy or Ray."""

import fcntl
import os
import shlex
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from offsupport.errors import InputError
from offsupport.naming import digest, source_digest
from offsupport.results.files import is_intact
from offsupport.study.layout import Layout
from offsupport.study.reading import read_study

STORAGE = ("results/bundle.py", "results/cells.py", "study/layout.py")
SIMULATION = (
    "environments",
    "planning",
    "formulas.py",
    "study/classes.py",
    "study/environments.py",
    "study/simulation.py",
    *STORAGE,
)
SOURCES = {
    "environment": SIMULATION,
    "dataset": ("datasets", "study/datasets.py", *SIMULATION),
    "train": ("study/shards.py", "results/store.py", *STORAGE),
    "evaluate": ("evaluation", "planning", "results/details.py", "results/variables.py"),
    "aggregate": ("results/summary.py", "results/variables.py"),
    "claims": ("algorithms", "claims", "evaluation", "results/slopes.py", "training"),
    "report": ("report", "results/comparisons.py", "results/slopes.py", "results/statistics.py", "study/report.py"),
}


@dataclass(frozen=True)
class Command:
    """How to start a stage. It holds the whole study, and is no plain string so that Snakemake does not track it."""

    line: str

    def __str__(self) -> str:
        return self.line


class Workflow:
    def __init__(self, path: Path, config: dict[str, Any]) -> None:
        self.path = path
        self.study = read_study(path, config)
        self.layout = Layout(self.study)
        arguments = [sys.executable, "-P", "-m", "offsupport.stages", "--study", self.study.model_dump_json()]
        self.command = Command(shlex.join(arguments))
        self._lock: IO[str] | None = None

    def seal(self, stage: str, name: str = "{name}") -> str:
        return str(self.layout.seals / stage / f"{name}.json")

    def log(self, stage: str, name: str = "{name}") -> str:
        return str(self.layout.folder / "logs" / stage / f"{name}.log")

    def part_seals(self, stage: str) -> list[str]:
        return [self.seal(stage, name) for name in self.layout.part_jobs]

    def claim_seals(self) -> list[str]:
        return [self.seal("claims", "study")] if self.study.claims else []

    def environment_seal(self, part_name: str) -> str:
        return self.seal("environment", self.layout.environment_name(self.layout.part_jobs[part_name]))

    def signature(self, stage: str, name: str = "") -> str:
        """A digest of the settings and the source that a job depends on. Snakemake reruns the job when it changes."""
        return digest(self._settings(stage, name), source_digest(f"stages/{stage}.py", *SOURCES[stage]))

    def _settings(self, stage: str, name: str) -> object:
        study, layout = self.study, self.layout
        match stage:
            case "environment":
                part = layout.environment_jobs[name]
                content = study.environments[part.environment].identity("classes")
                return study.root_seed, content, layout.instances(part), version("gymnasium")
            case "dataset":
                part = layout.part_jobs[name]
                content = study.datasets[part.dataset].identity()
                return content, study.sizes, layout.seeds(part.block).stop, study.needs_separate_data
            case "train" | "evaluate":
                learners = {label: (entry.digest, entry.environments) for label, entry in study.variants.items()}
                classes = [entry.model_dump(mode="json", include={"classes"}) for entry in study.environments.values()]
                return learners, classes, study.quantities.identity() if stage == "evaluate" else None
            case "aggregate":
                return study.model_dump_json(exclude={"report"})
            case "claims":
                return study.root_seed
            case "report":
                return study.report.model_dump_json(), study.claims
        return None

    def forget_damaged(self) -> None:
        """Break the seal of each job whose files are lost or damaged, or that failed in part, so that it runs again."""
        for seal in self.layout.seals.glob("*/*.json"):
            if not is_intact(seal):
                seal.unlink(missing_ok=True)

    def check(self) -> None:
        from offsupport.study.checking import check

        check(self.study, self.path)

    def start(self) -> None:
        """Before the first job: try the study's environments and files, and keep other runs of this study out."""
        self.check()
        os.environ.setdefault("OFFSUPPORT_COMMAND", shlex.join(["snakemake", *sys.argv[1:]]))  # for the provenance
        self.layout.folder.mkdir(parents=True, exist_ok=True)
        self._lock = (self.layout.folder / ".lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"The study '{self.study.name}' is running already in {self.layout.folder}.") from None
