"""Training shards as tasks on the Ray that is running."""

import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from offsupport import algorithms
from offsupport.algorithms.base import BaseSettings, Fit
from offsupport.datasets.sample import Sample
from offsupport.results import provenance

Tag = TypeVar("Tag")


@dataclass(frozen=True)
class Task:
    """All that a worker needs. It reads and writes no file of the study."""

    method: str
    settings: BaseSettings
    batch: Sequence[Sample]


@dataclass(frozen=True)
class Outcome:
    fits: list[Fit]
    seconds: float
    origin: dict[str, object]


def count_gpus() -> int:
    """The CUDA devices that torch can use. Loading torch is slow, so the driver's tool is looked for first."""
    if not shutil.which("nvidia-smi"):
        return 0
    import torch

    return torch.cuda.device_count()


def train(task: Task) -> Outcome:
    start = time.perf_counter()
    fits = algorithms.method(task.method).fit(task.batch, task.settings)
    return Outcome(fits, time.perf_counter() - start, provenance.software() | {"hardware": provenance.hardware()})


def run(tasks: Iterable[tuple[Tag, Task]]) -> Iterator[tuple[Tag, Outcome | Exception]]:
    """Yield each task's fits, or its error, as it ends. Only a few tasks are held in memory at a time."""
    import ray

    resources = ray.cluster_resources()
    remote = ray.remote(max_calls=0)(train)  # by default every GPU task would get a new worker
    waiting = iter(tasks)
    running: dict[object, Tag] = {}
    while True:
        for tag, task in islice(waiting, 2 * int(resources["CPU"]) - len(running)):
            gpus = int(task.settings.uses_gpu and "GPU" in resources)
            running[remote.options(num_cpus=1, num_gpus=gpus).remote(task)] = tag
        if not running:
            return
        (finished,), _ = ray.wait(list(running))
        try:
            outcome = ray.get(finished)
        except ray.exceptions.RayError as error:
            outcome = error
        yield running.pop(finished), outcome
