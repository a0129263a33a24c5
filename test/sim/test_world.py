"""Layouts, cameras, contact and the success checks."""

import math
import subprocess
import sys
from contextlib import closing
from itertools import combinations

import numpy as np
import pytest

from arm_harness.control.generator import MotionGenerator
from arm_harness.control.primitives import Grip, Hold, MoveBy, MoveTo
from arm_harness.errors import ArmFault, BadInput
from arm_harness.robot.profile import load_robot
from arm_harness.settings.task import load_task
from arm_harness.teacher.builtin.perception import Perception
from arm_harness.worlds.sim.arm import LocalArm
from arm_harness.worlds.sim.gl import mujoco
from arm_harness.worlds.sim.layout import draw_layout
from arm_harness.worlds.sim.mounts import reported_mounts, true_mounts
from arm_harness.worlds.sim.simulation import Simulation

ROBOT = load_robot("panda")
TASKS = ["lift", "stack", "sort", "insert"]


def move(arm, *motions):
    start = arm.brake().commanded
    path = MotionGenerator(ROBOT).from_motions(motions, start, start.arms)
    for first in range(0, path.steps, 100):
        assert arm.execute(path[first : first + 100]).refusal is None
    return arm.brake()


def put(simulation, name, position_m, quat=(1, 0, 0, 0)):
    simulation.data.joint(simulation.model.body(name).jntadr[0]).qpos = (*position_m, *quat)
    mujoco.mj_forward(simulation.model, simulation.data)


@pytest.mark.parametrize("name", TASKS)
def test_layouts_span_the_benchmarks_area_with_no_overlap(name):
    task = load_task(name)
    layouts = [draw_layout(task, seed) for seed in range(150)]
    first = np.array(
        [[*each[task.goals[0].object].position_m, each["distractor"].yaw_rad] for each in layouts]
    )
    assert (np.ptp(first, axis=0)[[0, 1, 3]] > (0.235, 0.33, math.radians(57))).all()
    for layout in layouts:
        for a, b in combinations(task.objects, 2):
            apart_m = math.dist(layout[a.name].position_m[:2], layout[b.name].position_m[:2])
            assert apart_m > (a.size_m[0] + b.size_m[0]) / 2


def test_objects_that_cannot_fit_are_refused():
    task = load_task("stack")
    with pytest.raises(BadInput, match="do not fit"):
        draw_layout(task.model_copy(update={"layout": task.layout.model_copy(update={"gap_m": 1.0})}), 0)


def test_reported_calibration_is_off_by_two_millimetres_and_a_fifth_of_a_degree():
    mounts = true_mounts(ROBOT)
    for true, reported in zip(mounts, reported_mounts(mounts, load_task("stack").layout, 7), strict=True):
        error = true.pose.inverse() @ reported.pose
        assert np.linalg.norm(error.position_m) == pytest.approx(0.002)
        assert math.degrees(2 * math.acos(abs(error.quat[3]))) == pytest.approx(0.2)


@pytest.mark.parametrize("name", TASKS)
def test_the_teacher_finds_each_object_from_the_pictures_alone(name):
    task = load_task(name)
    with closing(Simulation(task, ROBOT)) as simulation:
        arm = LocalArm(ROBOT, simulation)
        for seed in range(100, 104):
            simulation.reset(seed)
            arm.begin()
            seen = Perception(ROBOT.brief(task), arm.observe())
            for goal in task.goals:
                true = simulation.truth.placements()[goal.object]
                assert math.dist(seen(goal.object).position_m, true.position_m) < 0.01


def test_a_tower_seen_by_one_distant_camera_is_still_a_tower():
    task = load_task("stack")
    with closing(Simulation(task, ROBOT)) as simulation:
        arm = LocalArm(ROBOT, simulation)
        arm.begin()
        red_m = simulation.truth.placements()["red_cube"].position_m
        put(simulation, "green_cube", red_m + np.array([0, 0, 0.04]))
        whole = arm.observe()
        front_only = type(whole)(0, 0, 0, whole.arm, (whole.image("front"),))
    green_m = Perception(ROBOT.brief(task), front_only)("green_cube").position_m
    assert green_m[2] == pytest.approx(0.06, abs=0.005)


