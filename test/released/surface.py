"""Reads the public interface from the running code. `python surface.py FOLDER` pins it for a new release."""

import contextlib
import dataclasses
import importlib
import inspect
import io
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Literal, get_args, get_origin
from unittest import mock

from pydantic import BaseModel

from arm_harness.cli.main import main
from arm_harness.settings.load import load_settings

PUBLIC = {
    "run": "run_episodes",
    "settings.load": "load_settings changed",
    "errors": "HarnessError BadInput Fault ArmFault StudentError TeacherError Stopped",
    "observation": "Observation ArmState CameraImage",
    "geometry": "Pose",
    "brief": "Brief Thing Goal",
    "student.contract": "Policy Action Keypoint",
    "teacher.contract": "Reviewer Answer Usage",
    "teacher.request": "Checkpoint Hint Entry Request",
    "teacher.replies": "Verdict Primitives ProgramReply Guard Node Graph WorkspaceOp",
    "teacher.builtin.reviewer": "BuiltinReviewer",
    "control.primitives": "MoveTo MoveBy RotateDown Grip Hold Look Program Finish",
    "control.chunk": "Chunk Receipt Setpoint Refusal",
    "harness.events": "Count Reading Started Proposal Decision Command Braked Shadow Reuse Recovery "
    "Intervention Result",
    "evidence.reader": "Recording",
    "rollouts.job": "Job",
    "rollouts.pool": "Pool",
}
COMMANDS = ["sim", "train", "report", "replay", "experience", "bench", "doctor", "evolve"]
COMMANDS += [f"experience {verb}" for verb in ("show", "export", "import", "reset")]
MAIN = "import sys; from arm_harness.cli.main import main; sys.exit(main())"


def python_name(dotted):
    module, _, name = dotted.rpartition(".")
    found = getattr(importlib.import_module(f"arm_harness.{module}"), name)
    if not inspect.isclass(found):
        return {"calls": {"": _parameters(found)}, "attributes": [], "bases": []}
    members = {
        name: getattr(found, name)
        for each in found.__mro__
        if each.__module__.startswith("arm_harness")
        for name in vars(each)
        if not name.startswith("_") or name in ("__init__", "__call__", "__enter__", "__exit__")
    }
    fields = [each.name for each in dataclasses.fields(found)] if dataclasses.is_dataclass(found) else []
    return {
        "calls": {name: _parameters(each) for name, each in members.items() if _is_method(each)},
        "attributes": sorted({*fields, *members}),
        "bases": [each.__name__ for each in found.__mro__[1:]],
    }


def _is_method(member):
    return inspect.isfunction(member) or inspect.ismethod(member)


def _parameters(function):
    return [
        {"name": each.name, "kind": each.kind.name, "required": each.default is each.empty}
        for each in inspect.signature(function).parameters.values()
    ]


def flags(command):
    with contextlib.redirect_stdout(io.StringIO()) as text, mock.patch.dict(os.environ, COLUMNS="200"):
        assert main([*command.split(), "--help"]) == 0
    plain = re.sub(r"\x1b\[[0-9;]*m", "", text.getvalue())
    rows = re.findall(r"^\W[ *]{1,5}(--\S+(?: +-\S+)*)", plain, flags=re.MULTILINE)
    return sorted({flag for row in rows for flag in re.findall(r"--?[\w-]+", row)})


def settings(section=None, prefix=""):
    """Each key with its default, and its choices where the schema lists them."""
    section = load_settings() if section is None else section
    defaults, found = section.model_dump(mode="json"), {}
    for name, value in section:
        kind = type(section).model_fields[name].annotation
        if isinstance(value, BaseModel):
            found |= settings(value, f"{prefix}{name}.")
        else:
            choices = list(get_args(kind)) if get_origin(kind) is Literal else []
            found[prefix + name] = {"default": defaults[name], "choices": choices}
    return found


def type_hashes():
    prefixes = [sys.prefix, *os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)]
    folders = [Path(prefix, "share", "arm_harness_ros") for prefix in prefixes]
    folder = next(each for each in folders if (each / "msg").is_dir())
    return {
        each["type_name"]: each["hash_string"]
        for path in folder.glob("*/*.json")
        for each in json.loads(path.read_text())["type_hashes"]
        if each["type_name"].startswith("arm_harness_ros/")
    }


def live_graph(is_complete, patience_s):
    """The nodes, topics, services and actions that another ROS program sees while `sim` runs."""
    import rclpy

    domain = 215 + os.getpid() % 17
    isolated = {"ARM_HARNESS_DOMAIN_ID": str(domain), "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, isolated):
        context = rclpy.Context()
        context.init(args=[], domain_id=domain)
        probe = rclpy.create_node("_probe", context=context, start_parameter_services=False)
        command = [sys.executable, "-c", MAIN, "sim", "--task", "lift", "--episodes", "50"]
        run = subprocess.Popen(command, cwd=folder)
        try:
            seen, deadline = set(), time.monotonic() + patience_s
            while not is_complete(seen) and time.monotonic() < deadline and run.poll() is None:
                time.sleep(0.5)
                seen |= _graph_names(probe)
            return seen
        finally:
            run.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                run.wait(20)
            run.kill()
            probe.destroy_node()
            context.shutdown()


def _graph_names(probe):
    from rclpy.action import get_action_names_and_types

    kinds = {
        "topic": probe.get_topic_names_and_types(),
        "service": probe.get_service_names_and_types(),
        "action": get_action_names_and_types(probe),
    }
    return {f"node {name}" for name in probe.get_node_names() if not name.startswith("_")} | {
        f"{kind} {name} {type_name}"
        for kind, names in kinds.items()
        for name, types in names
        for type_name in types
        if "/_" not in name and not type_name.startswith(("rcl_interfaces", "type_description"))
    }


if __name__ == "__main__":
    names = [f"{module}.{name}" for module, listed in PUBLIC.items() for name in listed.split()]
    snapshots = {
        "python": {name: python_name(name) for name in names},
        "flags": {command: flags(command) for command in COMMANDS},
        "settings": settings(),
        "type_hashes": type_hashes(),
        "graph": dict(each.split(" ", 1)[::-1] for each in live_graph(lambda seen: False, patience_s=25)),
    }
    for title, snapshot in snapshots.items():
        lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(snapshot.items())]
        Path(sys.argv[1], f"{title}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
