"""A Ray cluster of several node processes on this machine, over loopback."""

import os
from contextlib import contextmanager

from eliteness.cluster.ray_internals import on_loopback
from eliteness.cluster.runtime import ray


@contextmanager
def cluster_of(nodes, cores=()):
    """Its head has no processor, and so builds nothing. With `cores`, each node is held to one."""
    from ray.cluster_utils import Cluster

    with on_loopback():
        quick = {
            "health_check_initial_delay_ms": 0,
            "health_check_period_ms": 1000,
            "health_check_failure_threshold": 4,
        }
        memory = {"object_store_memory": 2**27}
        cluster = Cluster(
            True, head_node_args={"num_cpus": 0, "include_dashboard": False, "_system_config": quick, **memory}
        )
        try:
            for node in range(nodes):
                if cores:
                    os.sched_setaffinity(0, [cores[node]])  # A node's processes inherit it.
                cluster.add_node(num_cpus=1, **memory)
            if cores:
                os.sched_setaffinity(0, cores)
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()
