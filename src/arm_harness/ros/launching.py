"""The launch files' common body: the graph's nodes as launch_ros actions."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, EmitEvent, LogInfo, OpaqueFunction
from launch.events import Shutdown
from launch.events.process import ShutdownProcess
from launch_ros.actions import Node

from arm_harness.errors import BadInput, Fault
from arm_harness.robot.profile import load_robot
from arm_harness.ros import graph
from arm_harness.ros.nodes.report import STARTER_VARIABLE
from arm_harness.ros.rviz_layout import layout_file
from arm_harness.settings.load import load_settings
from arm_harness.settings.review import MODE_FORMS

SETTINGS = {
    "task": "A shipped task or your own file.",
    "robot": "A shipped robot profile or your own file.",
    "episodes": "How many episodes to run.",
    "seed": "The first episode's seed.",
    "review": f"One of {', '.join(MODE_FORMS)}.",
    "max_loss": "The points of success to give up, against reviewing everything.",
    "budget": "The most that the whole run may spend on calls, in US dollars.",
    "resume": "true goes on with the latest run in `out`.",
    "view": "true shows the run live in a browser.",
    "store": "The folder of the experience store.",
    "out": "The folder that gets each episode's evidence.",
}
SETTING_OF = {"use_sim_time": "hardware.use_sim_time"}
"""Arguments that go by ROS's usual name."""
EXIT_TIMEOUT_S = "5"


def describe(fixed: Mapping[str, Any], extra: Mapping[str, str]) -> Any:
    """`fixed` holds settings that the launch file decides, and `extra` more that it takes as arguments."""
    settings = SETTINGS | dict(extra)
    texts = settings | {
        "config": "A settings file. The other arguments win over it.",
        "nodes": "On hardware, the nodes for this host, with commas.",
    }
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value="", description=text)
                for name, text in texts.items()
            ),
            _switch("autostart", "true", "Run the episodes and exit, or wait for RunEpisode goals."),
            _switch("rviz", "false", "Also open rviz2 with the shipped layout."),
            _switch("shutdown", "true", "End the whole launch with the run, or only the harness's nodes."),
            OpaqueFunction(function=_start, args=[fixed, list(settings)]),
        ]
    )


def describe_viewer() -> Any:
    def start(context: Any) -> list[Any]:
        given = context.launch_configurations
        return [_rviz(given["robot"], os.environ, recorded=given["recorded"] == "true")]

    return LaunchDescription(
        [
            DeclareLaunchArgument("robot", default_value="panda", description=SETTINGS["robot"]),
            _switch("recorded", "false", "Show a recording that is played back, and not a live graph."),
            OpaqueFunction(function=start),
        ]
    )


def _switch(name: str, default: str, text: str) -> Any:
    return DeclareLaunchArgument(name, default_value=default, choices=["true", "false"], description=text)


def _start(context: Any, fixed: Mapping[str, Any], names: list[str]) -> list[Any]:
    given = context.launch_configurations
    flags = {SETTING_OF.get(name, name): given[name] or None for name in names}
    config = Path(given["config"]).expanduser() if given["config"] else None
    settings = load_settings(config, flags | {"transport": "ros", **fixed})
    environment = graph.environment(settings) | {STARTER_VARIABLE: str(os.getpid())}
    run = _Run(ends_launch=given["shutdown"] == "true")
    for spec in graph.nodes_for_host(settings, given["nodes"], autostart=given["autostart"] == "true"):
        run.add(spec, environment)
    viewers = [_rviz(settings.robot, environment)] if given["rviz"] == "true" else []
    domain = LogInfo(msg=f"the nodes are in ROS_DOMAIN_ID={environment.get('ROS_DOMAIN_ID', '0')}")
    return [domain, *run.nodes, *viewers]


class _Run:
    """The harness's nodes, which end together."""

    def __init__(self, ends_launch: bool) -> None:
        self.nodes: list[Any] = []
        self._ends_launch, self._is_over = ends_launch, False

    def add(self, spec: graph.NodeSpec, environment: Mapping[str, str]) -> None:
        node = Node(
            executable=sys.executable,
            exec_name=spec.name,
            arguments=spec.arguments,
            ros_arguments=list(spec.ros_arguments),
            env=environment,
            output="screen",
            sigterm_timeout=EXIT_TIMEOUT_S,
            sigkill_timeout=EXIT_TIMEOUT_S,
            on_exit=lambda event, context: self._ended(spec.name, event.returncode, context),
        )
        self.nodes.append(node)

    def _ended(self, name: str, status: int, context: Any) -> Any:
        if context.is_shutdown or self._is_over:
            return None
        self._is_over = True
        finished = name == "arbiter" and status == 0
        reason = "the episodes are over" if finished else f"the {name} node ended with status {status}"
        if not self._ends_launch:
            ending = ShutdownProcess(process_matcher=lambda action: action in self.nodes)
            return [LogInfo(msg=f"{reason}, so the harness's nodes end"), EmitEvent(event=ending)]
        if finished:
            return EmitEvent(event=Shutdown(reason=reason))
        # An exception is the only way to make `ros2 launch` exit with a status other than 0.
        raise Fault(f"{reason}, so the run has ended")


def _rviz(robot: str, environment: Mapping[str, str], *, recorded: bool = False) -> Any:
    """Closing its window ends nothing else."""
    # Looked for now: launch would find it missing only after starting the nodes, and leave them running.
    program = shutil.which("rviz2")
    if not program:
        raise BadInput("the layout needs rviz2: apt install ros-jazzy-rviz2")
    layout = layout_file(load_robot(robot), recorded=recorded)
    return Node(executable=program, arguments=["-d", str(layout)], env=dict(environment))
