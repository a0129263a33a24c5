"""Publishes a node's health on /diagnostics, which is also how the others know that it is alive."""

import os
import threading

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from rclpy.publisher import Publisher

from arm_harness.ros.nodes.report import starter_is_gone

HEARTBEAT_S = 0.5
EXIT_GRACE_S = 3.0


def status_name(namespace: str, node: str) -> str:
    return f"arm_harness: {namespace.rstrip('/')}/{node}"


class Heartbeat:
    """On its own thread, so that a node that is busy, as with a slow policy, still counts as alive."""

    def __init__(self, node: Node, publisher: Publisher, *, robot: str, ending: threading.Event) -> None:
        self.problems: dict[str, str] = {}
        self.values: dict[str, str] = {}
        self._node, self._publisher = node, publisher
        self._robot, self._ending = robot, ending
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
            name=status_name(self._node.get_namespace(), self._node.get_name()),
            message="; ".join(dict.fromkeys(problems)) or "ok",
            hardware_id=self._robot,
            values=[KeyValue(key=key, value=value) for key, value in self.values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
