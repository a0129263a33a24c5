"""One tree serves pip and colcon."""

import ast
import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest

import arm_harness

ROOT = Path(__file__).resolve().parents[2]
MANIFEST = ElementTree.parse(ROOT / "package.xml")


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")[0]


def test_the_three_versions_agree():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["version"] == MANIFEST.findtext("version") == arm_harness.__version__


def test_the_manifest_declares_every_ros_package_that_is_imported():
    names = {name for path in (ROOT / "src").rglob("*.py") for name in imported(path)}
    marks = ("_msgs", "_srvs", "_interfaces", "rclpy", "launch", "launch_ros", "cv_bridge", "xacro")
    needed = {name for name in names if name.endswith(marks)}
    declared = {each.text for tag in ("depend", "exec_depend") for each in MANIFEST.findall(tag)}
    assert "rclpy" in needed and needed <= declared


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_pip_installs_from_a_git_url_and_the_command_runs_elsewhere(tmp_path):
    """Installs the last commit, and downloads its dependencies."""
    inherited = ("_ROS_WHEELS", "LD_LIBRARY_PATH", "AMENT_", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(inherited)}

    def run(*command):
        return subprocess.run(
            command, cwd=tmp_path, env=environment, check=True, stdout=subprocess.PIPE
        ).stdout

    run(sys.executable, "-m", "venv", "env")
    run("env/bin/pip", "install", f"git+{ROOT.as_uri()}")
    result = json.loads(run("env/bin/arm-harness", "sim", "--task", "lift", "--episodes", "1", "--json"))
    assert result["success"]
