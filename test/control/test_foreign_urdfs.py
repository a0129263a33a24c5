"""URDFs that others wrote. They are too large for the default install: `pip install example-robot-data`."""

from importlib import metadata
from pathlib import Path

import numpy as np
import pinocchio as pin
import pytest
from made_up_arms import joint_chunk, profile, tool_chunk

from arm_harness.control.planner import JointPlan, Planner
from arm_harness.errors import BadInput
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.packages import find_package
from arm_harness.robot.profile import load_robot
from arm_harness.settings.task import load_task
from arm_harness.worlds.sim.simulation import Simulation

pytestmark = pytest.mark.slow

ANYWHERE = {"workspace_low_m": [-2, -2, -0.05], "workspace_high_m": [2, 2, 2]}
UR_JOINTS = list(load_robot("ur5e").joints)
ABSENT = {"joint": "a_gripper_described_elsewhere"}


def arm(urdf, base, tool, joints, home, gripper=ABSENT, **more):
    keys = {"urdf": urdf, "base_frame": base, "tool_frame": tool, "joints": joints, "home_rad": home}
    return keys | {"name": "foreign", "gripper": gripper, "limits": ANYWHERE} | more


def numbered(pattern, count):
    return [pattern.format(i + 1) for i in range(count)]


ARMS = {
    "panda": {"extends": "panda", "urdf": "panda_description/urdf/panda.urdf"},
    "ur5": arm(
        "ur_description/urdf/ur5_robot.urdf", "base_link", "tool0", UR_JOINTS, [0, -1.6, 1.9, -1.9, -1.6, 0],
    ),
    "xarm7": arm(
        "xarm_description/urdf/xarm7.urdf", "link_base", "link_eef", numbered("joint{}", 7),
        [0, 0, 0, 1, 0, 1, 0],
    ),
    "kinova": arm(
        "kinova_description/robots/kinova.urdf", "link_base", "end_effector", numbered("joint_{}", 6),
        [3.13, 2.9, 1.3, -2.1, 1.4, 0], prefix="j2s6s200_",
    ),
    "so101": arm(
        "so_arm_description/urdf/so101.urdf", "base_link", "gripper_frame_link",
        ["wrist_roll", "wrist_flex", "elbow_flex", "shoulder_lift", "shoulder_pan"], [0, 0.6, 0, 0, 0],
        {"joint": "gripper", "width_per_joint": 0.08, "closed_joint": -0.17},
    ),
    "z1": arm(
        "z1_description/urdf/z1.urdf", "link00", "gripperStator", numbered("joint{}", 6),
        [0, 1.5, -1.2, 0.5, 0, 0],
        {"joint": "jointGripper", "width_per_joint": -0.09},
    ),
    "baxter": arm(
        "baxter_description/urdf/baxter.urdf", "torso", "left_gripper",
        [f"left_{name}" for name in ("s0", "s1", "e0", "e1", "w0", "w1", "w2")], [0, -0.9, 0, 1.3, 0, 1.1, 0],
        {"joint": "l_gripper_l_finger_joint", "open_width_m": 0.04},
        limits=ANYWHERE | {"may_touch": [["left_wrist", "left_upper_forearm_visual"]]},
    ),
    "tiago": arm(
        "tiago_description/robots/tiago.urdf", "base_footprint", "arm_tool_link", numbered("arm_{}_joint", 7),
        [1.2, 0, -1.0, 1.2, 0.3, 0.5, 0], held={"torso_lift_joint": 0.2},
    ),
}  # fmt: skip


@pytest.fixture(params=ARMS)
def robot(request, tmp_path):
    try:
        folder = metadata.distribution("example-robot-data").locate_file(
            "cmeel.prefix/share/example-robot-data"
        )
    except metadata.PackageNotFoundError:
        pytest.skip("example-robot-data is not installed")
    keys = ARMS[request.param]
    return profile(tmp_path, **keys | {"urdf": str(folder / "robots" / keys["urdf"])})


