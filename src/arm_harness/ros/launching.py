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
from launch_ros.actions import Node

from arm_harness.core.errors import BadInput, Fault
from arm_harness.robot.profile import load_robot
from arm_harness.ros import graph
from arm_harness.ros.hosts import nodes_for_host
from arm_harness.ros.report import STARTER_VARIABLE
from arm_harness.ros.rviz_layout import layout_file
from arm_harness.settings.load import load_settings

SETTINGS = {
    "task": "A shipped task or your own file.",
    "robot": "A shipped robot profile or your own file.",
    "episodes": "How many episodes to run.",
    "seed": "The first episode's seed.",
    "review": "learned, always, never, gates:K, interval:K or random:P.",
    "store": "The folder of the experience store.",
    "out": "The folder that gets each episode's evidence.",
}
EXIT_TIMEOUT_S = "2"


def describe(fixed: Mapping[str, Any], extra: Mapping[str, str]) -> Any:
    """`fixed` holds settings that the launch file decides, and `extra` more that it takes as arguments."""
    settings = SETTINGS | dict(extra)
    texts = settings | {"config": "A settings file. The other arguments win over it."}
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value="", description=text)
                for name, text in texts.items()
            ),
            _switch("autostart", "true", "Run the episodes and exit, or wait for RunEpisode goals."),
            _switch("rviz", "false", "Also open rviz2 with the shipped layout."),
            DeclareLaunchArgument(
                "nodes", default_value="", description="On hardware, the nodes for this host, with commas."
            ),
            OpaqueFunction(function=_start, args=[fixed, list(settings)]),
        ]
    )


def _switch(name: str, default: str, text: str) -> Any:
    return DeclareLaunchArgument(name, default_value=default, choices=["true", "false"], description=text)


def _start(context: Any, fixed: Mapping[str, Any], names: list[str]) -> list[Any]:
    given = context.launch_configurations
    flags = {name: given[name] or None for name in names} | {"transport": "ros", **fixed}
    settings = load_settings(Path(given["config"]).expanduser() if given["config"] else None, flags)
    environment = graph.environment(settings) | {STARTER_VARIABLE: str(os.getpid())}
    nodes = [
        Node(
            executable=sys.executable,
            exec_name=spec.name,
            arguments=spec.arguments,
            ros_arguments=list(spec.ros_arguments),
            env=environment,
            output="screen",
            sigterm_timeout=EXIT_TIMEOUT_S,
            sigkill_timeout=EXIT_TIMEOUT_S,
            on_exit=lambda event, context, name=spec.name: _ended(name, event, context),
        )
        for spec in nodes_for_host(settings, given["nodes"], autostart=given["autostart"] == "true")
    ]
    if given["rviz"] == "true":
        nodes.append(_rviz(settings.robot, environment))
    return [LogInfo(msg=f"the nodes are in ROS_DOMAIN_ID={environment.get('ROS_DOMAIN_ID', '0')}"), *nodes]


def _rviz(robot: str, environment: Mapping[str, str]) -> Any:
    """Closing its window ends nothing else."""
    # Looked for now: launch would find it missing only after starting the nodes, and leave them running.
    if not (program := shutil.which("rviz2")):
        raise BadInput("rviz:=true needs rviz2: apt install ros-jazzy-rviz2")
    return Node(executable=program, arguments=["-d", str(layout_file(load_robot(robot)))], env=environment)


def _ended(name: str, event: Any, context: Any) -> Any:
    if context.is_shutdown:
        return None
    if name == "arbiter" and event.returncode == 0:
        return EmitEvent(event=Shutdown(reason="the episodes are over"))
    # An exception is the only way to make `ros2 launch` exit with a status other than 0.
    raise Fault(f"the {name} node ended with status {event.returncode}, so the run has ended")
