"""The list of nodes, their parameters and their environment, and the launch files that read it."""

import json
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from arm_harness.errors import BadInput
from arm_harness.ros import graph
from arm_harness.ros.nodes import claims
from arm_harness.settings.load import load_settings
from arm_harness.settings.schema import Settings

LAUNCH = Path(__file__).resolve().parents[2] / "launch"
NO_LAUNCH = "launch_ros is not installed: it comes with a ROS 2 install, and has no wheel"


@pytest.fixture(autouse=True)
def own_domains(monkeypatch):
    monkeypatch.delenv(claims.DOMAIN_VARIABLE, raising=False)
    yield
    claims.release_domains()


def test_hardware_runs_the_same_nodes_without_the_bridge():
    simulated = [spec.name for spec in graph.nodes(Settings())]
    real = [spec.name for spec in graph.nodes(load_settings(flags={"hardware.enabled": True}))]
    assert len(simulated) == 5 and simulated == ["mujoco_bridge", *real]


def test_every_kind_of_setting_survives_as_a_ros_parameter():
    flags = {"teacher.guidance": "[1]", "store": "null", "teacher.cameras": ["wrist"], "teacher.max_calls": 3}
    settings = load_settings(flags=flags | {"gates.off": ["audit"], "disturb": 1e-5})
    parameters = json.loads(json.dumps(dict(graph.parameters(settings))))
    assert {type(value) for value in parameters.values()} == {bool, int, float, str}
    assert load_settings(flags=graph.from_parameters(parameters)) == settings


def test_simulated_runs_are_shut_in_apart_from_each_other_and_from_the_users_domain(monkeypatch):
    users = str(claims.claim_domain())
    claims.release_domains()
    for name, value in {
        "ROS_DOMAIN_ID": users,
        "ROS_STATIC_PEERS": "robot",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
    }.items():
        monkeypatch.setenv(name, value)
    first, second = graph.environment(Settings()), graph.environment(Settings())
    assert len({users, first["ROS_DOMAIN_ID"], second["ROS_DOMAIN_ID"]}) == 3
    assert first["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST" and "ROS_STATIC_PEERS" not in first
    assert graph.environment(load_settings(flags={"hardware.enabled": True}))["ROS_DOMAIN_ID"] == users


def test_a_second_run_in_a_chosen_domain_refuses_to_start(monkeypatch):
    chosen = str(claims.claim_domain())
    claims.release_domains()
    monkeypatch.setenv(claims.DOMAIN_VARIABLE, chosen)
    assert graph.environment(Settings())["ROS_DOMAIN_ID"] == chosen
    with pytest.raises(BadInput, match="another run is using"):
        graph.environment(Settings())


def test_simulated_time_reaches_every_node_and_only_when_asked_for():
    def arguments(**flags):
        return [spec.ros_arguments for spec in graph.nodes(load_settings(flags=flags))]

    asked = arguments(**{"hardware.enabled": True, "hardware.use_sim_time": True})
    assert all("use_sim_time:=true" in each for each in asked)
    assert "use_sim_time" not in str(arguments())


@pytest.mark.parametrize("text", ["233", "-1", "seven", "\u0663"])
def test_a_wrong_domain_is_bad_input(monkeypatch, text):
    monkeypatch.setenv(claims.DOMAIN_VARIABLE, text)
    with pytest.raises(BadInput, match="from 0 to 232"):
        claims.claim_domain()


@pytest.mark.parametrize("name", ["sim.launch.py", "hardware.launch.py"])
def test_a_launch_file_takes_the_documented_arguments(name):
    pytest.importorskip("launch_ros", reason=NO_LAUNCH)
    description = runpy.run_path(str(LAUNCH / name))["generate_launch_description"]()
    names = {argument.name for argument in description.get_launch_arguments()}
    assert names >= {"task", "robot", "episodes", "seed", "review", "config"}


def test_ros2_launch_runs_the_episodes_and_shuts_down(tmp_path):
    pytest.importorskip("launch_ros", reason=NO_LAUNCH)
    command = [
        shutil.which("ros2") or "ros2",
        "launch",
        "arm_harness_ros",
        "sim.launch.py",
        "task:=lift",
        "episodes:=2",
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=200, check=False)
    assert run.returncode == 0 and " of 2 solved" in run.stdout + run.stderr, run.stdout + run.stderr
