"""A Ray of two nodes on loopback, given the CPUs and logical GPUs of the first. Run only inside a network namespace.

It prints how to join, kills its second node at the first line of input, and ends with the input.
"""

import json
import os
import sys

from offsupport.cluster.connection import private_nodes

with private_nodes():
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    size = {"object_store_memory": 100 << 20}
    quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
    cluster.add_node(
        num_cpus=int(sys.argv[1]), num_gpus=int(sys.argv[2]), include_dashboard=False, _system_config=quick, **size
    )
    second = cluster.add_node(num_cpus=1, num_gpus=0, **size)
    switches = {name: value for name, value in os.environ.items() if name.startswith("RAY_")}
    print(json.dumps({"address": cluster.address, "environment": switches, "second": second.node_id}), flush=True)
    if sys.stdin.readline():
        cluster.remove_node(second, allow_graceful=False)
        sys.stdin.read()
    cluster.shutdown()
