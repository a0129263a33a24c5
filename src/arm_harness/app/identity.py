"""Names the setup that experience belongs to. Trust earned under one never serves another."""

import hashlib
import json
from pathlib import Path

from arm_harness.app.setup import Setup
from arm_harness.app.students import student_identity
from arm_harness.app.teachers import teacher_identity
from arm_harness.arbiter.features import FEATURE_VERSION
from arm_harness.teacher.prompt import PROMPT_VERSION
from arm_harness.util.files import read_text


def experience_key(setup: Setup) -> str:
    """A JSON object, with its keys in a fixed order."""
    settings, robot = setup.settings, setup.robot
    patch = read_text(Path(settings.patch)) if settings.patch else ""
    return json.dumps({
        "task": setup.task.name,
        "robot": robot.name,
        "world": "hardware" if settings.hardware.enabled else "simulation",
        "student": student_identity(settings, setup.task),
        "cameras": [robot.ros.camera(camera.name).image for camera in robot.cameras],
        "chunk_steps": settings.student.chunk_steps,
        "teacher": teacher_identity(settings),
        "prompt": PROMPT_VERSION,
        "features": FEATURE_VERSION,
        "patch": hashlib.sha256(patch.encode()).hexdigest()[:16] if patch else "",
    })  # fmt: skip
