"""The doctor's checks of the driver: action servers, joints, clocks, and where the arm stands."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from arm_harness.control.chunk import TICK_S, Chunk, Refusal, ToolPath
from arm_harness.control.driver_clock import clock_problem
from arm_harness.control.planner import Planner
from arm_harness.errors import ArmFault
from arm_harness.observation import ArmState
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import Robot
from arm_harness.ros.doctor.finding import Finding, nearest
from arm_harness.ros.doctor.survey import Survey, Topic
from arm_harness.ros.driver.activity import controller_of
from arm_harness.ros.driver.actuators import GRIPPER_TYPES

TOOL_SLACK_M, TOOL_SLACK_RAD = 0.005, 0.02
WIDTH_SLACK_M = 0.005
JITTER_S = 0.02
"""A larger offset of the joints' stamps is no delay on the network."""


def check_actions(survey: Survey) -> Iterator[Finding]:
    for name, part, action in survey.robot.actions():
        wanted = survey.robot.by_arm[name].ros.gripper_type
        grippers = [kind for key, kind in GRIPPER_TYPES.items() if wanted in ("auto", key)]
        key, kinds = (
            ("arm_controller", ["FollowJointTrajectory"]) if part == "arm" else ("gripper_action", grippers)
        )
        key = f"arms.{name}.ros.{key}" if name else f"ros.{key}"
        server = _server(survey, f"{name} {part} action".strip(), key, action, kinds)
        yield server
        if server.level == "ok":
            yield _controller(survey, f"{name} {part} controller".strip(), key, action)


def _server(survey: Survey, check: str, key: str, action: str, kinds: list[str]) -> Finding:
    name, servers = survey.node.resolve_topic_name(action), survey.servers()
    served = servers.get(name)
    if not served:
        family = kinds[0].removeprefix("Parallel")
        others = [other for other, types in servers.items() if types[0].endswith(family)]
        domain = os.environ.get("ROS_DOMAIN_ID", "0")
        start = f"start the driver and activate its controller, in ROS_DOMAIN_ID {domain}"
        return Finding(check, "fail", f"nothing serves {name}", nearest(name, others, key, start))
    if len(served) > 1:
        return Finding(check, "fail", f"{len(served)} nodes serve {name}", "stop all but one of them")
    if served[0] not in [f"control_msgs/action/{kind}" for kind in kinds]:
        fix = "set ros.gripper_type to auto" if served[0].endswith("GripperCommand") else f"correct {key}"
        return Finding(check, "fail", f"{name} is a {served[0]}, not a {' or '.join(kinds)}", fix)
    return Finding(check, "ok", f"{name} is a {served[0]}")


def _controller(survey: Survey, check: str, key: str, action: str) -> Finding:
    name, topic = controller_of(survey.node.resolve_topic_name(action))
    inactive = survey.activity.inactive(action)
    if inactive:
        fix = f"run `ros2 control set_controller_state {name} active`, or set {key} to the active one"
        return Finding(check, "fail", inactive, fix)
    if not survey.activity.is_listed(action):
        return Finding(check, "skip", f"{topic} does not list {name}, so whether it is active is unknown")
    return Finding(check, "ok", f"{name} is active")


def unheard(survey: Survey, check: str, topic: Topic, key: str) -> Finding | None:
    if not topic.offers:
        fix = nearest(topic.name, survey.topics_of(topic.type_name), key, "start its driver")
        return Finding(check, "fail", f"nothing publishes {topic.name}", fix)
    types = [offer.topic_type for offer in topic.offers]
    if topic.type_name not in types:
        fix = f"correct {key}"
        if types[0].endswith("Image") and topic.type_name.endswith("Image"):
            fix = f"set {key.removesuffix('image')}compressed to {str('Compressed' in types[0]).lower()}"
        return Finding(check, "fail", f"{topic.name} is a {types[0]}, not a {topic.type_name}", fix)
    if topic.last is None:
        fix = "check that its driver is streaming, and that no firewall drops DDS traffic"
        return Finding(check, "fail", f"{topic.name} has a publisher, but nothing was heard", fix)
    return None


def longest_gap_s(survey: Survey, arrivals_s: list[float]) -> float:
    return float(np.diff([*arrivals_s, survey.ended_s]).max())


def check_joints(survey: Survey) -> Iterator[Finding]:
    robot, heard = survey.robot, survey.joint_arrivals_s
    for topic in survey.joint_topics:
        finding = unheard(survey, "joint states", topic, "ros.joint_states")
        if finding:
            yield finding
            return
    fingers = [arm.gripper.joint for arm in robot.by_arm.values()]
    names = (*robot.joints, *fingers)
    missing = [name for name in names if name not in heard]
    if missing:
        key = "gripper.joint" if set(missing) <= set(fingers) else "joints, or prefix,"
        add = "add the topic that reports it to ros.joint_states"
        fix = nearest(missing[0], set(heard) - set(names), key, "")
        yield Finding(
            "joint names", "fail", f"not reported: {', '.join(missing)}", f"{fix}; or {add}" if fix else add
        )
        return
    problem = survey.joints.problem()
    if problem:
        yield Finding(
            "joint names", "fail", problem, "activate the driver's hardware, so that it has positions"
        )
        return
    yield Finding("joint names", "ok", f"all {len(names)} are reported")
    gap_s, slowest = max((longest_gap_s(survey, heard[name]), name) for name in names)
    times_s, limit_s = heard[robot.joints[0]], survey.node.settings.hardware.joints_timeout_s
    rate_hz = (len(times_s) - 1) / max(survey.ended_s - times_s[0], 1e-9)
    if gap_s > limit_s:
        fix = f"publish it more often, or raise hardware.joints_timeout_s from {limit_s:g}"
        yield Finding("joint rate", "fail", f"{slowest} was silent for {gap_s:.2f} s", fix)
    elif rate_hz < 1 / TICK_S:
        yield Finding("joint rate", "warn", f"{rate_hz:.0f} Hz", "publish joint states at 20 Hz or more")
    else:
        yield Finding("joint rate", "ok", f"{rate_hz:.0f} Hz, longest gap {gap_s:.2f} s")


