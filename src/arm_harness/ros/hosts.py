"""Splits a hardware run between hosts. It imports no ROS."""

from arm_harness.core.errors import BadInput, unknown_name
from arm_harness.ros import graph
from arm_harness.settings.schema import Settings


def nodes_for_host(settings: Settings, names: str, autostart: bool = True) -> list[graph.NodeSpec]:
    """`names` has commas between the nodes that this host runs. Empty means all."""
    wanted = names.replace(",", " ").split()
    if wanted and not settings.hardware.enabled:
        raise BadInput("nodes is for hardware: a simulated run is shut in on one host, away from real arms")
    for name in wanted:
        if name not in graph.node_names(settings):
            raise BadInput(unknown_name("node", name, graph.node_names(settings)))
    return [spec for spec in graph.nodes(settings, autostart) if spec.name in wanted or not wanted]
