"""Who commands the arm, where that is not the student under review."""

from functools import partial
from pathlib import Path

from arm_harness.errors import BadInput
from arm_harness.harness.episode import CommandSource
from arm_harness.programs.frozen import Origin, scene_sha256
from arm_harness.programs.sources import model_drives, program_source
from arm_harness.run.setup import Setup
from arm_harness.run.students import student_identity
from arm_harness.settings.schema import Settings


def command_source(settings: Settings) -> CommandSource | None:
    """None for the student under review."""
    if settings.drive == "student" and not settings.program:
        return None
    if settings.patch:
        # Ignoring a keep-out zone in silence would be worse than refusing.
        raise BadInput("--patch screens the student's chunks, so it cannot go with --drive or --program")
    if not settings.program:
        return partial(
            model_drives, drive=settings.drive, limits=settings.doors, history=settings.teacher.history
        )
    if settings.drive != "student":
        raise BadInput(f"--program runs with no model, so it cannot go with --drive {settings.drive}")
    return program_source(Path(settings.program), settings.doors)


def program_origin(setup: Setup) -> Origin:
    settings = setup.settings
    return Origin(
        task=settings.task,
        robot=settings.robot,
        disturb=settings.disturb,
        student=student_identity(settings, setup.task),
        scene_sha256=scene_sha256(setup.task, setup.robot),
    )
