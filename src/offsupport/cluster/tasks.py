"""Training shards as tasks on the Ray that is running."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from offsupport import algorithms
from offsupport.algorithms.base import BaseSettings, Fit, MinimaxSettings
from offsupport.datasets.sample import Sample

Tag = TypeVar("Tag")


@dataclass(frozen=True)
class Task:
    """All that a worker needs. It reads and writes no file of the study."""

    method: str
    settings: BaseSettings
    batch: Sequence[Sample]

    @property
    def can_use_gpu(self) -> bool:
        return isinstance(self.settings, MinimaxSettings) and self.settings.solver == "gradient"


def count_gpus() -> int:
    """The CUDA devices that torch can use. Loading torch is slow, so the driver's tool is looked for first."""
    if not shutil.which("nvidia-smi"):
        return 0
    import torch

    return torch.cuda.device_count()


def train(task: Task) -> list[Fit]:
    return algorithms.method(task.method).fit(task.batch, task.settings)


def run(tasks: Iterable[tuple[Tag, Task]]) -> Iterator[tuple[Tag, list[Fit] | Exception]]:
    """Yield each task's fits, or its error, as it ends. Only a few tasks are held in memory at a time."""
    import ray

    resources = ray.cluster_resources()
    remote = ray.remote(max_calls=0)(train)  # by default every GPU task would get a new worker
    waiting = iter(tasks)
    running: dict[object, Tag] = {}
    while True:
        for tag, task in islice(waiting, 2 * int(resources["CPU"]) - len(running)):
            gpus = int(task.can_use_gpu and "GPU" in resources)
            running[remote.options(num_cpus=1, num_gpus=gpus).remote(task)] = tag
        if not running:
            return
        (finished,), _ = ray.wait(list(running))
        try:
            outcome = ray.get(finished)
        except ray.exceptions.RayError as error:
            outcome = error
        yield running.pop(finished), outcome
