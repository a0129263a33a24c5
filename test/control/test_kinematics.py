import numpy as np
import pytest
from made_up_arms import odd_arm

from arm_harness.geometry import Pose
from arm_harness.robot.kinematics import TOLERANCE_M, TOLERANCE_RAD, Kinematics
from arm_harness.robot.profile import load_robot


@pytest.fixture(params=["panda", "ur5e", "odd"])
def robot(request, tmp_path):
    return odd_arm(tmp_path) if request.param == "odd" else load_robot(request.param)


def test_forward_kinematics_is_the_product_of_the_urdfs_joints(robot):
    kinematics, description = Kinematics(robot), robot.description
    for joints in np.random.default_rng(0).uniform(-7, 7, (20, len(robot.joints))):
        values = dict(zip(robot.joints, joints, strict=True))
        base, tool = (description.root_from(link, values) for link in (robot.base_frame, robot.tool_frame))
        wanted, found = base.inverse() @ tool, kinematics.tool_pose(joints)
        np.testing.assert_allclose(found.position_m, wanted.position_m, atol=1e-9)
        np.testing.assert_allclose(found.rotation, wanted.rotation, atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_a_reachable_path_is_solved_within_tolerance_and_without_jumps(robot, seed):
    kinematics, home = Kinematics(robot), np.array(robot.home_rad)
    steps = np.random.default_rng(seed).uniform(-0.02, 0.02, len(home))
    poses = [kinematics.tool_pose(home + i * steps) for i in range(1, 21)]
    positions_m = np.array([pose.position_m for pose in poses])
    solution = kinematics.solve(home, positions_m, np.array([pose.quat for pose in poses]))
    missed_m = np.linalg.norm(kinematics.tool_positions(solution.joints_rad) - positions_m, axis=1)
    np.testing.assert_allclose(solution.residuals_m, missed_m, atol=1e-12)
    assert missed_m.max() < TOLERANCE_M
    assert solution.residuals_rad.max() < TOLERANCE_RAD
    np.testing.assert_allclose(
        kinematics.tool_pose(solution.joints_rad[-1]).rotation, poses[-1].rotation, atol=2e-3
    )
    assert np.abs(np.diff(solution.joints_rad, axis=0)).max() < 0.05


def test_an_unreachable_target_reports_how_far_it_is_missed():
    robot = load_robot("panda")
    kinematics, target = Kinematics(robot), Pose.down([3.0, 0, 0.2])
    solution = kinematics.solve(np.array(robot.home_rad), target.position_m[None], target.quat[None])
    reached_m = kinematics.tool_positions(solution.joints_rad)[0]
    assert solution.residuals_m[0] == pytest.approx(np.linalg.norm(reached_m - target.position_m))
    assert solution.residuals_m[0] > 1


def test_an_arm_short_of_joints_gives_up_orientation_and_keeps_position(tmp_path):
    robot = odd_arm(tmp_path)
    kinematics, home = Kinematics(robot), np.array(robot.home_rad)
    start = kinematics.tool_pose(home)
    positions_m = start.position_m + np.arange(1, 21)[:, None] * (0, 0.01, 0)
    solution = kinematics.solve(home, positions_m, np.tile(start.quat, (20, 1)))
    assert solution.residuals_m.max() < TOLERANCE_M
    assert solution.residuals_rad[-1] > 0.2


def test_spare_joints_do_not_wander_over_many_laps():
    robot = load_robot("panda")
    kinematics, home = Kinematics(robot), np.array(robot.home_rad)
    start, angles = kinematics.tool_pose(home), np.linspace(0, 30 * np.pi, 1500)
    laps_m = start.position_m + 0.12 * np.column_stack([np.cos(angles) - 1, np.sin(angles), 0 * angles])
    joints = kinematics.solve(home, laps_m, np.tile(start.quat, (len(angles), 1))).joints_rad
    assert np.abs(joints[-1] - home).max() < 0.1
