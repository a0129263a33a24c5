"""Names the setup that experience belongs to. Trust earned under one never serves another."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from arm_harness.arbiter.arbiter import SetupKey, featurizer_for
from arm_harness.run.setup import AnySetup, ForeignSetup
from arm_harness.run.students import student_identity
from arm_harness.run.teachers import teacher_identity
from arm_harness.student.lerobot import checkpoint_folder
from arm_harness.teacher.prompt import PROMPT_VERSION
from arm_harness.util.files import read_text


def setup_key(setup: AnySetup) -> SetupKey:
    """A JSON object, with its keys in a fixed order."""
    identity = _identity(setup)
    content = _student_content(setup)
    return SetupKey(
        text=json.dumps(identity | {"student_sha256": content} if content else identity),
        former_text=json.dumps(_as_first_released(identity)),
    )


def experience_key(setup: AnySetup) -> str:
    return setup_key(setup).text


def _identity(setup: AnySetup) -> dict[str, Any]:
    settings = setup.settings
    if isinstance(setup, ForeignSetup):
        robot, cameras, student, teacher = "", [], setup.student, setup.teacher
    else:
        robot = setup.robot.name
        cameras = [setup.robot.ros.camera(camera.name).image for camera in setup.robot.cameras]
        student, teacher = student_identity(settings, setup.task), teacher_identity(settings)
    patch = read_text(Path(settings.patch)) if settings.patch else ""
    return {
        "task": setup.task.name,
        "robot": robot,
        "world": setup.world,
        "student": student,
        "cameras": cameras,
        "chunk_steps": settings.student.chunk_steps,
        "teacher": teacher,
        "prompt": PROMPT_VERSION,
        "features": featurizer_for(setup.generator.action_space).name,
        "patch": hashlib.sha256(patch.encode()).hexdigest()[:16] if patch else "",
    }


def _as_first_released(identity: dict[str, Any]) -> dict[str, Any]:
    """0.1.0 knew a student by its name alone, and had the first prompt. Its experience passes on once."""
    return identity | {"teacher": re.sub(r"prompt=\d+", "prompt=1", identity["teacher"]), "prompt": 1}


def _student_content(setup: AnySetup) -> str:
    """A digest of the student's files. Empty if the user named the student, or if none can be read."""
    student = setup.settings.student
    weights = student.path or (setup.task.student if student.backend == "builtin" else "")
    code = student.path.rpartition(":")[0]
    files = [Path(name) for name in (weights, code, student.profile) if name and Path(name).is_file()]
    checkpoint = checkpoint_folder(student.path) if student.backend == "lerobot" else None
    if checkpoint:
        files += sorted(checkpoint.glob("*.safetensors"))
    if student.name or not files:
        return ""
    digests = []
    for path in files:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]
