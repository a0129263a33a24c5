"""Two arms over DDS: the controller node against the bridge, with a controller for each arm."""

import numpy as np
import pytest
from arm_harness_ros.srv import Measure
from control_msgs.action import FollowJointTrajectory
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from arm_harness.control.generator import MotionGenerator
from arm_harness.errors import ArmFault
from arm_harness.ros.doctor.arm import check_actions, check_joints, check_pose
from arm_harness.ros.doctor.survey import Survey
from arm_harness.ros.wire.convert import to_duration
from arm_harness.student.contract import Action
from ros.live import FORGIVING, Live


@pytest.fixture(scope="module")
def graph():
    flags = {"task": "handover", "realtime": True} | FORGIVING
    with Live(flags, ["mujoco_bridge", "controller"]) as live:
        yield live


@pytest.fixture
def live(graph):
    graph.reset_bridge()
    return graph


def rise(live, start, steps, step_m=0.001):
    each = Action(np.outer(np.arange(1, steps + 1), [0, 0, step_m, 0, 0, 0]), np.full(steps, 0.08))
    return MotionGenerator(live.node.robot).from_action(Action.of_arms(each, each), start)


def heights_m(live):
    return np.array([arm.tool.position.z for arm in live.client(Measure, "controller/measure").call().arms])


def test_both_arms_run_joined_chunks_in_step(live):
    setpoint = live.begin()
    before_m = heights_m(live)
    for _ in range(3):
        receipt = live.execute(rise(live, setpoint, 10, 0.003))
        left_m, right_m = np.array([arm.tool.position_m[2] for arm in receipt.measured]) - before_m
        assert left_m == pytest.approx(right_m, abs=0.001)
        setpoint = receipt.commanded
    live.brake()
    assert heights_m(live) - before_m == pytest.approx([0.09, 0.09], abs=0.005) and not live.stopped[-1].data


def test_a_fault_in_one_arm_stops_the_other_and_the_doctor_names_it(live):
    start = live.begin()
    goal = live.send(rise(live, start, 200))
    live.pause(0.5)
    live.quirks(arm="right", inactive="arm")
    with pytest.raises(ArmFault, match="right_arm_controller"):
        live.receipt(goal)
    assert live.trigger("controller/hold").success
    survey = Survey(live.node)
    survey.listen(discovery_s=10, listen_s=0.3)
    findings = {
        each.check: each.level
        for check in (check_actions, check_joints, check_pose)
        for each in check(survey)
    }
    assert [check for check, level in findings.items() if level == "fail"] == ["right arm controller"]
    assert findings["left gripper width"] == findings["right arm pose"] == "ok"
    joints = survey.joints.read()
    assert (
        np.abs(joints.speeds_rad_s).max() < 0.01
        and np.abs(joints.joints_rad - live.node.robot.home_rad).max() < 0.3
    )


@pytest.mark.parametrize("name", ["left", "right"])
def test_stop_is_not_confirmed_while_either_arm_moves(live, name):
    live.quirks(arm=name, refuses_cancel=True)
    arm = live.node.robot.by_arm[name]
    end = JointTrajectoryPoint(
        positions=[*arm.home_rad[:6], arm.home_rad[6] + 1.0], time_from_start=to_duration(20 * 10**9)
    )
    action = live.client(FollowJointTrajectory, arm.ros.trajectory_action)
    action.await_acceptance(action.send(trajectory=JointTrajectory(joint_names=arm.joints, points=[end])))
    answer = live.trigger("stop")
    assert not answer.success and f"{name}_panda_joint7 still moves" in answer.message
