"""The bridge offers what a ros2_control arm offers, and refuses what that refuses."""

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from arm_harness_ros.srv import Advance
from control_msgs.action import FollowJointTrajectory, GripperCommand
from control_msgs.msg import GripperCommand as Grip
from rcl_interfaces.srv import GetParameters
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from arm_harness.robot.kinematics import Kinematics
from arm_harness.ros.loop.cameras import Cameras
from arm_harness.ros.nodes.base import LATCHED
from arm_harness.ros.wire.convert import from_joint_state, nanoseconds, to_duration, to_time
from arm_harness.ros.wire.frames import Frames
from ros.live import Live

AWKWARD_TEXT = 'yes: "1e5" #\u00e9\n[x]'


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    profile = tmp_path_factory.mktemp("bridge") / "compressed.yaml"
    profile.write_text(
        "extends: panda\nros: {cameras: {side: {image: s/png, info: s/info, compressed: true}}}"
    )
    with Live(
        {"robot": str(profile), "teacher.guidance": AWKWARD_TEXT, "teacher.max_calls": 7}, ["mujoco_bridge"]
    ) as live:
        yield live


def trajectory(live, turn_rad=0.1, last_speed=0.0, times_s=(0.5, 1.0), names=None, stamp_ns=0):
    """Turns the first joint, with the joints in reverse order."""
    robot = live.node.robot
    points = [
        JointTrajectoryPoint(
            positions=[*robot.home_rad[:0:-1], turn_rad * time_s],
            velocities=[last_speed] * len(robot.joints),
            time_from_start=to_duration(int(time_s * 1e9)),
        )
        for time_s in times_s
    ]
    message = JointTrajectory(joint_names=names or robot.joints[::-1], points=points)
    message.header.stamp = to_time(stamp_ns)
    return message


def send(live, message):
    goal = live.client(FollowJointTrajectory, live.node.robot.ros.trajectory_action).send(trajectory=message)
    live.until(lambda: goal.answered)
    return goal


def advance(live, ticks):
    return from_joint_state(live.client(Advance, "simulator/advance").call(ticks=ticks).readings[-1], 7)


@pytest.mark.parametrize(
    "wrong",
    [
        {"last_speed": 5e-5},
        {"times_s": ()},
        {"times_s": (0.5, 0.5)},
        {"names": ["panda_joint1"]},
        {"names": list("abcdefg")},
        {"stamp_ns": 1, "times_s": (0.1,)},
    ],
    ids=str,
)
def test_a_goal_that_ros2_control_rejects_is_rejected(live, wrong):
    assert not send(live, trajectory(live, **wrong)).accepted


def test_a_new_goal_aborts_the_old_one_and_joints_match_by_name(live):
    old, new = send(live, trajectory(live, -0.3)), send(live, trajectory(live, 0.1))
    reading = advance(live, 30)
    live.until(lambda: old.ended and new.ended)
    assert (old.status, new.status) == (GoalStatus.STATUS_ABORTED, GoalStatus.STATUS_SUCCEEDED)
    assert list(reading.joints_rad) == pytest.approx([0.1, *live.node.robot.home_rad[1:]], abs=1e-3)


def test_a_cancelled_goal_holds_position_and_reports_no_error_code(live):
    goal = send(live, trajectory(live, 0.5))
    held = advance(live, 5).joints_rad[0]
    goal.cancel()
    live.until(lambda: goal.ended)
    assert (goal.status, goal.result.error_code) == (GoalStatus.STATUS_CANCELED, 0)
    assert advance(live, 20).joints_rad[0] == pytest.approx(held, abs=1e-3)


def test_the_gripper_takes_its_finger_joints_position(live):
    goal = live.client(GripperCommand, live.node.robot.ros.gripper_action).send(command=Grip(position=0.01))
    live.until(lambda: goal.answered)
    assert advance(live, 15).widths_m[0] == pytest.approx(0.02, abs=1e-3)
    live.until(lambda: goal.ended)
    assert goal.result.reached_goal and not goal.result.stalled


def test_joints_clock_frames_cameras_and_description_agree(live):
    robot, frames, cameras = live.node.robot, Frames(0), Cameras(live.node)
    live.node.subscribe(TFMessage, "/tf", frames.hear, 100)
    live.node.subscribe(TFMessage, "/tf_static", frames.hear_static, LATCHED)
    static = live.listen(TFMessage, "/tf_static", LATCHED)
    joints, clock = live.listen(JointState, "joint_states"), live.listen(Clock, "/clock")
    description, tf = live.listen(String, "robot_description", LATCHED), live.listen(TFMessage, "/tf")
    live.until(lambda: cameras.connect() or not cameras.unconnected())
    live.until(
        lambda: (
            advance(live, 0)
            and live.trigger("simulator/capture")
            and len(tf) > 4
            and joints
            and clock
            and static
        )
    )
    reading = advance(live, 0)
    assert nanoseconds(joints[-1].header.stamp) == nanoseconds(clock[-1].clock) == reading.stamp_ns
    tool = frames.pose(robot.base_frame, robot.tool_frame, reading.stamp_ns)
    assert tool.position_m == pytest.approx(
        Kinematics(robot).tool_pose(np.array(reading.joints_rad)).position_m
    )
    assert [image.rgb.shape for image in cameras.take(reading.stamp_ns, 30)] == [(224, 224, 3)] * 3
    live.until(lambda: description)
    assert description[0].data == robot.urdf_text()


def test_settings_arrive_as_ros_parameters_with_their_text_intact(live):
    names = ["teacher.guidance", "teacher.max_calls", "task"]
    text, calls, task = live.client(GetParameters, "mujoco_bridge/get_parameters").call(names=names).values
    assert (text.string_value, calls.integer_value, task.string_value) == (AWKWARD_TEXT, 7, "stack")
