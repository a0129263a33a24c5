import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from arm_harness.control.chunk import TICK_S
from arm_harness.control.generator import MotionGenerator, trapezoid
from arm_harness.control.primitives import Grip, Hold, MoveBy, MoveTo, RotateDown
from arm_harness.geometry import Pose, quat_yaws
from arm_harness.robot.profile import load_robot
from one_arm import setpoint

quick = settings(max_examples=60, derandomize=True, deadline=None)
vectors = st.tuples(*[st.floats(-3, 3)] * 3).map(np.array)
poses = st.builds(lambda at, turn: Pose(at, Rotation.from_rotvec(turn).as_quat()), vectors, vectors)
GENERATOR = MotionGenerator(load_robot("panda"))
START = setpoint(Pose.down((0.45, 0, 0.2), 0.3))


@quick
@given(poses, poses, vectors)
def test_pose_arithmetic_agrees_with_scipy(a, b, turn):
    first, second = Rotation.from_quat(a.quat), Rotation.from_quat(b.quat)
    assert np.allclose((a @ b).rotation, (first * second).as_matrix())
    assert np.allclose((a.inverse() @ a @ b).position_m, b.position_m)
    assert np.allclose(Pose.from_matrix(a.position_m, a.rotation).rotation, first.as_matrix())
    turned = Rotation.from_quat(a.turned(turn[None])[0])
    assert np.allclose(turned.as_matrix(), (Rotation.from_rotvec(turn) * first).as_matrix())


@quick
@given(st.floats(0.05, 100), st.floats(0.05, 1000))
def test_a_move_goes_from_rest_to_rest_within_its_bounds(speed, acceleration):
    speeds = np.diff([0, 0, *trapezoid(speed, acceleration), 1]) / TICK_S
    assert -1e-9 <= speeds.min() <= speeds.max() <= speed + 1e-9
    assert np.abs(np.diff(speeds)).max() / TICK_S <= acceleration + 1e-6


def test_motions_follow_one_another():
    motions = [MoveTo(0.5, 0.1, 0.1, -0.2, 9.0), Grip(0.0), MoveBy(dz_m=0.05, dyaw_rad=0.5), Hold(3)]
    path = GENERATOR.from_motions(motions, START, START.arms)
    assert np.allclose(path.positions_m[-1], (0.5, 0.1, 0.15))
    assert (quat_yaws(path.quats)[-1], path.widths_m[-1]) == pytest.approx((0.3, 0.0))
    assert np.linalg.norm(np.diff(path.positions_m, axis=0), axis=1).max() / TICK_S <= 0.25


def test_an_offset_counts_from_the_measured_pose_but_the_path_continues_from_the_command():
    path = GENERATOR.from_motions([MoveBy(dx_m=0.05)], START, setpoint(Pose.down((0.44, 0, 0.2))).arms)
    assert (path.positions_m[0, 0], path.positions_m[-1, 0]) == pytest.approx((0.45, 0.49), abs=0.002)


def test_rotate_down_removes_the_tilt():
    tilted = Pose(START.arm.tool.position_m, START.arm.tool.turned(np.array([[0.4, 0, 0]]))[0])
    path = GENERATOR.from_motions([RotateDown(0.1)], setpoint(tilted), setpoint(tilted).arms)
    assert np.allclose(Pose(np.zeros(3), path.quats[-1]).rotation, Pose.down(np.zeros(3), 0.1).rotation)


@pytest.mark.parametrize("x_m", [math.nan, math.inf, 1e300, 5.0])
def test_an_impossible_goal_is_one_waypoint_for_the_gate_to_refuse(x_m):
    path = GENERATOR.from_motions([MoveTo(x_m, 0, 0.2), MoveTo(0.5, 0, 0.2)], START, START.arms)
    assert path.steps == 1
    assert not path.positions_m[0, 0] < 1
