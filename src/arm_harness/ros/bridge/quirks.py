"""The ways in which real drivers differ or fail, for the bridge to act out.

Each is a ROS parameter of the bridge under `driver.`, which can be set while it runs.
"""

from collections.abc import Callable
from typing import Any, Literal

from controller_manager_msgs.msg import ControllerManagerActivity, NamedLifecycleState
from lifecycle_msgs.msg import State
from pydantic import Field, ValidationError
from rcl_interfaces.msg import SetParametersResult

from arm_harness.errors import unknown_name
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
    arm: str = ""
    """Which of several arms is inactive, has that gripper or refuses to cancel. By default all."""

    def of(self, *arms: str) -> "Quirks":
        """Those of a controller that moves these arms."""
        return self if self.arm in ("", *arms) else Quirks()


def offer_quirks(node: HarnessNode, take: Callable[[Quirks], None]) -> None:
    """Declares the parameters, and calls `take` after each change."""
    manager = _Manager(node)

    def changed(parameters: list[Any]) -> Quirks:
        present = {name: each.value for name, each in node.get_parameters_by_prefix("driver").items()}
        ours = [each for each in parameters if each.name.startswith(PREFIX)]
        return Quirks(**present | {each.name.removeprefix(PREFIX): each.value for each in ours})

    def check(parameters: list[Any]) -> Any:
        try:
            arm = changed(parameters).arm
        except ValidationError as error:
            return SetParametersResult(successful=False, reason=error.errors()[0]["msg"])
        if arm and arm not in node.robot.by_arm:
            return SetParametersResult(successful=False, reason=unknown_name("arm", arm, node.robot.by_arm))
        return SetParametersResult(successful=True)

    def apply(parameters: list[Any]) -> None:
        quirks = changed(parameters)
        take(quirks)
        manager.publish(quirks)

    node.declare_parameters("driver", list(Quirks()))
    node.add_on_set_parameters_callback(check)
    node.add_post_set_parameters_callback(apply)
    manager.publish(Quirks())


class _Manager:
    """Says which controllers are active, where ros2_control's controller manager would."""

    def __init__(self, node: HarnessNode) -> None:
        self._managed: dict[str, dict[str, list[tuple[str, str]]]] = {}
        """For each manager's topic and each of its controllers, the arms and parts that it moves."""
        for arm, part, action in node.robot.actions():
            name, topic = controller_of(node.resolve_topic_name(action))
            self._managed.setdefault(topic, {}).setdefault(name, []).append((arm, part))
        self._topics = {
            topic: node.publisher(ControllerManagerActivity, topic, LATCHED) for topic in self._managed
        }

    def publish(self, quirks: Quirks) -> None:
        off = State(id=State.PRIMARY_STATE_INACTIVE, label="inactive")
        on = State(id=State.PRIMARY_STATE_ACTIVE, label="active")
        for topic, names in self._managed.items():
            states = []
            for name, parts in names.items():
                is_off = any(quirks.of(arm).inactive == part for arm, part in parts)
                states.append(NamedLifecycleState(name=name, state=off if is_off else on))
            self._topics[topic].publish(ControllerManagerActivity(controllers=states))
