import re

import numpy as np
import pytest
from made_up_arms import ODD_URDF, joint, link, odd_arm, profile

from arm_harness.control.planner import Planner
from arm_harness.errors import BadInput
from arm_harness.geometry import Pose
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import load_robot
from arm_harness.robot.solids import link_solids
from arm_harness.settings.task import load_task
from arm_harness.util.resources import shipped_names
from arm_harness.worlds.sim.simulation import Simulation

CUBE_OBJ = "".join(f"v {x} {y} {z}\n" for x in (-20, 20) for y in (-20, 20) for z in (0, 100)) + (
    "f 1 2 4 3\nf 5 7 8 6\nf 1 5 6 2\nf 3 4 8 7\n"
)
BASE_ROD = '<cylinder radius="0.02" length="0.1"/>'


def home_pose(robot):
    return Kinematics(robot).tool_pose(np.array(robot.home_rad))


def added(*elements):
    return ODD_URDF.replace("</robot>", "".join(elements) + "</robot>")


@pytest.mark.parametrize("name", ["panda", "fr3", "ur5e"])
def test_every_large_arm_starts_with_the_tool_where_the_students_expect_it(name):
    pose = home_pose(load_robot(name))
    np.testing.assert_allclose(pose.position_m, (0.4725, 0, 0.2312), atol=2e-4)
    np.testing.assert_allclose(pose.rotation, Pose.down(pose.position_m).rotation, atol=1e-3)


def test_the_ur5e_follows_its_published_dh_parameters():
    table = [(0.1625, 0, 1), (0, -0.425, 0), (0, -0.3922, 0), (0.1333, 0, 1), (0.0997, 0, -1), (0.0996, 0, 0)]
    kinematics = Kinematics(load_robot("ur5e"))
    for joints in np.random.default_rng(0).uniform(-3, 3, (20, 6)):
        flange = np.diag([-1.0, -1, 1, 1])  # the maker's base frame faces away from base_link
        for angle, (d, a, quarter_turns) in zip(joints, table, strict=True):
            c, s, ca, sa = np.cos(angle), np.sin(angle), 1 - abs(quarter_turns), quarter_turns
            rows = [[c, -s * ca, s * sa, a * c], [s, c * ca, -c * sa, a * s], [0, sa, ca, d], [0, 0, 0, 1]]
            flange = flange @ rows
        pose = kinematics.tool_pose(joints)
        np.testing.assert_allclose(pose.position_m, (flange @ (0, 0, 0.1034, 1))[:3], atol=1e-9)
        np.testing.assert_allclose(pose.rotation, flange[:3, :3], atol=1e-9)


@pytest.mark.parametrize("name", [*shipped_names("robots"), "odd"])
def test_mujoco_and_pinocchio_agree_on_the_tool_and_the_gripper_reaches_its_widths(name, tmp_path):
    robot = odd_arm(tmp_path) if name == "odd" else load_robot(name)
    simulation = Simulation(load_task("lift"), robot)
    assert simulation.read().widths_m[0] == pytest.approx(0.08)
    simulation.grip(0, 0.03)
    reading = simulation.run_until(simulation.now() + 20)[-1]
    assert reading.widths_m[0] == pytest.approx(0.03, abs=1e-3)
    np.testing.assert_allclose(reading.joints_rad, robot.home_rad, atol=2e-3)
    for arm, own in zip(robot.by_arm.values(), robot.columns(), strict=True):
        tool = Kinematics(arm).tool_pose(reading.joints_rad[own])
        np.testing.assert_allclose(simulation.data.body(arm.tool_frame).xpos, tool.position_m, atol=1e-4)


def test_a_gripper_that_closes_as_its_joint_grows(tmp_path):
    gripper = odd_arm(tmp_path).gripper
    assert (gripper.width_of(0.0), gripper.width_of(0.8)) == pytest.approx((0.08, 0.0))
    assert gripper.joint_of(0.02) == pytest.approx(0.6)


def test_a_profile_extends_another_and_prefixes_its_names(tmp_path):
    robot = profile(tmp_path, extends="ur5e", prefix="left_", ros={"namespace": "cell"})
    assert (robot.joints[0], robot.gripper.joint) == ("left_shoulder_pan_joint", "left_finger_joint1")
    assert (robot.ros.namespace, robot.ros.arm_controller) == ("cell", "scaled_joint_trajectory_controller")
    assert robot.description.joints["left_finger_joint2"].mimic.leader == "left_finger_joint1"
    np.testing.assert_array_equal(home_pose(robot).position_m, home_pose(load_robot("ur5e")).position_m)


