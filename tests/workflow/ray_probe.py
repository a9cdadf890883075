"""Start the private Ray, and print what listens and who gets in. Run only inside a network namespace."""

import json
import os
import subprocess
import sys

from benchmarks import problems
from offsupport.cluster.connection import private_ray
from offsupport.cluster.pool import Pool
from offsupport.cluster.worker import Task

ASK = "import sys, ray._raylet as r; r.GcsClient(address=sys.argv[1]).internal_kv_keys(b'', None, timeout=5)"
IMPATIENT = {"RAY_py_gcs_connect_timeout_s": "2", "RAY_gcs_rpc_server_connect_timeout_s": "2"}

with private_ray(cpus=1, gpus=0):
    import ray

    (pool := Pool()).submit(0, Task("wmrl", {}, problems.samples("Garnet", 500, 1)))
    ((_, outcome),) = pool.run(lambda: None)
    sockets = subprocess.check_output(["ss", "--no-header", "-lntu"], text=True)
    without = {name: value for name, value in os.environ.items() if not name.startswith("RAY_AUTH")}
    clients = {"right": dict(os.environ), "wrong": os.environ | {"RAY_AUTH_TOKEN": "0" * 64}, "none": without}
    answers = {
        name: subprocess.run(
            [sys.executable, "-c", ASK, ray.get_runtime_context().gcs_address],
            env=environment | IMPATIENT,
            capture_output=True,
            text=True,
        )
        for name, environment in clients.items()
    }
report = {
    "status": outcome.fits[0].status,
    "listening": [line.split()[4] for line in sockets.splitlines()],
    "refusals": {name: answer.stderr for name, answer in answers.items() if answer.returncode},
}
print(json.dumps(report))
