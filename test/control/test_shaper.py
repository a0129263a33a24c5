"""What becomes of a student's action before anybody judges it."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from arm_harness.control.generator import MotionGenerator
from arm_harness.control.grips import GripSchedule
from arm_harness.control.planner import JointPlan, Planner
from arm_harness.control.shaper import Shaper
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import load_robot
from arm_harness.settings.student import MendSettings
from arm_harness.student.contract import Action
from one_arm import setpoint

ROBOT = load_robot("panda")
KINEMATICS = Kinematics(ROBOT)
PLANNER = Planner(ROBOT)
HOME = np.array(ROBOT.home_rad)
START = setpoint(KINEMATICS.tool_pose(HOME), joints_rad=HOME)
SEEN = SimpleNamespace(id=1, tick=0)


def shape(offsets, space="joint", widths_m=None, **bounds):
    action = Action(offsets, np.full(len(offsets), 0.08) if widths_m is None else widths_m, space=space)
    shaped = Shaper(ROBOT, MendSettings(**bounds)).shape(action, START, SEEN, chunk_id=1)
    return MotionGenerator(ROBOT).from_action(action, START), shaped


def plan(chunk):
    return PLANNER.plan(chunk, np.array([HOME, HOME]), [START.arm.tool])


def distance_from_path_m(chunk, proposed):
    corners = np.vstack((START.arm.tool.position_m, proposed.positions_m))
    fine = np.linspace(corners[:-1], corners[1:], 60).reshape(-1, 3)
    return np.linalg.norm(chunk.positions_m[:, None] - fine, axis=2).min(axis=1).max()


def sideways(step_m, steps=10):
    return np.outer(np.arange(1, steps + 1), [0, step_m, 0, 0, 0, 0])


@pytest.mark.parametrize("steps", [4, 10, 50, 200])
def test_joint_noise_is_smoothed_until_the_gate_passes_it(steps):
    rng = np.random.default_rng(steps)
    for _ in range(min(400 // steps, 30)):
        clean = np.linspace(0, rng.normal(0, 0.002, 7) * min(steps, 30), steps + 1)[1:]
        proposed, shaped = shape(clean + rng.normal(0, math.radians(0.3), clean.shape))
        assert isinstance(plan(shaped.chunk), JointPlan)
        assert distance_from_path_m(shaped.chunk, proposed) <= 0.02
        assert shaped.mended == (not isinstance(plan(proposed), JointPlan))


@pytest.mark.parametrize("space", ["tool", "joint"])
def test_a_chunk_that_passes_is_not_changed_by_a_bit(space):
    rng, passed = np.random.default_rng(0), 0
    for _ in range(40):
        proposed, shaped = shape(rng.normal(0, 0.0015, (10, 6 if space == "tool" else 7)), space)
        if isinstance(plan(proposed), JointPlan):
            passed += 1
            for field in ("positions_m", "quats", "widths_m", "joints_rad"):
                assert getattr(shaped.chunk.path, field).tobytes() == getattr(proposed.path, field).tobytes()
    assert passed > 10


def test_a_chunk_that_is_too_fast_keeps_its_path_and_grips_no_earlier_along_it():
    proposed, shaped = shape(sideways(0.02), "tool", widths_m=np.repeat([0.08, 0.0], 5))
    chunk = shaped.chunk
    assert "tool speed" in plan(proposed).quantity and isinstance(plan(chunk), JointPlan)
    assert 16 <= chunk.steps <= 18
    np.testing.assert_allclose(chunk.path.end.position_m, proposed.path.end.position_m, atol=1e-6)
    assert chunk.positions_m[chunk.widths_m == 0, 1].min() >= proposed.positions_m[5, 1] - 1e-6


def test_a_target_two_degrees_away_becomes_a_turn_of_two_degrees():
    proposed, shaped = shape(np.tile(np.eye(7)[0] * math.radians(2), (10, 1)))
    assert not isinstance(plan(proposed), JointPlan) and isinstance(plan(shaped.chunk), JointPlan)
    assert math.degrees(shaped.chunk.path.joints_rad[-1, 0]) == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize(
    ("offsets", "bounds"),
    [
        (sideways(0.04), {}),
        (sideways(0.02), {"slowdown": 1.2}),
        (sideways(0.02), {"distance_m": 0}),
        (sideways(0.1) * (np.arange(10) % 2)[:, None], {}),
        (sideways(1e300), {}),
    ],
    ids=["far too fast", "no time allowed", "mending off", "a wide zigzag", "absurd"],
)
def test_what_cannot_be_mended_reaches_the_gate_as_it_was(offsets, bounds):
    proposed, shaped = shape(offsets, "tool", **bounds)
    assert not shaped.mended and plan(shaped.chunk) == plan(proposed)


def test_mending_does_not_excuse_a_path_through_the_table():
    _, shaped = shape(np.outer(np.arange(1, 16), [0, 0, -0.016, 0, 0, 0]), "tool")
    assert plan(shaped.chunk).quantity == "height above the table (m)"


def gripper_goals(widths_m, steps):
    shaper, goals = Shaper(ROBOT, MendSettings()), []
    grips = GripSchedule(goals.append)
    grips.begin(0.08)
    for part in np.reshape(widths_m, (-1, steps)):
        start = setpoint(START.arm.tool, grips.width_m, HOME)
        chunk = shaper.shape(Action(np.zeros((steps, 6)), part), start, SEEN, chunk_id=1).chunk
        shaper.ran(chunk)
        grips.add(chunk.widths_m, first_tick=0)
        grips.send_due(steps)
    return goals


@pytest.mark.parametrize("steps", [1, 2, 5, 10, 60])
@pytest.mark.parametrize("flicker", [[0.08, 0.0], [0.0, 0.08], [0.08, 0.08, 0.0, 0.0]])
def test_a_flickering_gripper_sends_few_goals_and_still_closes(flicker, steps):
    goals = gripper_goals([*np.resize(flicker, 40), *np.zeros(20)], steps)
    assert len(goals) <= 3 and goals[-1] == 0


def test_a_jittery_ramp_closes_and_a_deliberate_regrasp_is_kept():
    ramp = np.linspace(0.07, 0.01, 40) + np.resize([0.004, -0.004], 40)
    goals = gripper_goals(ramp, steps=10)
    assert goals[-1] < 0.02 and np.diff(goals).max() < 0
    assert gripper_goals(np.repeat([0.0, 0.08, 0.0, 0.08], 10), steps=10) == [0.0, 0.08, 0.0, 0.08]
