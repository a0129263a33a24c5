"""Turns the settings of `sim --env` into a foreign world with its student and its teacher."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arm_harness.errors import BadInput
from arm_harness.harness.plant import Parts
from arm_harness.run.identity import files_of
from arm_harness.run.setup import ALL_DECISIONS, ForeignSetup
from arm_harness.run.students import foreign_profile, make_generator, make_row_student, student_identity
from arm_harness.run.teachers import make_teacher, teacher_identity
from arm_harness.settings.schema import Settings
from arm_harness.settings.task import Budgets, Task
from arm_harness.student.contract import Policy
from arm_harness.student.profile import load_profile
from arm_harness.student.space import ForeignSpace
from arm_harness.teacher.calls import CheckedReviewer, InlineTeacher
from arm_harness.worlds.envs import expert
from arm_harness.worlds.envs.cloning import cached_student
from arm_harness.worlds.envs.plant import WorldPlant
from arm_harness.worlds.envs.student import GRIPPER_COLUMN, ClonedStudent
from arm_harness.worlds.envs.world import ForeignWorld, open_world

MAX_BUDGET = 100_000


@contextmanager
def open_env(settings: Settings) -> Iterator[tuple[ForeignSetup, Parts]]:
    """Starts the world that `settings.env` names, and ends it afterwards."""
    has_expert = settings.teacher.provider == "builtin"
    has_clone = settings.student.backend == "builtin"
    files = files_of(settings)
    own_teacher = None if has_expert else make_teacher(settings)
    generator = _generator(settings)
    with open_world(settings.env, settings.envs) as world:
        task = env_task(settings, world)
        student: Policy
        if has_clone:
            student, student_name = _clone(settings, world)
        else:
            student = make_row_student(settings, task.instruction)
            student_name = student_identity(settings, task)
        setup = ForeignSetup(
            settings=settings,
            task=task,
            world=_world_identity(settings, world),
            student=student_name,
            teacher=expert.IDENTITY if has_expert else teacher_identity(settings),
            generator=generator,
            step_s=world.step_s,
            withheld=tuple({*ALL_DECISIONS} - {*expert.DECISIONS}) if has_expert else (),
        )
        render = settings.envs.render
        if render is None:
            render = settings.evidence.enabled or not (has_expert and has_clone)
        needs_pictures = settings.teacher.provider not in ("builtin", "python") and settings.asks_teacher
        if needs_pictures and not (render and world.cameras):
            cause = (
                "envs.render is false"
                if world.cameras
                else f"{settings.env} has no picture and cannot render"
            )
            raise BadInput(f"the teacher would be blind: {cause}")
        generator.keep_within(world.low, world.high)
        plant = WorldPlant(world, render=render, space=generator)
        teacher = own_teacher or InlineTeacher(CheckedReviewer(expert.Expert(world)))
        yield setup, Parts(arm=plant, student=student, teacher=teacher, world=plant, loaded=lambda: files)


def env_task(settings: Settings, world: ForeignWorld) -> Task:
    limits = [limit for limit in (settings.envs.max_steps, world.max_steps) if limit]
    if not limits:
        raise BadInput(f"{settings.env} sets no limit on an episode's steps; set envs.max_steps")
    steps = min(*limits, MAX_BUDGET)
    name = re.sub(r"[^A-Za-z0-9_-]", "-", settings.env.rpartition(":")[2])[-64:]
    return Task(
        name=name,
        instruction=settings.envs.instruction or name.replace("-", " "),
        budgets=Budgets(steps=steps, calls=steps),
    )


def _clone(settings: Settings, world: ForeignWorld) -> tuple[ClonedStudent, str]:
    given = settings.student.path
    path = Path(given) if given else cached_student(world, settings.envs.demonstrations)
    student = ClonedStudent.load(path, settings.student.chunk_steps)
    return student, settings.student.name or f"cloned:{student.digest}"


def _world_identity(settings: Settings, world: ForeignWorld) -> str:
    """Other arguments may make another world, and other words or pictures another student or teacher."""
    kind, envs = settings.env.partition(":")[0], settings.envs
    if not (envs.arguments or envs.instruction or envs.cameras):
        return kind
    options = json.dumps([envs.arguments, envs.instruction, world.cameras], sort_keys=True)
    return f"{kind} {hashlib.sha256(options.encode()).hexdigest()[:12]}"


def _generator(settings: Settings) -> ForeignSpace:
    """Any other teacher than the expert corrects with motions, and so must be told what the actions mean."""
    profile = foreign_profile(settings)
    if profile or not settings.env.startswith("metaworld:"):
        return make_generator(settings, profile)
    if settings.teacher.provider == "builtin":
        return make_generator(settings, None, gripper_columns=(GRIPPER_COLUMN,))
    return make_generator(settings, load_profile("metaworld"))
