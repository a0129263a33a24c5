"""Notices when another of our nodes falls silent."""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray

from arm_harness.ros.nodes.base import HarnessNode
from arm_harness.ros.nodes.heartbeat import status_name


class LostPeer(NamedTuple):
    node: str
    message: str


class Peers:
    """When each of our other nodes was last heard. One that has never been heard is not lost."""

    def __init__(self, node: HarnessNode, names: Iterable[str]) -> None:
        self._names = {status_name(node.get_namespace(), name): name for name in names}
        self._timeout_s = node.settings.hardware.node_timeout_s
        self._heard_s: dict[str, float] = {}
        node.subscribe(DiagnosticArray, "/diagnostics", self._hear, 50)

    def _hear(self, message: Any) -> None:
        for status in message.status:
            if status.name in self._names:
                self._heard_s[self._names[status.name]] = time.monotonic()

    def lost(self) -> LostPeer | None:
        for name, heard_s in self._heard_s.items():
            age_s = time.monotonic() - heard_s
            if age_s > self._timeout_s:
                return LostPeer(name, f"the {name} node has been silent for {age_s:.1f} s")
        return None