def check_clocks(survey: Survey) -> Iterator[Finding]:
    topics = [topic for topic in (*survey.joint_topics, *survey.images.values()) if topic.ages_s]
    if not topics:
        yield Finding("clocks", "skip", "nothing stamped was heard")
        return
    fix = "run chrony or PTP on each host; for a driver on simulated time, set hardware.use_sim_time"
    for topic in topics:
        problem = clock_problem(topic.name, topic.offset_s, survey.node.settings.hardware.max_skew_s)
        if problem:
            slow = "; for a slow camera, raise hardware.max_skew_s" if -1 < topic.offset_s < 0 else ""
            yield Finding("clocks", "fail", problem, fix + slow)
            return
    if survey.joints.skew():
        yield Finding("clocks", "fail", survey.joints.skew(), fix)
        return
    for topic in survey.joint_topics:
        problem = clock_problem(topic.name, topic.offset_s, JITTER_S)
        if problem:
            yield Finding("clocks", "warn", problem, "until then a moving camera's pose is off by that time")
            return
    yield Finding("clocks", "ok", f"messages arrive up to {max(median(t.ages_s) for t in topics):.3f} s old")


def check_pose(survey: Survey) -> Iterator[Finding]:
    if survey.joints.problem():
        yield Finding("arm pose", "skip", "it needs the joints")
        return
    arms = measured_arms(survey)
    refusal = refusal_from_rest(survey.robot, still_chunk([replace(arm, width_m=0.0) for arm in arms]), arms)
    if refusal:
        fix = "move the arm inside the profile's limits by hand, or change them"
        yield Finding("arm pose", "fail", str(refusal).partition(": ")[2], fix)
    for arm, profile in zip(arms, survey.robot.by_arm.values(), strict=True):
        at = Finding("arm pose", "ok", f"the tool is at {arm.tool.position_m.round(3).tolist()} m")
        for finding in (
            *([] if refusal else [at]),
            _width(profile, arm.width_m),
            _tool_frame(survey, profile, arm),
        ):
            yield replace(finding, check=f"{arm.name} {finding.check}".strip())


def _width(arm: Robot, width_m: float) -> Finding:
    if -WIDTH_SLACK_M <= width_m <= arm.gripper.open_width_m + WIDTH_SLACK_M:
        return Finding("gripper width", "ok", f"{width_m * 1e3:.0f} mm; compare it with the real one")
    fix = "correct gripper.width_per_joint, closed_joint or open_width_m in the robot profile"
    return Finding("gripper width", "fail", f"the joint's value means {width_m * 1e3:.0f} mm", fix)


def measured_arms(survey: Survey) -> tuple[ArmState, ...]:
    reading, arms = survey.joints.read(), []
    each = zip(survey.robot.by_arm.items(), survey.robot.columns(), reading.widths_m, strict=True)
    for (name, arm), own, width_m in each:
        joints_rad, speeds_rad_s = reading.joints_rad[own], reading.speeds_rad_s[own]
        tool = Kinematics(arm).tool_pose(joints_rad)
        arms.append(ArmState(tool, width_m, joints_rad, speeds_rad_s, name, arm.joints))
    return tuple(arms)


def still_chunk(arms: Sequence[ArmState]) -> Chunk:
    paths = []
    for arm in arms:
        poses = arm.tool.position_m[None], arm.tool.quat[None]
        paths.append(ToolPath(*poses, np.array([arm.width_m]), arm.joints_rad[None], arm.name))
    return Chunk.of_paths(paths)


def refusal_from_rest(robot: Robot, chunk: Chunk, arms: Sequence[ArmState]) -> Refusal | None:
    joints_rad = np.concatenate([arm.joints_rad for arm in arms])
    plan = Planner(robot).plan(chunk, np.array([joints_rad, joints_rad]), [arm.tool for arm in arms])
    return plan if isinstance(plan, Refusal) else None


def _tool_frame(survey: Survey, robot: Robot, arm: ArmState) -> Finding:
    """The driver's own kinematics, which may be calibrated, against those of the profile's URDF."""
    tool, stamp_ns = arm.tool, survey.joints.read().stamp_ns
    values = dict(zip(robot.joints, arm.joints_rad, strict=True)) | dict(robot.held)
    to_tool = robot.description.root_from(robot.tool_frame, values)
    carried = [joint.child for joint in robot.description.down_to(robot.tool_frame)]
    for link in reversed(carried[carried.index(robot.chain()[-1].child) :]):
        try:
            theirs = survey.frames.pose(robot.base_frame, link, stamp_ns)
        except ArmFault:
            continue
        error = tool.inverse() @ theirs @ robot.description.root_from(link, values).inverse() @ to_tool
        off_m, off_rad = np.linalg.norm(error.position_m), 2 * np.arccos(min(abs(error.quat[3]), 1.0))
        detail = f"TF and the profile's URDF place {link} {off_m * 1e3:.1f} mm and {off_rad:.3f} rad apart"
        if off_m > TOOL_SLACK_M or off_rad > TOOL_SLACK_RAD:
            return Finding("tool frame", "fail", detail, "set urdf in the robot profile to the driver's own")
        return Finding("tool frame", "ok", detail)
    detail = f"TF does not connect {robot.base_frame} to {robot.tool_frame}"
    return Finding("tool frame", "warn", detail, "start robot_state_publisher, or correct base_frame")
