"""Stages the moments of `teacher check` in Meta-World, whose scripted expert gives the right answers.

A right proposal is the expert's own. A wrong one comes from the same expert with a steady aiming error, in an
episode that the error loses, at a moment at which the hand is clearly astray and the true expert objects.
"""

import math
from collections.abc import Generator, Iterator
from itertools import count

import numpy as np

from arm_harness.control.chunk import Chunk
from arm_harness.errors import BadInput
from arm_harness.geometry import Floats
from arm_harness.run.envs import env_task
from arm_harness.run.setup import ALL_DECISIONS
from arm_harness.run.students import make_generator
from arm_harness.settings.schema import Settings
from arm_harness.student.profile import load_profile
from arm_harness.teacher.exam import Question
from arm_harness.teacher.pictures import fitted
from arm_harness.teacher.request import Request
from arm_harness.util.rng import keyed_rng
from arm_harness.worlds.envs.expert import objection_to
from arm_harness.worlds.envs.plant import WorldPlant
from arm_harness.worlds.envs.student import CHUNK_STEPS, HAND
from arm_harness.worlds.envs.world import ForeignWorld, open_world

AIMING_ERROR_M = 0.05
"""About the size of Meta-World's objects, and half the gripper's opening."""
ASTRAY_M = 0.03
"""From all of the true expert's path. Nearer to it, a different proposal may do as well."""
MAX_IDLE_LAYOUTS = 100
"""A task is given up after this many layouts in a row in which the aiming error does no harm."""


def metaworld_questions(settings: Settings) -> Generator[Question, None, None]:
    """A right and a wrong one from each layout, without end."""
    if not settings.env.startswith("metaworld:"):
        raise BadInput("teacher check knows the right answers only in our own simulator and in Meta-World")
    with open_world(settings.env, settings.envs) as world:
        stage, last_used = _MetaWorldStage(settings, world), settings.seed
        for seed in count(settings.seed):
            for question in stage.pair(seed):
                last_used = seed
                yield question
            if seed - last_used >= MAX_IDLE_LAYOUTS:
                raise BadInput(
                    f"teacher check cannot stage {settings.env}: an aiming error does no harm there"
                )


class _MetaWorldStage:
    def __init__(self, settings: Settings, world: ForeignWorld) -> None:
        self._settings, self._world = settings, world
        self._space = make_generator(settings, load_profile("metaworld"))
        self._plant = WorldPlant(world, render=True, space=self._space)

    def pair(self, seed: int) -> Iterator[Question]:
        world, rng = self._world, keyed_rng(seed, f"exam {self._world.name}")
        heading_rad = rng.uniform(0, math.tau)
        error_m = AIMING_ERROR_M * math.cos(heading_rad), AIMING_ERROR_M * math.sin(heading_rad), 0.0
        world.reset(seed)
        right, wrong = (world.look_ahead(world.max_steps or 0, each) for each in ((0, 0, 0), error_m))
        if wrong.success or not right.success:
            return
        # Both come from the same span of time, or the step's number would give the answer away.
        steps = range(CHUNK_STEPS, len(right.rows) - CHUNK_STEPS, CHUNK_STEPS)
        faults = []
        for step in steps:
            world.step(wrong.rows[step - CHUNK_STEPS : step])
            off_m = np.linalg.norm(right.states[:, HAND] - wrong.states[step + CHUNK_STEPS - 1, HAND], axis=1)
            proposed = wrong.rows[step : step + CHUNK_STEPS]
            if off_m.min() > ASTRAY_M and objection_to(proposed, world.look_ahead(CHUNK_STEPS).rows):
                faults.append(step)
        if faults:
            yield Question("aims true", self._request(seed, right.rows, rng.choice(faults)), is_right=True)
            yield Question("aims off", self._request(seed, wrong.rows, rng.choice(faults)), is_right=False)

    def _request(self, seed: int, rows: Floats, step: int) -> Request:
        """About the chunk of these rows that starts at `step`."""
        settings, plant, space = self._settings, self._plant, self._space
        earlier, last, proposed = np.split(rows[: step + CHUNK_STEPS], [step - CHUNK_STEPS, step])
        plant.reset(seed)
        if len(earlier):
            plant.execute(Chunk(earlier))
        before, receipt = plant.observe().images, plant.execute(Chunk(last))
        request = Request(
            id=0,
            brief=space.brief(env_task(settings, self._world).instruction),
            observation=plant.observe(),
            proposal=space.from_rows(proposed, space.action_space, receipt.commanded),
            last=receipt,
            before=before,
            decisions=ALL_DECISIONS,
            correction_steps=settings.teacher.correction_steps,
            error_m=settings.teacher.error_m,
        )
        return fitted(request, settings.teacher)
