"""A two-node Ray cluster that stays on loopback."""

import os
from contextlib import contextmanager
from unittest import mock


@contextmanager
def two_nodes(home, python_path):
    """Yields the head's address. Each node has one core."""
    # Even with usage statistics off, a head without this file queries three clouds' metadata services.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    environment = {
        "HOME": str(home),
        "PYTHONPATH": python_path,
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "OPENBLAS_NUM_THREADS": "1",
    }
    with mock.patch.dict(os.environ, environment):
        from ray._private import ray_constants
        from ray.cluster_utils import Cluster

        assert not ray_constants.ENABLE_RAY_CLUSTER, "Ray was imported too early to keep it on loopback"
        node = {"num_cpus": 1, "object_store_memory": 80 * 2**20, "node_ip_address": "127.0.0.1"}
        cluster = Cluster()
        try:
            cluster.add_node(include_dashboard=False, **node)
            cluster.add_node(**node)
            cluster.wait_for_nodes()
            yield cluster.address
        finally:
            cluster.shutdown()