def test_the_tool_is_where_pinocchios_own_reading_of_the_file_puts_it(robot):
    model, kinematics = pin.buildModelFromUrdf(str(robot.urdf)), Kinematics(robot)
    data = model.createData()
    for joints in np.random.default_rng(0).uniform(-3, 3, (10, len(robot.joints))):
        motion = np.zeros(model.nv)
        for name, value in (*zip(robot.joints, joints, strict=True), *robot.held):
            motion[model.joints[model.getJointId(name)].idx_v] = value
        pin.framesForwardKinematics(model, data, pin.integrate(model, pin.neutral(model), motion))
        base, tool = (
            data.oMf[model.getFrameId(link, pin.BODY)] for link in (robot.base_frame, robot.tool_frame)
        )
        pose = kinematics.tool_pose(joints)
        np.testing.assert_allclose(pose.position_m, base.actInv(tool).translation, atol=1e-7)
        np.testing.assert_allclose(pose.rotation, base.actInv(tool).rotation, atol=1e-7)


def test_chunks_of_both_kinds_pass_the_gate_with_the_files_own_meshes(robot):
    kinematics, home = Kinematics(robot), np.array(robot.home_rad)
    planner, start, steps = Planner(robot), kinematics.tool_pose(home), np.arange(1, 11)[:, None]
    lowering = tool_chunk(start.position_m - steps * (0, 0, 0.002), start.quat)
    for chunk in (lowering, joint_chunk(kinematics, home + steps * 0.002)):
        plan = planner.plan(chunk, np.array([home, home]), [start])
        assert isinstance(plan, JointPlan), plan
        np.testing.assert_allclose(
            kinematics.tool_positions(plan.joints_rad[:10]), chunk.positions_m, atol=1e-3
        )


def test_an_arm_with_a_gripper_stands_and_grips_in_mujoco(robot):
    if robot.gripper.joint not in robot.description.joints:
        with pytest.raises(BadInput, match="must hold the gripper"):
            Simulation(load_task("lift"), robot)
        return
    simulation = Simulation(load_task("lift"), robot)
    simulation.grip(0, 0.02)
    reading = simulation.run_until(simulation.now() + 30)[-1]
    assert reading.widths_m[0] == pytest.approx(0.02, abs=2e-3)
    np.testing.assert_allclose(reading.joints_rad, robot.home_rad, atol=0.01)
    tool = Kinematics(robot).tool_pose(reading.joints_rad)
    np.testing.assert_allclose(simulation.data.body(robot.tool_frame).xpos, tool.position_m, atol=1e-4)


def test_our_ur5e_matches_the_makers_xacro(tmp_path):
    try:
        xacro = find_package("ur_description", Path()) / "urdf/ur.urdf.xacro"
    except BadInput:
        pytest.skip("ur_description is neither sourced nor on ROS_PACKAGE_PATH")
    arguments = {"name": "ur", "ur_type": "ur5e", "tf_prefix": "cell_"}
    mount = {"link": "tool0", "xyz_m": [0, 0, 0.1034]}
    robot = profile(
        tmp_path, extends="ur5e", urdf=str(xacro), xacro_args=arguments, prefix="cell_", tool_mount=mount
    )
    theirs, ours = Kinematics(robot), Kinematics(load_robot("ur5e"))
    Planner(robot)
    for limit in ("lower_rad", "upper_rad", "speed_rad_s"):
        np.testing.assert_allclose(getattr(ours, limit), getattr(theirs, limit), atol=1e-5)
    for joints in np.random.default_rng(0).uniform(-3, 3, (20, 6)):
        np.testing.assert_allclose(
            ours.tool_pose(joints).position_m, theirs.tool_pose(joints).position_m, atol=1e-7
        )
        np.testing.assert_allclose(
            ours.tool_pose(joints).rotation, theirs.tool_pose(joints).rotation, atol=1e-7
        )