def test_a_tool_frame_is_mounted_where_the_urdf_has_none(tmp_path):
    mount = {"link": "tool0", "xyz_m": [0, 0, 0.2034]}
    robot = profile(
        tmp_path, extends="ur5e", tool_frame="pinch", tool_mount=mount, gripper={"joint": "knuckle"}
    )
    assert home_pose(robot).position_m[2] == pytest.approx(0.1312, abs=2e-4)
    with pytest.raises(BadInput, match="must hold the gripper: unknown joint 'knuckle'"):
        Simulation(load_task("lift"), robot)


def test_a_held_joint_stands_at_its_value(tmp_path):
    held = odd_arm(
        tmp_path, joints=["elbow", "waist", "shoulder"], home_rad=[1.5, 0, 0.4], held={"slide": 0.05}
    )
    np.testing.assert_allclose(
        home_pose(held).position_m, home_pose(odd_arm(tmp_path)).position_m, atol=1e-12
    )


def test_xacro_takes_arguments_and_finds_an_unbuilt_package_and_its_meshes(tmp_path):
    package = tmp_path / "répo checkout"
    package.mkdir()
    (package / "package.xml").write_text("<package><name>odd_description</name></package>")
    (package / "base.obj").write_text(CUBE_OBJ)
    xacro = '<robot name="odd" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    (package / "sizes.xacro").write_text(f'{xacro}<xacro:property name="mm" value="0.001"/></robot>')
    text = ODD_URDF.replace(
        '<robot name="odd">', xacro + '<xacro:include filename="$(find odd_description)/sizes.xacro"/>'
    )
    text = text.replace(
        BASE_ROD, '<mesh filename="package://odd_description/base.obj" scale="${mm} ${mm} ${mm}"/>', 1
    )
    text = re.sub(r'name="(\w+)" type', r'name="$(arg side)\1" type', text).replace(
        ' joint="', ' joint="$(arg side)'
    )
    text = re.sub(r'(link name=|link=)"', r'\1"$(arg side)', text)
    robot = odd_arm(package, text, urdf="odd.urdf.xacro", xacro_args={"side": "l_"}, prefix="l_")
    assert robot.joints[0] == "l_elbow"
    np.testing.assert_allclose(home_pose(robot).position_m, home_pose(odd_arm(tmp_path)).position_m)
    assert Simulation(load_task("lift"), robot).model.nmesh == 1
    with pytest.raises(BadInput, match=r"argument side; set it under xacro_args"):
        odd_arm(package, text, urdf="odd.urdf.xacro")


@pytest.mark.parametrize(
    "saved",
    [
        ODD_URDF.replace("\n", "\r\n").encode("utf-8-sig"),
        ('<?xml version="1.0" encoding="utf-16"?>' + ODD_URDF).encode("utf-16"),
        ('\n  <?xml version="1.0"?><!-- Société -->' + ODD_URDF).encode("cp1252"),
        ODD_URDF.replace('"1 2 0.7"', '" 1\t2\n 7e-1 "').replace('"0 0 0.15"', '"+0 -0 .15"').encode(),
        added(
            '<gazebo/><transmission name="t"><joint name="elbow"/></transmission><material name="m"/>'
        ).encode(),
    ],
    ids=["bom-crlf", "utf-16", "cp1252-blank-start", "loose-numbers", "foreign-tags"],
)
def test_a_urdf_as_people_save_it_works_like_a_clean_one(tmp_path, saved):
    clean = home_pose(odd_arm(tmp_path))
    np.testing.assert_allclose(
        home_pose(odd_arm(tmp_path, saved, urdf="b.urdf")).position_m, clean.position_m
    )


def test_a_flat_mesh_beside_the_urdf_gets_a_hull(tmp_path):
    (tmp_path / "sheet.obj").write_text("v 0 0 0\nv 0.1 0 0\nv 0 0.1 0\nf 1 2 3\n")
    robot = odd_arm(tmp_path, ODD_URDF.replace(BASE_ROD, '<mesh filename="sheet.obj"/>'))
    (sheet,) = link_solids(robot.description, "base")
    np.testing.assert_allclose(np.ptp(sheet.corners_m, axis=0), (0.1, 0.1, 0), atol=2e-4)


