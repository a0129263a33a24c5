"""The SO-101: its kinematics, the rotation that it gives up, its drivers' names, and a lift."""

import numpy as np
import pytest

from arm_harness.errors import BadInput
from arm_harness.geometry import Pose
from arm_harness.robot.kinematics import TOLERANCE_M, Kinematics
from arm_harness.robot.profile import load_robot
from arm_harness.run import run_episodes
from arm_harness.settings.load import load_settings
from arm_harness.settings.task import load_task
from arm_harness.worlds.sim.layout import within_reach

ROBOT = load_robot("so101")


def test_at_zero_the_fixed_jaws_tip_is_where_the_published_model_has_it():
    gripper = ROBOT.description.root_from("gripper_link", dict.fromkeys(ROBOT.joints, 0.0))
    tip_m = gripper.position_m + gripper.rotation @ (-0.0079, -0.000218, -0.098127)
    np.testing.assert_allclose(tip_m, (0.3914, 0.0, 0.2265), atol=1e-4)


def test_all_over_its_working_area_it_keeps_position_and_points_down_and_gives_up_its_heading():
    kinematics, home = Kinematics(ROBOT), np.array(ROBOT.home_rad)
    area, rng = ROBOT.simulated.working_area, np.random.default_rng(0)
    start = kinematics.tool_pose(home)
    given_up_rad = []
    for _ in range(20):
        end_m = [rng.uniform(*area.x_m), rng.uniform(*area.y_m), rng.uniform(0.02, 0.17)]
        quats = np.tile(Pose.down(end_m, rng.uniform(-0.5, 0.5)).quat, (8, 1))
        solution = kinematics.solve(home, np.linspace(start.position_m, end_m, 8), quats)
        joints = solution.joints_rad[-1]
        assert solution.residuals_m.max() < TOLERANCE_M
        assert kinematics.tool_pose(joints).rotation[2, 2] < -np.cos(0.02)
        assert ((kinematics.lower_rad < joints) & (joints < kinematics.upper_rad)).all()
        given_up_rad.append(solution.residuals_rad[-1])
    assert 0.4 < max(given_up_rad) < ROBOT.limits.ik_residual_rad


@pytest.mark.parametrize(
    ("profile", "first_joint", "gripper_joint", "namespace", "controller"),
    [
        ("so101_physical_ai", "shoulder_pan", "gripper", "follower", "arm_trajectory_controller"),
        ("so101_so_arm100", "shoulder_pan_joint", "gripper_joint", "", "joint_trajectory_controller"),
    ],
)
def test_each_drivers_profile_is_the_same_arm_under_that_drivers_names(
    profile, first_joint, gripper_joint, namespace, controller
):
    robot, home = load_robot(profile), np.array(ROBOT.home_rad)
    assert (robot.joints[0], robot.gripper.joint) == (first_joint, gripper_joint)
    assert (robot.ros.namespace, robot.ros.arm_controller) == (namespace, controller)
    assert gripper_joint in robot.description.joints
    tools_m = [Kinematics(each).tool_pose(home).position_m for each in (robot, ROBOT)]
    np.testing.assert_allclose(*tools_m)


def test_only_the_default_area_gives_way_to_the_robots_own():
    task = load_task("lift")
    assert within_reach(task, ROBOT).layout.x_m == ROBOT.simulated.working_area.x_m
    assert within_reach(task, load_robot("panda")) == task
    own = task.model_copy(update={"layout": task.layout.model_copy(update={"x_m": (0.2, 0.3)})})
    assert within_reach(own, ROBOT) == own


@pytest.mark.parametrize(("task", "thing"), [("weave", "tin"), ("sort", "red_bin"), ("hidden", "pad")])
def test_a_task_beyond_its_reach_is_refused_by_name(task, thing):
    with pytest.raises(BadInput, match=f"{task} puts {thing} outside the workspace of so101"):
        within_reach(load_task(task), ROBOT)


def test_it_lifts_the_cup_with_the_default_settings(tmp_path):
    flags = {"robot": "so101", "task": "lift", "seed": 100, "episodes": 4, "store": str(tmp_path)}
    results = run_episodes(load_settings(flags=flags | {"evidence.enabled": False}))
    assert sum(result.success for result in results) >= 3
