"""What a result was computed with."""

import platform
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from offsupport.naming import source_digest

PACKAGES = (
    "offsupport",
    "torch",
    "numpy",
    "scipy",
    "clarabel",
    "gymnasium",
    "icu-sepsis",
    "ray",
    "snakemake",
    "xarray",
)


@cache
def software() -> dict[str, object]:
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return {"versions": versions, "source_digest": source_digest(".")}


def hardware() -> str:
    """The processor, and the GPU if this process has used one."""
    processor = platform.processor() or platform.machine()
    with suppress(OSError, StopIteration), Path("/proc/cpuinfo").open() as lines:
        processor = next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    torch = sys.modules.get("torch")
    gpu = f", {torch.cuda.get_device_name()}" if torch and torch.cuda.is_initialized() else ""
    return f"{processor} ({platform.system()} {platform.machine()}){gpu}"
