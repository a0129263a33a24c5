"""The lines that keep simulator state out of decisions, and tasks out of the arbiter."""

import ast
import re
from collections import Counter
from pathlib import Path

import numpy as np

import arm_harness
from arm_harness.run.local import local_parts
from arm_harness.run.runner import Runner
from arm_harness.run.setup import Setup
from arm_harness.settings.load import load_settings
from arm_harness.settings.task import load_task
from arm_harness.util.resources import shipped_names

SOURCE = Path(arm_harness.__file__).parent


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def importers(module):
    found = (
        path
        for path in SOURCE.rglob("*.py")
        if any(f"{name}.".startswith(f"{module}.") for name in imports(path))
    )
    return {path.relative_to(SOURCE).parts[0] for path in found}


def test_only_ros_imports_rclpy_and_only_sim_imports_mujoco():
    assert importers("rclpy") == {"ros"}
    assert importers("mujoco") == {"worlds", "guests"}  # a guest runs in its own Python, with its own MuJoCo


def test_nothing_that_decides_imports_the_simulator():
    users = importers("arm_harness.worlds.sim")
    assert "run" in users
    assert not users & {"arbiter", "harness", "teacher", "student", "control"}


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text()) for path in SOURCE.rglob("*.py"))
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_the_arbiter_names_no_object_colour_or_stage():
    words = {"red", "green", "blue", "approach", "grasp", "retreat", "cube", "cup", "peg", "socket"}
    words |= {each.name for name in shipped_names("tasks") for each in load_task(name).objects}
    for path in [*(SOURCE / "harness").glob("*.py"), *(SOURCE / "arbiter").glob("*.py")]:
        assert not words & set(re.findall(r"\w+", path.read_text().lower())), path.name


def test_falsified_simulator_state_changes_the_verdict_and_no_decision(tmp_path):
    flags = {"task": "lift", "review": "always", "store": str(tmp_path), "evidence.enabled": False}
    setup = Setup.load(load_settings(flags=flags))
    with local_parts(setup) as parts:
        honest = Runner(setup, parts).run(100)
        truth = parts.world.truth
        truth._placement = lambda thing: arm_harness.brief.Placement(np.zeros(3), 0.0)
        fooled = Runner(setup, parts).run(100)
    assert (honest.success, fooled.success) == (True, False)
    assert fooled.trajectory_sha256 == honest.trajectory_sha256