def test_an_edited_urdf_is_read_again(tmp_path):
    before = home_pose(odd_arm(tmp_path)).position_m
    after = home_pose(odd_arm(tmp_path, ODD_URDF.replace('"0 0 0.15"', '"0 0 0.250"'))).position_m
    np.testing.assert_allclose(after - before, (0, 0, 0.1), atol=1e-12)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tool_frame": "tpi"}, "line 4: tool_frame: unknown link 'tpi'; did you mean 'tip'"),
        ({"joints": ["elbo", "waist", "slide", "shoulder"]}, "did you mean 'elbow'"),
        ({"joints": ["wrist", "waist", "slide", "shoulder"]}, "'wrist' mimics 'elbow'"),
        ({"joints": ["tcp", "waist", "slide", "shoulder"]}, "'tcp' is fixed"),
        ({"joints": ["waist", "waist", "slide", "shoulder"]}, "'waist' is named twice"),
        ({"joints": ["elbow", "waist", "shoulder"], "home_rad": [1, 0, 0]}, "'slide' is between .* held"),
        ({"tool_frame": "sleeve"}, "'elbow' is not between 'base' and 'sleeve'"),
        ({"base_frame": "turret"}, "'waist' is not between"),
        ({"home_rad": [86, 0, 0, 23]}, "elbow is 86, outside its limits -3 to 3"),
        ({"home_rad": [1]}, "1 values for 4 joints"),
        ({"gripper": {"joint": "grip", "width_per_joint": -0.1}}, "spans widths of -0.08 to"),
        ({"gripper": {"joint": "grip", "width_per_joint": 0}}, "must not be zero"),
        ({"limits": {"may_touch": [["hand", "bse"]]}}, "did you mean 'base'"),
        ({"limits": {"workspace_low_m": [1, 0, 0]}}, "must be below workspace_high_m"),
        ({"extends": "arm.yaml"}, "in a loop"),
        ({"extends": "ur5"}, "did you mean 'ur5e'"),
        ({"xacro_args": {"a": "b"}}, "is not a xacro file"),
        ({"text": ODD_URDF[:200]}, "not valid XML"),
        ({"text": "<mujoco/>"}, "its root is <mujoco>"),
        ({"text": added("<a>" * 5000, "</a>" * 5000)}, "limit of 32 levels"),
        ({"text": added(link("stray"))}, "one root link, and has world, stray"),
        ({"text": added(link("hand"))}, "two links are named 'hand'"),
        ({"text": added(joint("again", "fixed", "base", "hand"))}, "child of two joints"),
        (
            {
                "text": added(
                    link("a"), link("b"), joint("x", "fixed", "a", "b"), joint("y", "fixed", "b", "a")
                )
            },
            "loop",
        ),
        ({"text": ODD_URDF.replace('"0 0 0.15"', '"0 0 0,15"')}, "of 'shoulder' must be 3 finite numbers"),
        ({"text": ODD_URDF.replace('"0 0 0.15"', '"0 0 nan"')}, "must be 3 finite numbers"),
        ({"text": ODD_URDF.replace('"0 0 2"', '"0 0 0"')}, "the axis is zero"),
        ({"text": ODD_URDF.replace("continuous", "continous")}, "did you mean 'continuous'"),
        ({"text": ODD_URDF.replace('mimic joint="elbow"', 'mimic joint="wrist"')}, "mimics itself"),
        ({"text": ODD_URDF.replace('<limit velocity="2" effort="50"/>', "")}, "set limits.joint_speed_rad_s"),
        ({"text": ODD_URDF.replace(BASE_ROD, '<mesh filename="gone.stl"/>')}, "no file .*gone.stl"),
        ({"text": ODD_URDF.replace(BASE_ROD, '<mesh filename="arm.yaml"/>')}, "cannot read the mesh"),
        (
            {"text": ODD_URDF.replace(BASE_ROD, '<mesh filename="package://absent/a.stl"/>')},
            "package 'absent'",
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_wrong_profile_or_urdf_gets_one_line_with_the_cause(tmp_path, capfd, changes, message):
    with pytest.raises(BadInput, match=message) as refused:
        robot = odd_arm(tmp_path, **changes)
        Planner(robot)
    assert "\n" not in str(refused.value)
    assert capfd.readouterr() == ("", "")
