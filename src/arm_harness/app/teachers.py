"""Builds the teacher that the settings name."""

import hashlib
from functools import partial
from typing import TYPE_CHECKING

from arm_harness.core.review import Teacher
from arm_harness.settings.schema import Settings
from arm_harness.teacher.calls import CheckedReviewer, DeadlineTeacher, InlineTeacher
from arm_harness.teacher.prompt import PROMPT_VERSION
from arm_harness.util.user_object import load_object
from arm_harness.util.worker import Worker

if TYPE_CHECKING:
    from arm_harness.teacher.model import ModelReviewer

GRACE_S = 1.0
"""A model's call ends itself at the deadline, with its usage. This much later we stop waiting for that."""


def make_reviewer(settings: Settings) -> "CheckedReviewer | ModelReviewer":
    """Its `answer` blocks and never raises, and any reply in it is valid for the request."""
    is_local = settings.teacher.provider in ("builtin", "python")
    return _local_reviewer(settings) if is_local else _model_reviewer(settings)


def _local_reviewer(settings: Settings) -> CheckedReviewer:
    teacher = settings.teacher
    if teacher.provider == "builtin":
        from arm_harness.tabletop.teacher.policy import load_chooser
        from arm_harness.tabletop.teacher.reviewer import BuiltinReviewer

        choose = load_chooser(settings.workspace.policy)
        return CheckedReviewer(BuiltinReviewer(teacher.error_rate, choose), teacher.guidance)
    return CheckedReviewer(load_object(teacher.model, "teacher.model", "answer"), teacher.guidance)


def make_teacher(settings: Settings) -> Teacher:
    """Raises BadInput for what is wrong in the settings. Later failures are answers with an `error`."""
    teacher = settings.teacher
    if teacher.provider == "builtin":
        return InlineTeacher(_local_reviewer(settings))
    if teacher.provider == "python":
        reviewer, worker = _local_reviewer(settings), Worker("teacher")
        return DeadlineTeacher(
            lambda asked: worker.submit(partial(reviewer.answer, asked)), teacher.timeout_s
        )
    return DeadlineTeacher(_model_reviewer(settings).start, teacher.timeout_s + GRACE_S)


def teacher_identity(settings: Settings) -> str:
    """Who judges, and what it is told and shown. Where it runs is no part of that."""
    teacher = settings.teacher
    name = teacher.provider if teacher.provider == "builtin" else f"{teacher.provider}:{teacher.model}"
    words = [name, f"prompt={PROMPT_VERSION}", f"{'+'.join(teacher.cameras)}@{teacher.image_px}px"]
    if teacher.guidance:
        words.append(f"guidance={hashlib.sha256(teacher.guidance.encode(errors='replace')).hexdigest()[:12]}")
    if teacher.provider == "builtin" and teacher.error_rate:
        words.append(f"error_rate={teacher.error_rate:g}")
    return " ".join(words)


def _model_reviewer(settings: Settings) -> "ModelReviewer":
    from arm_harness.teacher.model import ModelReviewer

    return ModelReviewer(settings.teacher)
