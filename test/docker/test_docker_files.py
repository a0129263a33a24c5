"""What can be checked of the image without an engine."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[2]
DOCKERFILE = (ROOT / "docker/Dockerfile").read_text()


def output(*command, **options):
    done = subprocess.run(
        command, cwd=ROOT, capture_output=True, text=True, check=False, timeout=60, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_everything_that_is_copied_or_tested_exists_and_is_not_ignored():
    ignored = (ROOT / "docker/Dockerfile.dockerignore").read_text().split()
    copied = [word for line in re.findall(r"^COPY (.*) \S+$", DOCKERFILE, re.M) for word in line.split()]
    tested = re.search(r'ARG TESTS="(.*)"', DOCKERFILE)[1].split()
    assert len(copied) > 5
    for path in (word for word in (*copied, *tested) if not word.startswith("--")):
        assert (ROOT / path).exists() and path.split("/")[0] not in ignored


def test_the_pins_keep_numpy_1_and_satisfy_the_project_without_ros_wheels():
    listed = output(sys.executable, "docker/requirements.py", "pyproject.toml").splitlines()
    needs = {need.name: need.specifier for need in map(Requirement, listed)}
    pins = dict(re.findall(r"^([\w-]+)==(.*)$", (ROOT / "docker/constraints.txt").read_text(), re.M))
    assert pins["numpy"].startswith("1.26.")
    assert all(version in needs[name] for name, version in pins.items())
    assert not any(name.startswith("ros-") for name in needs)


def test_the_real_cv_bridge_decodes_what_we_do_not():
    pytest.importorskip("cv_bridge", reason="cv_bridge comes with a ROS install, as in the image")
    from sensor_msgs.msg import Image

    from arm_harness.ros.wire.images import decode

    red = Image(height=1, width=1, encoding="bgr16", step=6, data=bytes([0, 0, 0, 0, 255, 255]))
    assert decode(red).tolist() == [[[255, 0, 0]]]


@pytest.mark.skipif(not shutil.which("hadolint"), reason="hadolint is not installed")
def test_hadolint_finds_nothing():
    assert output("hadolint", "docker/Dockerfile") == ""


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")
def test_compose_accepts_the_file_and_fills_in_the_variables():
    variables = {"PATH": os.environ["PATH"], "NODES": "student", "ROBOT": "fr3"}
    text = output("docker-compose", "-f", "docker/compose.yaml", "--profile", "*", "config", env=variables)
    command = yaml.safe_load(text)["services"]["hardware"]["command"]
    assert command[3:] == ["hardware.launch.py", "robot:=fr3", "task:=stack", "nodes:=student"]


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")
def test_a_bare_up_starts_nothing_on_the_hosts_network():
    started = yaml.safe_load(output("docker-compose", "-f", "docker/compose.yaml", "config"))["services"]
    assert {name: service.get("network_mode") for name, service in started.items()} == {"sim": None}
