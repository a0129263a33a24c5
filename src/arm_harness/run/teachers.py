"""Builds the teacher that the settings name."""

import hashlib
from functools import partial
from pathlib import Path

from arm_harness.errors import BadInput
from arm_harness.run.setup import Setup
from arm_harness.settings.schema import Settings
from arm_harness.teacher.calls import CheckedReviewer, DeadlineTeacher, InlineTeacher
from arm_harness.teacher.contract import Teacher
from arm_harness.teacher.prompt import PROMPT_VERSION
from arm_harness.util.plugins import Worker, load_object

ALL_CAMERAS = "front+side+wrist"
"""What stores call the default, whichever cameras a rig has."""


def make_teacher(settings: Settings) -> Teacher:
    """Raises BadInput for what is wrong in the settings. Later failures are answers with an `error`."""
    match settings.teacher.provider:
        case "builtin":
            return _builtin(settings)
        case "python":
            return _python(settings)
        case "human":
            return _human(settings)
        case _:
            return _language_model(settings)


def check_teacher_can_review(setup: Setup) -> None:
    """The built-in rules would give up at their first look at any other world. Raises BadInput."""
    settings = setup.settings
    reviews = settings.drive == "student" and not settings.program and settings.review != "never"
    if settings.teacher.provider != "builtin" or not reviews:
        return
    needs = {
        "a task with goals": bool(setup.task.goals),
        "a calibrated camera": any(camera.calibrated for camera in setup.robot.cameras),
        "the table at z = 0": setup.robot.limits.table_top_m == 0,
    }
    lacking = " and ".join(need for need, is_met in needs.items() if not is_met)
    if lacking:
        raise BadInput(f"the built-in teacher needs {lacking}; set teacher.provider, or use --review never")


def _builtin(settings: Settings) -> Teacher:
    from arm_harness.teacher.builtin.policy import load_chooser
    from arm_harness.teacher.builtin.reviewer import BuiltinReviewer

    teacher = settings.teacher
    reviewer = BuiltinReviewer(
        error_rate=teacher.error_rate, choose=load_chooser(settings.workspace.policy), error_m=teacher.error_m
    )
    return InlineTeacher(CheckedReviewer(reviewer, teacher.guidance))


def _python(settings: Settings) -> Teacher:
    teacher = settings.teacher
    reviewer = CheckedReviewer(load_object(teacher.model, "teacher.model", "answer"), teacher.guidance)
    worker = Worker("teacher")
    return DeadlineTeacher(
        lambda request: worker.submit(partial(reviewer.answer, request)), teacher.timeout_s
    )


def _human(settings: Settings) -> Teacher:
    from arm_harness.teacher.human import Inbox
    from arm_harness.teacher.terminal import ask_in_terminal

    inbox = Inbox(settings.teacher.timeout_s)
    ask_in_terminal(inbox, Path(settings.out) / "review.png")
    return inbox


def _language_model(settings: Settings) -> Teacher:
    from arm_harness.teacher.model import ModelReviewer

    return ModelReviewer(settings.teacher)


def teacher_identity(settings: Settings) -> str:
    """Who judges, and what it is told and shown. Where it runs is no part of that."""
    teacher = settings.teacher
    name = f"{teacher.provider}:{teacher.model}" if teacher.model else teacher.provider
    cameras = "+".join(teacher.cameras) or ALL_CAMERAS
    words = [name, f"prompt={PROMPT_VERSION}", f"{cameras}@{teacher.image_px}px"]
    if teacher.guidance:
        words.append(f"guidance={hashlib.sha256(teacher.guidance.encode(errors='replace')).hexdigest()[:12]}")
    if teacher.provider == "builtin" and teacher.error_rate:
        words.append(f"error_rate={teacher.error_rate:g}")
    if teacher.provider == "builtin" and teacher.error_m:
        words.append(f"error_m={teacher.error_m:g}")
    return " ".join(words)
