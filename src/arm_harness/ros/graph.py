"""Which processes make up a run, and with which parameters. The launch files and the starter both read this.

Nothing here imports ROS.
"""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from arm_harness.errors import BadInput, unknown_name
from arm_harness.robot.profile import Robot, load_robot
from arm_harness.ros.nodes.claims import claim_domain
from arm_harness.settings.schema import Settings
from arm_harness.settings.task import load_task
from arm_harness.util.resources import shipped

NO_STATUS = "~/_no_status"
"""A topic with a silent publisher in lockstep. An action client is not ready until its status has one."""
_BEYOND_THIS_HOST = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY")
_UNLESS_SET = {
    "AMENT_PREFIX_PATH": sys.prefix,
    "OPENBLAS_NUM_THREADS": "1",
    "FASTRTPS_DEFAULT_PROFILES_FILE": str(shipped("config", "fastdds.xml")),
    # Otherwise glibc hands each image's buffer back to the kernel, and faults it in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
}


@dataclass(frozen=True)
class NodeSpec:
    name: str
    ros_arguments: tuple[str, ...]

    @property
    def arguments(self) -> list[str]:
        """For Python. -P keeps files in the user's folder from hiding the modules that a node imports."""
        return ["-P", "-m", f"arm_harness.ros.{self.name}"]

    @property
    def command(self) -> list[str]:
        return [sys.executable, *self.arguments, "--ros-args", *self.ros_arguments]


def node_names(settings: Settings) -> tuple[str, ...]:
    names = ["controller", "student", "teacher_gateway", "arbiter"]
    if not settings.hardware.enabled:
        names.insert(0, "mujoco_bridge")
    elif settings.lerobot.robot:
        names.insert(0, "lerobot_driver")
    # An episode in lockstep needs no frames, since it can be rendered again.
    if settings.evidence.enabled and settings.evidence.every_frame and settings.on_wall_clock:
        names.insert(0, "frame_recorder")
    return tuple(names)


def nodes(settings: Settings, autostart: bool = True) -> list[NodeSpec]:
    """With `autostart`, the arbiter runs the episodes and exits. Without, it waits for RunEpisode goals."""
    load_task(settings.task)  # a wrong one is refused now, and once, and not by each node
    if settings.hardware.use_sim_time and not settings.hardware.enabled:
        raise BadInput("hardware.use_sim_time is for a driver in another simulator: set hardware.enabled too")
    defaults = dict(parameters(Settings()))
    given = {name: value for name, value in parameters(settings) if value != defaults[name]}
    robot = load_robot(settings.robot)
    arguments = ["-r", f"__ns:=/{robot.ros.namespace.strip('/')}"]
    if not settings.on_wall_clock:
        arguments += _without_statuses(robot)
    given |= {"robot": settings.robot, "autostart": autostart}  # or a node would take the task's own robot
    if settings.hardware.use_sim_time:  # never passed as false, which would overrule a parent launch file
        given["use_sim_time"] = True
    for name, value in given.items():
        arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    return [NodeSpec(name, tuple(arguments)) for name in node_names(settings)]


def _without_statuses(robot: Robot) -> Iterator[str]:
    """rclpy's action client decodes every list of a server's recent goals, which we never read in lockstep.

    Goals come so quickly there that this takes a sixth of the time. Other clients still get the lists.
    """
    ours = ("student/propose", "teacher_gateway/review", "controller/execute_chunk")
    for client, actions in {"arbiter": ours, "controller": robot.controllers()}.items():
        for action in actions:
            yield from ("-r", f"{client}:{action}/_action/status:={NO_STATUS}")


def nodes_for_host(settings: Settings, names: str, autostart: bool = True) -> list[NodeSpec]:
    """`names` has commas between the nodes that this host runs. Empty means all."""
    wanted = names.replace(",", " ").split()
    if wanted and not settings.hardware.enabled:
        raise BadInput("nodes is for hardware: a simulated run is shut in on one host, away from real arms")
    for name in wanted:
        if name not in node_names(settings):
            raise BadInput(unknown_name("node", name, node_names(settings)))
    return [spec for spec in nodes(settings, autostart) if spec.name in wanted or not wanted]


def parameters(section: BaseModel, prefix: str = "") -> Iterator[tuple[str, bool | int | float | str]]:
    """Each setting as a ROS parameter. Lists, tables and None, which ROS cannot type, go as JSON text."""
    for name, value in section.model_dump(mode="json").items():
        inner = getattr(section, name)
        if isinstance(inner, BaseModel):
            yield from parameters(inner, f"{prefix}{name}.")
        else:
            yield prefix + name, value if isinstance(value, bool | int | float | str) else json.dumps(value)


def from_parameters(given: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `parameters`, as flags for `load_settings`."""
    return {name: value if _is_text(name) else _parsed(value) for name, value in given.items()}


def _is_text(dotted: str) -> bool:
    value: Any = Settings()
    for name in dotted.split("."):
        value = getattr(value, name, None)
    return isinstance(value, str)


def _parsed(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value


def environment(settings: Settings) -> dict[str, str]:
    """The nodes' environment. A simulated run is shut in, so that it can never find a real arm."""
    variables = _UNLESS_SET | dict(os.environ)
    if settings.hardware.enabled:
        return variables
    kept = {name: value for name, value in variables.items() if name not in _BEYOND_THIS_HOST}
    return kept | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": str(claim_domain())}
