"""The ways in which real drivers differ or fail, for the bridge to act out.

Each is a ROS parameter of the bridge under `driver.`, which can be set while it runs.
"""

from collections.abc import Callable
from typing import Any, Literal

from controller_manager_msgs.msg import ControllerManagerActivity, NamedLifecycleState
from lifecycle_msgs.msg import State
from pydantic import Field, ValidationError
from rcl_interfaces.msg import SetParametersResult

from arm_harness.ros.driver.activity import controller_of
from arm_harness.ros.nodes.base import LATCHED, HarnessNode
from arm_harness.settings.files import Section

PREFIX = "driver."


class Quirks(Section):
    inactive: Literal["", "arm", "gripper"] = ""
    """Which controller is configured but not active."""
    gripper: Literal["stock", "franka", "dead"] = "stock"
    """Franka's aborts a grasp without `stalled`. A dead one accepts goals, and never moves or answers."""
    refuses_cancel: bool = False
    clock_offset_s: float = Field(0.0, ge=-1e6, le=1e6)
    """How far the driver's clock is ahead of this host's. Only on the wall clock."""


def offer_quirks(node: HarnessNode, take: Callable[[Quirks], None]) -> None:
    """Declares the parameters, and calls `take` after each change."""
    manager = _Manager(node)

    def changed(parameters: list[Any]) -> Quirks:
        present = {name: each.value for name, each in node.get_parameters_by_prefix("driver").items()}
        ours = [each for each in parameters if each.name.startswith(PREFIX)]
        return Quirks(**present | {each.name.removeprefix(PREFIX): each.value for each in ours})

    def check(parameters: list[Any]) -> Any:
        try:
            changed(parameters)
        except ValidationError as error:
            return SetParametersResult(successful=False, reason=error.errors()[0]["msg"])
        return SetParametersResult(successful=True)

    def apply(parameters: list[Any]) -> None:
        quirks = changed(parameters)
        take(quirks)
        manager.publish(quirks.inactive)

    node.declare_parameters("driver", list(Quirks()))
    node.add_on_set_parameters_callback(check)
    node.add_post_set_parameters_callback(apply)
    manager.publish(inactive="")


class _Manager:
    """Says which controllers are active, where ros2_control's controller manager would."""

    def __init__(self, node: HarnessNode) -> None:
        wiring = node.robot.ros
        actions = {"arm": wiring.trajectory_action, "gripper": wiring.gripper_action}
        self._managed: dict[str, dict[str, str]] = {}
        for part, action in actions.items():
            name, topic = controller_of(node.resolve_topic_name(action))
            self._managed.setdefault(topic, {})[part] = name
        self._topics = {
            topic: node.publisher(ControllerManagerActivity, topic, LATCHED) for topic in self._managed
        }

    def publish(self, inactive: str) -> None:
        off = State(id=State.PRIMARY_STATE_INACTIVE, label="inactive")
        on = State(id=State.PRIMARY_STATE_ACTIVE, label="active")
        for topic, names in self._managed.items():
            states = [
                NamedLifecycleState(name=name, state=off if part == inactive else on)
                for part, name in names.items()
            ]
            self._topics[topic].publish(ControllerManagerActivity(controllers=states))
