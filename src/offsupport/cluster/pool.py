"""Running tasks on the Ray that this process is connected to."""

import logging
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from offsupport.cluster import worker
from offsupport.errors import InputError

Tag = TypeVar("Tag")
ATTEMPTS = 4  # for a task whose worker or node is lost
PATIENCE = 60  # seconds to wait for a cluster that has lost what a task needs


@dataclass(frozen=True)
class Failure:
    message: str
    out_of_memory: bool = False


class Pool(Generic[Tag]):
    def __init__(self, gpus_per_shard: float | None = None) -> None:
        import ray

        self.resources = ray.cluster_resources()
        self.gpus_per_shard = min(1.0, self.resources.get("GPU", 0)) if gpus_per_shard is None else gpus_per_shard
        self._require(self.gpus_per_shard)
        self._remote: Any = ray.remote(max_calls=0, max_retries=0)(worker.train)  # else each GPU task gets a new worker
        self._running: dict[Any, tuple[Tag, worker.Task, int]] = {}

    def _require(self, gpus: float) -> None:
        """Ray would let a task wait for ever for what no node has."""
        import ray

        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if not any(node.get("CPU", 0) >= 1 and node.get("GPU", 0) >= gpus for node in nodes):
            wanted = f"1 CPU and {gpus:g} GPU (ray.gpus_per_shard)" if gpus else "1 CPU"
            raise InputError(f"A shard needs {wanted}, and no node of the Ray cluster has that.")

    def gpu_bytes(self) -> int:
        """A shard's share of a GPU's memory, or 0 without a GPU."""
        import ray

        if not self.gpus_per_shard:
            return 0
        return int(self.gpus_per_shard * ray.get(ray.remote(num_gpus=self.gpus_per_shard)(worker.gpu_bytes).remote()))

    def submit(self, tag: Tag, task: worker.Task, attempt: int = 1) -> None:
        self._running[self._remote.options(num_cpus=1, num_gpus=task.gpus).remote(task)] = tag, task, attempt

    def run(self, take: Callable[[], tuple[Tag, worker.Task] | None]) -> Iterator[tuple[Tag, worker.Outcome | Failure]]:
        """Yield each task's checkpoints, and then its fits or its failure. Only a few tasks are in memory at a time."""
        import ray

        while True:
            while len(self._running) < 2 * self.resources["CPU"] and (waiting := take()):
                self.submit(*waiting)
            if not self._running:
                return
            finished = self._next_finished()
            tag, task, attempt = self._running.pop(finished)
            try:
                outcome = ray.get(finished)
            except ray.exceptions.RayError as error:
                cause = getattr(error, "cause", None) or error
                out_of_memory = isinstance(cause, MemoryError) or _says_out_of_memory(cause)
                if isinstance(error, ray.exceptions.RayTaskError) or out_of_memory or attempt == ATTEMPTS:
                    yield tag, Failure(re.sub(r"\x1b\[\d+m", "", str(error)), out_of_memory)
                else:
                    logging.getLogger("offsupport").info("the worker of %s was lost, so another goes on", tag)
                    self.submit(tag, task, attempt + 1)
                continue
            if outcome.checkpoint is not None:
                self.submit(tag, replace(task, checkpoint=outcome.checkpoint))
            yield tag, outcome

    def _next_finished(self) -> Any:
        import ray

        feasible = time.monotonic()
        while not (finished := ray.wait(list(self._running), timeout=5)[0]):
            try:
                self._require(max(task.gpus for _, task, _ in self._running.values()))
                feasible = time.monotonic()
            except InputError:
                if time.monotonic() > feasible + PATIENCE:
                    raise
        return finished[0]


def _says_out_of_memory(error: BaseException) -> bool:
    """Ray's and CUDA's errors share a name. torch's CPU allocator raises a plain RuntimeError."""
    return "OutOfMemory" in type(error).__name__ or "can't allocate memory" in str(error)
