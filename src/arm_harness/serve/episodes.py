"""Plugs one client's episode into the loop that every other way of running uses."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from arm_harness.errors import one_line
from arm_harness.harness.budget import Budget
from arm_harness.harness.events import Event, Proposal, Result
from arm_harness.harness.plant import Loaded, Parts
from arm_harness.observation import Observation
from arm_harness.run.runner import Runner
from arm_harness.run.setup import ForeignSetup
from arm_harness.run.students import make_generator, student_identity
from arm_harness.run.teachers import teacher_identity
from arm_harness.run.wiring import Arbiters
from arm_harness.serve.answers import can_pad
from arm_harness.serve.checks import check_request
from arm_harness.serve.client import Client, Opening
from arm_harness.serve.crews import Crew
from arm_harness.serve.held_events import HeldEvents
from arm_harness.serve.observations import images_of
from arm_harness.serve.plant import ClientPlant
from arm_harness.settings.schema import Settings
from arm_harness.settings.task import Budgets, Task
from arm_harness.student.adapter import ForeignPolicy
from arm_harness.student.inputs import foreign_inputs
from arm_harness.student.openpi import OpenpiClient
from arm_harness.student.profile import Profile
from arm_harness.student.requests import MAX_INSTRUCTION_CHARS, with_instruction

BUDGETS = Budgets(steps=100_000, calls=100_000)
"""It is the client that ends an episode. The teacher's own caps on calls, tokens and cost still hold."""
NO_INSTRUCTION = "The client did not say what the task is."
_NAME_CHARS = 48


def rows_to_run(settings: Settings, profile: Profile | None) -> int | None:
    """How many rows of each chunk the user says that a client runs."""
    return (
        settings.serve.rows or settings.student.chunk_steps or (profile.actions.execute if profile else None)
    )


def forwards_requests(settings: Settings) -> bool:
    """Whether the policy takes the client's request as it is. Otherwise one is made from the observation."""
    student = settings.student
    return student.backend == settings.serve.wire or (student.backend == "python" and not student.profile)


def run_episode(
    settings: Settings,
    crew: Crew,
    client: Client,
    opening: Opening,
    seed: int,
    *,
    mention: Callable[[str], None],
    arbiters: Arbiters,
    budget: Budget,
) -> Result:
    """`mention` gets the line that says what was taken as what."""
    check = partial(check_request, settings, settings.serve.instruction or opening.task)
    check(opening.request)
    setup = _setup(settings, crew.profile, opening)

    def inputs_for(observation: Observation) -> dict[Any, Any]:
        request = plant.request
        if not forwards_requests(settings):
            instruction = request.contents.instruction or settings.serve.instruction
            return foreign_inputs(
                crew.profile, replace(observation, images=images_of(request, crew.profile)), instruction
            )
        if observation.instruction in ("", one_line(request.contents.instruction, MAX_INSTRUCTION_CHARS)):
            return dict(request.fields)
        where = request.contents.instruction_at or (client.instruction_key,)
        return with_instruction(request.fields, where, observation.instruction)

    def describe(event: Event) -> None:
        if isinstance(event, Proposal) and event.chunk.id == 1:
            rows, columns = event.chunk.rows.shape
            mention(
                f"taken as {opening.request.contents}; actions: {rows} rows of {columns} columns, "
                f"of which the client runs {min(opening.fixed_rows or rows, rows)} rows (see --rows)"
            )

    def loaded() -> Loaded:
        policy = crew.policy
        if isinstance(policy, OpenpiClient) and policy.keeps_connection and policy.metadata is not greeting:
            arbiters.recheck()  # The policy's server hung up, and may have come back as another.
        return {**crew.files, "rows": str(max_rows or "")}

    greeting = getattr(crew.policy, "metadata", None)
    max_rows = opening.fixed_rows or rows_to_run(settings, crew.profile)
    # An openpi client gets the whole answer, whatever part of it we believe that it runs.
    student = ForeignPolicy(crew.policy, inputs_for, crew.profile, None if opening.fixed_rows else max_rows)
    held = HeldEvents()
    plant = ClientPlant(
        client,
        opening,
        student=student,
        check=check,
        profile=crew.profile,
        space=setup.generator,
        after_send=held.release,
    )
    parts = Parts(arm=plant, student=student, teacher=crew.teacher, world=plant, loaded=loaded)
    # The live view may stop the episode, and so must hear of a chunk before the client does.
    runner = Runner(
        setup, parts, relay=list if settings.view else held.relay, arbiters=arbiters, budget=budget
    )
    return runner.run(seed, [describe])


def _setup(settings: Settings, profile: Profile | None, opening: Opening) -> ForeignSetup:
    contents = opening.request.contents
    instruction = one_line(
        contents.instruction or settings.serve.instruction or opening.task, MAX_INSTRUCTION_CHARS
    )
    task = Task(
        name=_task_name(opening.task or settings.serve.instruction),
        instruction=instruction or NO_INSTRUCTION,
        budgets=BUDGETS,
    )
    world = f"{opening.benchmark or settings.serve.wire} with {len(contents.state)} state values"
    return ForeignSetup(
        settings=settings,
        task=task,
        world=", ".join((world, *contents.pictures)),
        student=student_identity(settings, task),
        teacher=teacher_identity(settings),
        generator=make_generator(settings, profile, opening.gripper_columns),
        step_s=1 / profile.rate_hz if profile else ForeignSetup.step_s,
        withheld=_withheld(settings, profile, opening),
        lockstep=False,
        rows_run=opening.fixed_rows,
    )


def _withheld(settings: Settings, profile: Profile | None, opening: Opening) -> tuple[str, ...]:
    """A cut that the client could not take is not offered to a model or a person.

    A Python teacher need not read the offer. Its cut is refused by `Answers`, and the policy samples again.
    """
    if opening.fixed_rows is None or can_pad(profile) or settings.teacher.provider == "python":
        return ()
    return ("approve_prefix",)


def _task_name(task: str) -> str:
    """Fit for a folder. One that loses more than its spaces gets a digest, so that no two tasks share it."""
    words = re.findall(r"[a-z0-9]+", task.lower())
    name = "-".join(words)[:_NAME_CHARS].rstrip("-") or "task"
    if not task or name == re.sub(r"[ _]", "-", task.lower().rstrip(".")):
        return name
    return f"{name}-{hashlib.sha256(task.encode(errors='replace')).hexdigest()[:6]}"
