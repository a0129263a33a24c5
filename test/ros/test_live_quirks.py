"""The controller node on the wall clock, against the bridge acting out what real drivers do."""

import contextlib
import signal
import threading

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from arm_harness.errors import ArmFault, BadInput
from arm_harness.ros.doctor.arm import check_actions
from arm_harness.ros.doctor.survey import Survey
from arm_harness.ros.loop.arm import RosArm
from arm_harness.ros.nodes.base import HarnessNode
from arm_harness.ros.wire.convert import to_duration
from arm_harness.settings.task import load_task
from arm_harness.worlds.sim.simulation import Simulation
from ros.doubles import line
from ros.live import FORGIVING, Live

STILL = np.zeros(3)
SKEW_S = FORGIVING["hardware.max_skew_s"]


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    """With one camera, which is quick to render."""
    folder = tmp_path_factory.mktemp("quirks")
    (folder / "arm.yaml").write_text("extends: ur5e\ncameras: [wrist]")
    flags = {"robot": str(folder / "arm.yaml"), "task": "lift", "realtime": True} | FORGIVING
    with Live(flags, ["mujoco_bridge", "controller"]) as live:
        yield live


@pytest.fixture
def live(graph):
    graph.reset_bridge()
    return graph


def send_foreign_goal(live):
    """As MoveIt would, to bring the arm home."""
    robot = live.node.robot
    end = JointTrajectoryPoint(
        positions=[robot.home_rad[0] + 1.0, *robot.home_rad[1:]], time_from_start=to_duration(20 * 10**9)
    )
    action = live.client(FollowJointTrajectory, robot.ros.trajectory_action)
    goal = action.send(trajectory=JointTrajectory(joint_names=robot.joints, points=[end]))
    action.await_acceptance(goal)
    return goal


def test_stop_cancels_another_clients_goal(live):
    goal = send_foreign_goal(live)
    assert live.trigger("stop").success
    live.until(lambda: goal.ended, 5)
    assert goal.status == GoalStatus.STATUS_CANCELED


def test_stop_fails_loudly_when_the_driver_refuses_to_cancel(live):
    live.quirks(refuses_cancel=True)
    send_foreign_goal(live)
    answer = live.trigger("stop")
    assert not answer.success and "emergency stop" in answer.message
    live.until(lambda: live.stopped[-1].data == answer.message, 5)
    assert "not at rest" in live.trigger("resume").message


def test_another_clients_goal_delays_an_episode_and_ends_one(live):
    goal = send_foreign_goal(live)
    live.pause(0.5)
    with pytest.raises(ArmFault, match="until the arm is at rest"):
        live.begin()
    assert live.trigger("controller/hold").success and not goal.ended and not live.stopped[-1].data
    goal.cancel()
    live.until(lambda: goal.ended, 5)
    live.begin()
    goal = send_foreign_goal(live)
    live.until(lambda: goal.ended and "another client's goal" in live.stopped[-1].data, 10)


@pytest.mark.parametrize(
    ("part", "name"), [("arm", "scaled_joint_trajectory_controller"), ("gripper", "gripper_controller")]
)
def test_an_inactive_controller_is_named_by_resume_and_by_the_doctor(live, part, name):
    live.trigger("stop")
    live.quirks(inactive=part)
    live.until(lambda: f"{name} is inactive" in live.trigger("resume").message, 10)
    survey = Survey(live.node)
    live.until(lambda: survey.activity.is_listed(live.node.robot.ros.gripper_action))
    assert [each.check for each in check_actions(survey) if each.level != "ok"] == [f"{part} controller"]


def test_a_dead_gripper_is_an_arm_fault(live):
    live.quirks(gripper="dead")
    with pytest.raises(ArmFault, match="the gripper has not moved from 80 mm"):
        live.execute(line(live.begin(), STILL, width_m=0.0))
        live.brake()


def test_frankas_aborted_grasp_is_holding(live):
    live.quirks(gripper="franka")
    start = live.begin()
    with contextlib.closing(Simulation(load_task("lift"), live.node.robot)) as twin:
        twin.reset(0)
        to_cube_m = twin.data.body(load_task("lift").objects[0].name).xpos - start.arm.tool.position_m
    above = live.execute(line(start, to_cube_m * [1, 1, 0] / 1.5, 30)).commanded
    around = live.execute(line(above, to_cube_m * [0, 0, 1] / 1.5, 30)).commanded
    live.execute(line(around, STILL, 30, width_m=0.0))
    assert live.brake().arm.width_m > 0.02 and live.stopped[-1].data == ""


@pytest.mark.parametrize("offset_s", [-0.5 * SKEW_S, 0.5 * SKEW_S])
def test_chunks_run_on_a_driver_whose_clock_is_off(live, offset_s):
    live.quirks(clock_offset_s=offset_s)
    setpoint = live.begin()
    for _ in range(3):
        setpoint = live.execute(line(setpoint, [0.0, 0.08, 0.0])).commanded
    assert live.brake().arm.tool.position_m == pytest.approx(setpoint.arm.tool.position_m, abs=5e-3)


def test_a_clock_too_far_off_is_named_before_arming(live):
    live.trigger("stop")
    live.quirks(clock_offset_s=-3.0 * SKEW_S)
    live.until(lambda: "behind this host" in live.trigger("resume").message, 10)


def test_a_wrong_quirk_is_refused(live):
    assert "'stock', 'franka' or 'dead'" in live.quirks(gripper="broken").reason


def test_a_second_node_of_the_same_name_refuses_to_start(live):
    with pytest.raises(BadInput, match="/controller is already running"):
        HarnessNode("controller")


def test_a_hold_that_a_frozen_controller_missed_is_awaited_before_the_next_episode(live):
    arm, controller = RosArm(live.node), live.processes["controller"]
    live.until(lambda: all(server.is_ready() for server in arm.servers))
    live.greet_nodes()
    controller.send_signal(signal.SIGSTOP)
    arm.stop()
    assert "did not answer" in arm.stop_failure
    threading.Timer(0.5, controller.send_signal, [signal.SIGCONT]).start()
    arm.await_late_requests()
    assert all(server.is_idle() for server in arm.servers)
    live.begin()
    assert live.measure().known
