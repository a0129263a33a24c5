"""/diagnostics, which is also how nodes know that the others are alive."""

import os
import threading
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from arm_harness.ros.report import starter_is_gone

if TYPE_CHECKING:
    from arm_harness.ros.base import HarnessNode

HEARTBEAT_S = 0.5
EXIT_GRACE_S = 3.0


def _status_name(namespace: str, node: str) -> str:
    return f"arm_harness: {namespace.rstrip('/')}/{node}"


class Heartbeat:
    """On its own thread, so that a node that is busy, as with a slow policy, still counts as alive."""

    def __init__(self, node: "HarnessNode", ending: threading.Event) -> None:
        self.problems: dict[str, str] = {}
        self.values: dict[str, str] = {}
        self._node, self._ending = node, ending
        self._publisher = node.publisher(DiagnosticArray, "/diagnostics")
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)
        self._thread.start()

    def _beat(self) -> None:
        while not self._ending.is_set():
            if starter_is_gone():
                self._ending.set()
            self._publish()
            if self._closed.wait(HEARTBEAT_S):
                return
        if not self._closed.wait(EXIT_GRACE_S):
            os._exit(1)  # stuck in somebody else's code, which must not outlive the run

    def _publish(self) -> None:
        problems = [text for text in self.problems.copy().values() if text]
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if problems else DiagnosticStatus.OK,
            name=_status_name(self._node.get_namespace(), self._node.get_name()),
            message="; ".join(dict.fromkeys(problems)) or "ok",
            hardware_id=self._node.robot.name,
            values=[KeyValue(key=key, value=value) for key, value in self.values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def close(self) -> None:
        self._closed.set()
        self._thread.join()


class Loss(NamedTuple):
    node: str
    message: str


class Peers:
    """When each of our other nodes was last heard. One that has never been heard is not lost."""

    def __init__(self, node: "HarnessNode", names: Iterable[str]) -> None:
        self._names = {_status_name(node.get_namespace(), name): name for name in names}
        self._timeout_s = node.settings.hardware.node_timeout_s
        self._heard_s: dict[str, float] = {}
        node.subscribe(DiagnosticArray, "/diagnostics", self._hear, 50)

    def _hear(self, message: Any) -> None:
        for status in message.status:
            if status.name in self._names:
                self._heard_s[self._names[status.name]] = time.monotonic()

    def lost(self) -> Loss | None:
        for name, heard_s in self._heard_s.items():
            age_s = time.monotonic() - heard_s
            if age_s > self._timeout_s:
                return Loss(name, f"the {name} node has been silent for {age_s:.1f} s")
        return None
