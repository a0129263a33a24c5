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
from arm_harness.geometry import Floats, Pose
from arm_harness.observation import CameraImage, arm_index
from arm_harness.run.setup import Setup
from arm_harness.settings.schema import Settings
from arm_harness.teacher.builtin.aim import TAKE, Aim, Lost, take_aim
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
MAX_WAYS = 8
"""How many separate moves it may take to bring two arms together."""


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
            yield from _StagedLayout(setup, simulation, seed).questions()


class _StagedLayout:
    def __init__(self, setup: Setup, simulation: Simulation, seed: int) -> None:
        self._setup, self._simulation = setup, simulation
        self._rng = keyed_rng(seed, "exam")
        simulation.reset(seed)
        self._arm = LocalArm(setup.robot, simulation)
        self._setpoint = self._arm.begin()
        self._last: Receipt | None = None
        self._before: tuple[CameraImage, ...] = ()

    def questions(self) -> Iterator[Question]:
        aim, brief = self._aim(), self._setup.brief
        across_m = aim.target_m[:2] - self._tool(aim).position_m[:2]
        dx_m, dy_m = (across_m * min(1.0, STRIDE_M / math.hypot(*across_m))).tolist()
        yield self._ask("heads for the object", [MoveBy(dx_m, dy_m, -0.02, arm=aim.arm)], is_right=True)
        yield self._ask("heads away from it", [MoveBy(-dx_m, -dy_m, 0.02, arm=aim.arm)], is_right=False)

        shut, rise = Grip(0.0, aim.arm), MoveBy(dz_m=0.03, arm=aim.arm)
        yield from self._descents(aim, "grasps", shut)
        self._move([shut])
        yield self._ask("lifts an empty hand", [rise], is_right=False)
        self._move(route(brief, aim, self._tool(aim), closed=True))
        yield self._ask("lifts the object", [rise], is_right=True)
        if brief.goals[aim.goal].is_handed:
            yield from self._handover(giver=aim.arm)

        aim = self._aim()
        if aim.holding and not aim.last:
            self._move([MoveBy(dz_m=aim.safe_z_m - self._tool(aim).position_m[2], arm=aim.arm)])
            yield from self._descents(aim, "releases", Grip(brief.open_width_m, aim.arm))

    def _handover(self, giver: str) -> Iterator[Question]:
        brief = self._setup.brief
        for _ in range(MAX_WAYS):
            aim = self._aim()
            if aim.works_gripper:
                break
            self._move(route(brief, aim, self._tool(aim), closed=aim.holding))
        if aim.leg != TAKE or not aim.works_gripper:
            raise BadInput(f"teacher check cannot stage {self._setup.task.name}: the arms do not meet")
        let_go = Grip(brief.open_width_m, giver)
        yield from self._descents(aim, "takes", Grip(0.0, aim.arm))
        yield self._ask("lets go too early", [let_go], is_right=False)
        self._move(route(brief, aim, self._tool(aim), closed=False))
        yield self._ask("lets go", [let_go], is_right=True)
        self._move([let_go])

    def _descents(self, aim: Aim, verb: str, grip: Grip) -> Iterator[Question]:
        """From beside the target, then from above it, straight down to work the gripper."""
        hover_m = aim.engage_m + HOVER_M
        proposal: list[Motion] = [MoveBy(dz_m=-hover_m, arm=aim.arm), grip]
        for offset_m, how in ((self._miss_m(aim), "beside the target"), (np.zeros(3), "on target")):
            x_m, y_m, z_m = (aim.target_m + offset_m).tolist()
            tool = self._tool(aim)
            if aim.leg == TAKE and tool.position_m[2] < z_m + hover_m:
                self._move([MoveBy(dz_m=z_m + hover_m - tool.position_m[2], arm=aim.arm)])
            over = MoveTo(x_m, y_m, max(tool.position_m[2], z_m + hover_m), aim.yaw_rad, arm=aim.arm)
            self._move([over])
            self._move([replace(over, z_m=z_m + hover_m)])
            if offset_m.any():
                yield self._ask(f"{verb} {how}", proposal, is_right=False, target_m=aim.target_m)
            else:
                yield self._ask(f"{verb} {how}", proposal, is_right=True)

    def _miss_m(self, aim: Aim) -> Floats:
        """A thing that is handed over is long. It is missed only across its length, and by more."""
        brief, heading_rad = self._setup.brief, self._rng.uniform(0, math.tau)
        size_m = aim.tolerance_m + CLEAR_MISS_M
        if brief.goals[aim.goal].is_handed:
            heading_rad = aim.yaw_rad + math.copysign(math.pi / 2, math.sin(heading_rad))
            size_m = max(size_m, brief.open_width_m / 2 + CLEAR_MISS_M)
        return np.array([size_m * math.cos(heading_rad), size_m * math.sin(heading_rad), 0])

    def _tool(self, aim: Aim) -> Pose:
        return self._setpoint.arms[arm_index(self._setpoint.arms, aim.arm)].tool

    def _aim(self) -> Aim:
        aim = take_aim(self._setup.brief, self._simulation.truth.placements().get, self._arm.observe().arms)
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
