"""A Ray of our own that listens on loopback only, needs a token, and contacts nothing outside the machine.

Ray's defaults do none of that. Several of its switches are read on import, so nothing else may import Ray first.
"""

import logging
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

OBJECT_STORE_BYTES = 256 << 20  # shards pass through it briefly; what does not fit spills to disk
THREAD_POOLS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@contextmanager
def private_ray(cpus: int, gpus: int) -> Iterator[None]:
    if "ray" in sys.modules:
        raise RuntimeError("Ray was imported before it could be made private. Start it in a fresh process.")
    os.environ.pop("RAY_ADDRESS", None)  # it would override address="local"
    os.environ.update(
        RAY_USAGE_STATS_ENABLED="0",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # despite its name, this means loopback only
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(32),
        RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",
        **dict.fromkeys(THREAD_POOLS, "1"),  # for the workers: one thread each, so the core count changes no result
    )
    import ray

    # Sockets live in this folder, so its path must be short, which TMPDIR's need not be.
    with tempfile.TemporaryDirectory(prefix="offsupport-", dir="/tmp", ignore_cleanup_errors=True) as folder:
        try:
            # The API server asks the clouds' metadata addresses where it runs, even with the dashboard off.
            with patch("ray._private.node.Node.start_api_server"):
                ray.init(
                    address="local",
                    num_cpus=cpus,
                    num_gpus=gpus,
                    include_dashboard=False,
                    object_store_memory=OBJECT_STORE_BYTES,
                    logging_level=logging.ERROR,
                    _temp_dir=folder,
                )
            yield
        finally:
            ray.shutdown()
