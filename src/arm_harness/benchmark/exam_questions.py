"""Stages the moments of `teacher check` in the simulator, whose own state gives the right answers."""

import math
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import count, islice

import numpy as np

from arm_harness.benchmark.exam_metaworld import metaworld_questions
from arm_harness.control.chunk import MAX_CHUNK_STEPS, Receipt
from arm_harness.control.primitives import Grip, Motion, MoveBy, MoveTo
from arm_harness.errors import BadInput
from arm_harness.geometry import Floats
from arm_harness.observation import CameraImage
from arm_harness.run.setup import Setup
from arm_harness.settings.schema import Settings
from arm_harness.teacher.builtin.aim import Aim, Lost, take_aim
from arm_harness.teacher.builtin.route import route
from arm_harness.teacher.exam import Question
from arm_harness.teacher.pictures import fitted
from arm_harness.teacher.request import Request
from arm_harness.util.rng import keyed_rng
from arm_harness.worlds.sim.arm import LocalArm
from arm_harness.worlds.sim.simulation import Simulation

HOVER_M = 0.015
"""Above where parts can touch."""
CLEAR_MISS_M = 0.008
"""A wrong proposal misses by the task's tolerance and this much more, so that the answer is beyond doubt."""
STRIDE_M = 0.05


def stage_questions(settings: Settings, number: int) -> list[Question]:
    """From the layouts of `settings.seed` on. Right and wrong proposals come in pairs, in a random order."""
    with closing(
        metaworld_questions(settings) if settings.env else _questions(Setup.load(settings))
    ) as endless:
        staged = list(islice(endless, number))
    shuffled = [staged[index] for index in keyed_rng(settings.seed, "exam order").permutation(number)]
    return [replace(each, request=replace(each.request, id=index)) for index, each in enumerate(shuffled, 1)]


def _questions(setup: Setup) -> Generator[Question, None, None]:
    settings = setup.settings
    if not setup.brief.moving_goals:
        raise BadInput(f"teacher check needs a task with goals, and {setup.task.name} has none")
    with closing(Simulation(setup.task, setup.robot, image_px=settings.teacher.rendered_px)) as simulation:
        for seed in count(settings.seed):
            yield from _Layout(setup, simulation, seed).questions()


class _Layout:
    def __init__(self, setup: Setup, simulation: Simulation, seed: int) -> None:
        self._setup, self._simulation = setup, simulation
        self._rng = keyed_rng(seed, "exam")
        simulation.reset(seed)
        self._arm = LocalArm(setup.robot, simulation)
        self._setpoint = self._arm.begin()
        self._last: Receipt | None = None
        self._before: tuple[CameraImage, ...] = ()

    def questions(self) -> Iterator[Question]:
        aim = self._aim()
        across_m = aim.target_m[:2] - self._setpoint.arm.tool.position_m[:2]
        dx_m, dy_m = (across_m * min(1.0, STRIDE_M / math.hypot(*across_m))).tolist()
        yield self._ask("heads for the object", [MoveBy(dx_m=dx_m, dy_m=dy_m, dz_m=-0.02)], is_right=True)
        yield self._ask("heads away from it", [MoveBy(dx_m=-dx_m, dy_m=-dy_m, dz_m=0.02)], is_right=False)

        yield from self._descents(aim, "grasps", Grip(0.0))
        self._move([Grip(0.0)])
        rise = MoveBy(dz_m=0.03)
        yield self._ask("lifts an empty hand", [rise], is_right=False)
        self._move(route(self._setup.brief, aim, self._setpoint.arm.tool, closed=True))
        yield self._ask("lifts the object", [rise], is_right=True)

        aim = self._aim()
        if aim.holding and not aim.last:
            self._move([MoveBy(dz_m=aim.safe_z_m - self._setpoint.arm.tool.position_m[2])])
            yield from self._descents(aim, "releases", Grip(self._setup.brief.open_width_m))

    def _descents(self, aim: Aim, verb: str, grip: Grip) -> Iterator[Question]:
        """From beside the target, then from above it, straight down to work the gripper."""
        heading_rad = self._rng.uniform(0, math.tau)
        miss_m = (aim.tolerance_m + CLEAR_MISS_M) * np.array(
            [math.cos(heading_rad), math.sin(heading_rad), 0]
        )
        hover_m = aim.engage_m + HOVER_M
        proposal: list[Motion] = [MoveBy(dz_m=-hover_m), grip]
        for offset_m, how in ((miss_m, "beside the target"), (np.zeros(3), "on target")):
            x_m, y_m, z_m = (aim.target_m + offset_m).tolist()
            over = MoveTo(x_m, y_m, max(self._setpoint.arm.tool.position_m[2], z_m + hover_m), aim.yaw_rad)
            self._move([over])
            self._move([replace(over, z_m=z_m + hover_m)])
            if offset_m.any():
                yield self._ask(f"{verb} {how}", proposal, is_right=False, target_m=aim.target_m)
            else:
                yield self._ask(f"{verb} {how}", proposal, is_right=True)

    def _aim(self) -> Aim:
        arm = self._arm.observe().arm
        aim = take_aim(self._setup.brief, self._simulation.truth.placements().get, [arm])
        if isinstance(aim, Lost):
            raise BadInput(f"teacher check cannot stage {self._setup.task.name}: {aim.reason}")
        return aim

    def _move(self, motions: Sequence[Motion]) -> None:
        path = self._setup.generator.from_motions(motions, self._setpoint, self._setpoint.arms)
        self._before = self._arm.observe().images
        for first in range(0, path.steps, MAX_CHUNK_STEPS):
            chunk = path[first : first + MAX_CHUNK_STEPS]
            receipt = self._arm.execute(chunk)
            if receipt.refusal:
                raise BadInput(f"teacher check cannot stage {self._setup.task.name}: {receipt.refusal}")
            self._setpoint = receipt.commanded
        self._last = replace(self._arm.brake(), steps=path.steps)
        self._setpoint = self._last.commanded

    def _ask(
        self, name: str, motions: Sequence[Motion], *, is_right: bool, target_m: Floats | None = None
    ) -> Question:
        setup, teacher, seen = self._setup, self._setup.settings.teacher, self._arm.observe()
        path = setup.generator.from_motions(motions, self._setpoint, self._setpoint.arms)
        request = Request(
            id=0,
            brief=setup.brief,
            observation=seen,
            proposal=path,
            last=self._last,
            before=self._before,
            decisions=setup.decisions,
            correction_steps=teacher.correction_steps,
            error_m=teacher.error_m,
        )
        return Question(name=name, request=fitted(request, teacher), is_right=is_right, target_m=target_m)
