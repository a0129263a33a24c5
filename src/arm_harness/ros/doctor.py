"""Checks a live graph. The student and the teacher get one real request each, and the arm gets none."""

import os
import sys
import time
from collections.abc import Collection, Generator, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import rclpy
from rclpy.signals import SignalHandlerOptions

from arm_harness.app.setup import Setup
from arm_harness.app.students import make_student
from arm_harness.app.teachers import make_teacher
from arm_harness.control.planner import Planner
from arm_harness.core.chunk import Chunk, Refusal, Setpoint
from arm_harness.core.errors import HarnessError, TeacherError
from arm_harness.core.observation import CAMERAS, ArmState, Observation
from arm_harness.core.request import Request
from arm_harness.robot.kinematics import Kinematics
from arm_harness.ros import graph
from arm_harness.ros.base import HarnessNode
from arm_harness.ros.clients import GRACE_S, RosStudent, RosTeacher
from arm_harness.ros.doctor_arm import check_actions, check_clocks, check_joints, check_pose
from arm_harness.ros.doctor_cameras import check_camera
from arm_harness.ros.finding import Finding
from arm_harness.ros.survey import Survey
from arm_harness.util.images import shrink

MOVING_RAD_S = 0.05


def examine(setup: Setup, discovery_s: float, listen_s: float, skip: Collection[str]) -> Iterator[Finding]:
    os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)
    arguments = ["--ros-args", *graph.nodes(setup.settings)[0].ros_arguments]
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = HarnessNode("doctor")
        try:
            survey = Survey(node)
            survey.listen(discovery_s, listen_s)
            yield from diagnose(setup, survey, skip)
        finally:
            node.heartbeat.close()
            node.destroy_node()
    finally:
        rclpy.shutdown()


def diagnose(setup: Setup, survey: Survey, skip: Collection[str]) -> Iterator[Finding]:
    for check in (check_actions, check_joints, check_clocks, check_pose):
        yield from check(survey)
    pictures = []
    for name in CAMERAS:
        if picture := (yield from check_camera(survey, name)):
            pictures.append(picture)  # noqa: PERF401
    if survey.joints.problem() or len(pictures) < len(CAMERAS):
        yield from (
            Finding(part, "skip", "it needs the joints and the cameras") for part in ("student", "teacher")
        )
        return
    reading = survey.joints.read()
    tool = Kinematics(setup.robot).tool_pose(reading.joints_rad)
    arm = ArmState(tool, reading.width_m, reading.joints_rad, reading.speeds_rad_s)
    observation = Observation(1, 0, reading.stamp_ns, arm, tuple(pictures))
    if abs(reading.speeds_rad_s).max() > MOVING_RAD_S:
        yield from (
            Finding(part, "skip", "the arm is moving, so it may be in use") for part in ("student", "teacher")
        )
        return
    proposal = None
    if "student" not in skip:
        proposal = yield from _check_student(setup, survey, observation)
    if "teacher" not in skip:
        yield _check_teacher(setup, survey, observation, proposal)


def _serves(survey: Survey, client: RosStudent | RosTeacher) -> bool:
    """A node that is up is asked, wherever it runs. Otherwise its back end is built here."""
    servers: list[Any] = client.servers
    if not survey.finds(servers[-1].name):
        return False
    return survey.node.poll(lambda: all(server.is_ready() for server in servers), GRACE_S)


def _check_student(setup: Setup, survey: Survey, seen: Observation) -> Generator[Finding, None, Chunk | None]:
    arm, client = seen.arm, RosStudent(survey.node)
    live = _serves(survey, client)
    try:
        student = client if live else make_student(setup.settings, setup.task, setup.robot)
        student.reset()
        started_s = time.monotonic()
        action = student.infer(seen)
    except HarnessError as error:
        yield Finding("student", "fail", str(error), "check its server, and the student.* settings")
        return None
    took = f"{(time.monotonic() - started_s) * 1e3:.0f} ms{', from the student node' if live else ''}"
    detail = f"{action.space}-space offsets of shape {action.offsets.shape} in {took}"
    start = Setpoint(0, arm.tool, arm.width_m, arm.joints_rad, False)
    chunk = setup.generator.from_action(action, start, 1, seen.id)
    planner = Planner(setup.robot, Kinematics(setup.robot))
    if isinstance(refusal := planner.plan(chunk, arm.joints_rad[None].repeat(2, axis=0), arm.tool), Refusal):
        fix = "check the gains in student.profile, and that the arm starts where the student was trained to"
        yield Finding("student", "warn", f"{detail}; the limit gate would refuse {refusal}", fix)
    else:
        yield Finding("student", "ok", detail)
    return chunk


def _check_teacher(setup: Setup, survey: Survey, seen: Observation, proposal: Chunk | None) -> Finding:
    settings, client, tool = setup.settings.teacher, RosTeacher(survey.node), seen.arm.tool
    sent = tuple(shrink(image, settings.image_px) for image in seen.images if image.name in settings.cameras)
    still = Chunk(
        1, "student", seen.id, 0, tool.position_m[None], tool.quat[None], seen.arm.width_m + np.zeros(1)
    )
    request = Request(1, setup.brief, replace(seen, images=sent), proposal=proposal or still)
    live = _serves(survey, client)
    try:
        teacher = client if live else make_teacher(setup.settings)
        started_s = time.monotonic()
        answer = teacher.submit(request).poll(settings.timeout_s + 2 * GRACE_S)
        if answer is None or answer.error:
            raise TeacherError(answer.error if answer else "no answer")
    except HarnessError as error:
        fix = "check teacher.provider, teacher.model, teacher.base_url and the key in the environment"
        return Finding("teacher", "fail", str(error), fix)
    tokens = f"{'about ' if answer.usage.estimated else ''}{answer.usage.tokens} tokens"
    who = "the teacher_gateway node" if live else settings.provider
    return Finding(
        "teacher", "ok", f"a valid review from {who} in {time.monotonic() - started_s:.1f} s, {tokens}"
    )
