"""The shipped task: its geometry, its scoring, its teacher, and both transports."""

import json
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from arm_harness.control.primitives import Grip, MoveBy, MoveTo
from arm_harness.evolve.student.demonstrator import Demonstrator
from arm_harness.run.setup import Setup
from arm_harness.settings.load import load_settings
from arm_harness.worlds.sim.arm import LocalArm
from arm_harness.worlds.sim.simulation import Simulation
from programs.driven_runs import play

SETUP = Setup.load(load_settings(flags={"task": "handover"}))
ALONG_Y = np.pi / 2


def test_the_demonstrator_hands_the_baton_over():
    with closing(Demonstrator(SETUP.task, SETUP.robot, 10)) as demonstrator:
        assert all(demonstrator.run(seed, clean=True).success for seed in (100, 101))


def test_a_baton_that_is_passed_by_way_of_the_table_was_not_handed_over():
    simulation = Simulation(SETUP.task, SETUP.robot)
    simulation.reset(100)
    arm = LocalArm(SETUP.robot, simulation)
    start = arm.begin()
    for name, side, (x_m, y_m) in (
        ("left", 1, (0.45, 0.0)),
        ("right", -1, simulation.truth.placements()["pad"].position_m[:2]),
    ):
        at = simulation.truth.placements()["baton"]
        yaw_rad = ALONG_Y + at.yaw_rad
        end_m = at.position_m + side * 0.075 * np.array([np.cos(yaw_rad), np.sin(yaw_rad), 0])
        for motion in (
            MoveTo(*end_m[:2], 0.08, yaw_rad, arm=name),
            MoveTo(*end_m, arm=name),
            Grip(0.0, name),
            MoveBy(dz_m=0.05, arm=name),
            MoveTo(x_m, y_m + side * 0.075, 0.065, ALONG_Y, arm=name),
            MoveBy(dz_m=-0.048, arm=name),
            Grip(0.08, name),
            MoveBy(dz_m=0.06, arm=name),
        ):
            assert not arm.execute(SETUP.generator.from_motions([motion], start, start.arms)).refusal
            start = arm.brake().commanded
    assert simulation.outcome().detail == "baton was not handed from left to right"


def test_the_teacher_rescues_a_layout_that_the_student_fails(tmp_path):
    (alone,) = play(tmp_path, task="handover", seed=102, review="never")
    (reviewed,) = play(tmp_path, task="handover", seed=102, review="always")
    assert (alone.success, reviewed.success, reviewed.claimed) == (False, True, True)


def test_the_built_in_teacher_drives_both_arms_with_programs(tmp_path):
    (result,) = play(tmp_path, task="handover", drive="programs")
    assert result.success and result.claimed


@pytest.mark.parametrize("controllers", ["each", pytest.param("one", marks=pytest.mark.slow)])
def test_both_transports_give_the_same_bits(tmp_path, controllers):
    both = "{ros: {arm_controller: both}}"
    (tmp_path / "rig.yaml").write_text(f"extends: two_pandas\narms: {{left: {both}, right: {both}}}")
    command = [sys.executable, "-m", "arm_harness", "sim", "--task=handover", "--episodes=1", "--json"]
    command += ["--seed=102", "--set=evidence.enabled=false", *["--robot=rig.yaml"] * (controllers == "one")]
    results = []
    for transport in ("local", "ros"):
        printed = subprocess.check_output(
            [*command, "--transport", transport, "--store", transport], cwd=tmp_path
        )
        results.append(json.loads(printed) | {"wall_s": 0})
    assert results[0] == results[1] and results[0]["steps_by_source"]["correction"] > 0
