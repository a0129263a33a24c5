"""Checks a live graph. The student and the teacher get one real request each, and the arm gets none."""

import os
import sys
import time
from collections.abc import Collection, Generator, Iterator
from dataclasses import replace
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions

from arm_harness.control.actions import side_by_side
from arm_harness.control.chunk import Chunk, Setpoint
from arm_harness.errors import HarnessError, TeacherError
from arm_harness.observation import CameraImage, Observation
from arm_harness.robot.cautions import cautions
from arm_harness.ros import graph
from arm_harness.ros.doctor.arm import (
    check_actions,
    check_clocks,
    check_joints,
    check_pose,
    measured_arms,
    refusal_from_rest,
    still_chunk,
)
from arm_harness.ros.doctor.cameras import check_camera
from arm_harness.ros.doctor.finding import Finding
from arm_harness.ros.doctor.survey import Survey
from arm_harness.ros.loop.clients import GRACE_S, RosStudent, RosTeacher
from arm_harness.ros.nodes.base import HarnessNode
from arm_harness.run.setup import Setup
from arm_harness.run.students import make_student
from arm_harness.run.teachers import make_teacher
from arm_harness.teacher.pictures import as_sent
from arm_harness.teacher.request import Request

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
            node.destroy_node()
    finally:
        rclpy.shutdown()


def diagnose(setup: Setup, survey: Survey, skip: Collection[str]) -> Iterator[Finding]:
    for check in (check_actions, check_joints, check_clocks, check_pose):
        yield from check(survey)
    for caution in cautions(setup.robot, setup.brief.held_reach_m):
        yield Finding("limit gate", "warn", caution, "mend the profile or its URDF, or keep clear by hand")
    pictures = []
    for camera in setup.robot.cameras:
        picture = yield from check_camera(survey, camera.name)
        if picture:
            pictures.append(picture)
    obstacle = _why_no_requests(survey, pictures)
    if obstacle:
        yield Finding("student", "skip", obstacle)
        yield Finding("teacher", "skip", obstacle)
        return
    arms, stamp_ns = measured_arms(survey), survey.joints.read().stamp_ns
    observation = Observation(id=1, tick=0, stamp_ns=stamp_ns, arms=arms, images=tuple(pictures))
    proposal = None
    if "student" not in skip:
        proposal = yield from _check_student(setup, survey, observation)
    if "teacher" not in skip:
        yield _check_teacher(setup, survey, observation, proposal or still_chunk(arms))


def _why_no_requests(survey: Survey, pictures: list[CameraImage]) -> str:
    if survey.joints.problem() or len(pictures) < len(survey.images):
        return "it needs the joints and the cameras"
    if abs(survey.joints.read().speeds_rad_s).max() > MOVING_RAD_S:
        return "the arm is moving, so it may be in use"
    return ""


def _serves(survey: Survey, client: RosStudent | RosTeacher) -> bool:
    """A node that is up is asked, wherever it runs. Otherwise its back end is built here."""
    servers: list[Any] = client.servers
    if not survey.finds(servers[-1].name):
        return False
    return survey.node.poll(lambda: all(server.is_ready() for server in servers), GRACE_S)


def _check_student(setup: Setup, survey: Survey, seen: Observation) -> Generator[Finding, None, Chunk | None]:
    client = RosStudent(survey.node)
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
    start = Setpoint(0, seen.arms)
    detail = f"{action.space}-space offsets of shape {side_by_side(action, start).offsets.shape} in {took}"
    chunk = setup.generator.from_action(action, start)
    refusal = refusal_from_rest(setup.robot, chunk, seen.arms)
    if refusal:
        fix = "check the gains in student.profile, and that the arm starts where the student was trained to"
        yield Finding("student", "warn", f"{detail}; the limit gate would refuse {refusal}", fix)
    else:
        yield Finding("student", "ok", detail)
    return chunk


def _check_teacher(setup: Setup, survey: Survey, seen: Observation, proposal: Chunk) -> Finding:
    settings, client = setup.settings.teacher, RosTeacher(survey.node)
    sent = as_sent(seen.images, settings)
    request = Request(1, setup.brief, replace(seen, images=sent), proposal=proposal)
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
