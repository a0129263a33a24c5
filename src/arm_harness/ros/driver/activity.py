"""Whether the driver's controllers are active. An inactive one still serves its action.

ros2_control's manager latches each controller's state on its `activity` topic. A driver that is not a
ros2_control controller, such as Franka's gripper node, is listed nowhere and is taken to be active.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from controller_manager_msgs.msg import ControllerManagerActivity
from lifecycle_msgs.msg import State

from arm_harness.ros.nodes.base import LATCHED, HarnessNode


def controller_of(action: str) -> tuple[str, str]:
    """The name of the controller that serves this fully named action, and its manager's topic."""
    namespace, _, name = action.rpartition("/")[0].rpartition("/")
    return name, f"{namespace}/controller_manager/activity"


class Activity:
    def __init__(self, node: HarnessNode, actions: Sequence[str]) -> None:
        self._node = node
        self._controllers = {action: controller_of(node.resolve_topic_name(action)) for action in actions}
        self._topics = sorted({topic for _, topic in self._controllers.values()})
        self._states: dict[str, dict[str, Any]] = {}
        for topic in self._topics:
            node.subscribe(ControllerManagerActivity, topic, partial(self._hear, topic), LATCHED)

    def _hear(self, topic: str, message: Any) -> None:
        self._states[topic] = {each.name: each.state for each in message.controllers}

    def is_listed(self, action: str) -> bool:
        name, topic = self._controllers[action]
        return name in self._states.get(topic, ())

    def unheard(self) -> str:
        """A manager that is there but has not been heard yet, or an empty string."""
        for topic in self._topics:
            if topic not in self._states and self._node.count_publishers(topic):
                return f"nothing was heard on {topic}"
        return ""

    def inactive(self, *actions: str) -> str:
        """A line about the first of these actions, or of all, whose controller is not active."""
        for action in actions or self._controllers:
            name, topic = self._controllers[action]
            if self.is_listed(action) and self._states[topic][name].id != State.PRIMARY_STATE_ACTIVE:
                return f"the controller {name} is {self._states[topic][name].label}, not active"
        return ""