def test_friction_alone_holds_a_grasp_and_opening_drops_it():
    simulation = Simulation(load_task("lift"), ROBOT)
    arm = LocalArm(ROBOT, simulation)
    arm.begin()
    x, y, _ = simulation.truth.placements()["cup"].position_m
    move(arm, MoveTo(x, y, 0.15), MoveTo(x, y, 0.06), Grip(0.0), MoveBy(dz_m=0.1))
    height_m = simulation.truth.placements()["cup"].position_m[2]
    assert move(arm, Hold(100)).tracking_error_m < 0.001
    assert simulation.truth.placements()["cup"].position_m[2] == pytest.approx(height_m, abs=0.001)
    assert simulation.outcome().success
    move(arm, Grip(0.08))
    assert not simulation.outcome().success
    assert set(simulation.model.eq_type) == {int(mujoco.mjtEq.mjEQ_JOINT)}


@pytest.mark.parametrize(
    ("order", "aside_m", "success"),
    [(("green", "blue"), 0.005, True), (("blue", "green"), 0.0, False), (("green", "blue"), 0.018, False)],
    ids=["standing", "wrong order", "falls after release"],
)
def test_a_tower_must_be_in_order_and_stay_standing(order, aside_m, success):
    simulation = Simulation(load_task("stack"), ROBOT)
    put(simulation, "red_cube", (0.5, -0.3, 0.02))
    for level, colour in enumerate(order, start=1):
        put(simulation, f"{colour}_cube", (0.5 + aside_m * level, -0.3, 0.02 + 0.04 * level))
    assert simulation.outcome().success is success


@pytest.mark.parametrize(
    ("name", "thing", "place", "quat", "event"),
    [
        ("lift", "cup", (0.5, 0.3, 0.031), (0.7071, 0.7071, 0, 0), "cup toppled"),
        ("stack", "blue_cube", (0.9, 0.0, 0.02), (1, 0, 0, 0), "blue_cube fell off the table"),
        ("sort", "red_cube", "blue_bin", (1, 0, 0, 0), "red_cube fell into blue_bin"),
        ("insert", "peg", (0.5, 0.3, 0.016), (0.7071, 0.7071, 0, 0), "peg toppled"),
    ],
)
def test_what_cannot_be_undone_is_named(name, thing, place, quat, event):
    simulation = Simulation(load_task(name), ROBOT)
    put(
        simulation,
        thing,
        simulation.truth.placements()[place].position_m if isinstance(place, str) else place,
        quat,
    )
    outcome = simulation.outcome()
    assert (outcome.success, outcome.irreversible) == (False, (event,))


@pytest.mark.parametrize(("aside_m", "seated"), [(0.001, True), (0.004, False)])
def test_the_peg_fits_only_within_its_clearance(aside_m, seated):
    simulation = Simulation(load_task("insert"), ROBOT)
    x, y, _ = simulation.truth.placements()["socket"].position_m
    put(simulation, "peg", (x + aside_m, y, 0.0651))
    simulation.run_until(simulation.now() + 2)
    assert simulation.outcome().success is seated


def test_without_opengl_one_line_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "egl")
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", str(tmp_path / "none.json"))
    command = [sys.executable, "-m", "arm_harness", "sim", "--transport", "local"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "apt-get install" in done.stderr


@pytest.mark.parametrize("state", ["qpos", "qvel", "qfrc_applied"])
def test_unstable_physics_is_a_fault_and_leaves_no_log_file(state, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulation = Simulation(load_task("lift"), ROBOT)
    getattr(simulation.data, state)[-1] = math.nan
    with pytest.warns(UserWarning, match="unstable"), pytest.raises(ArmFault, match="unstable"):
        simulation.run_until(simulation.now() + 1)
    assert not list(tmp_path.iterdir())
    simulation.reset(0)
    assert len(simulation.run_until(simulation.now() + 2)) == 2
