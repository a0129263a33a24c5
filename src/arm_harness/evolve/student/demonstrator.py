"""Collects demonstrations from a scripted expert. It is privileged: it reads simulator state.

The expert only labels. So that the labels cover small mistakes, what runs is sometimes pushed off course.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from arm_harness.brief import Brief
from arm_harness.control.generator import MotionGenerator
from arm_harness.evolve.student.samples import CRUISE_M, TURN_RAD, Sample
from arm_harness.geometry import Floats, wrap
from arm_harness.observation import ArmState, arm_index
from arm_harness.robot.profile import Robot
from arm_harness.settings.task import Task
from arm_harness.student.builtin.keypoints import FrontEnd
from arm_harness.student.builtin.network import MOVE_COLUMNS, while_others_wait
from arm_harness.student.contract import Action
from arm_harness.teacher.builtin.aim import Aim, Lost, take_aim
from arm_harness.util.rng import keyed_rng
from arm_harness.worlds.sim.arm import LocalArm
from arm_harness.worlds.sim.simulation import Simulation

FIRST_SEED = 1_000_000
TRIES_A_DEMONSTRATION = 3
MAX_STEPS_A_GOAL = 1000
FUNNEL = 5.0
"""The expert keeps this much height for each metre that it is beside its target."""
LOOK_AHEAD_M = 0.04
ARRIVED_M = 0.004
PUSHED_SHARE = 0.5
BRAKED_SHARE = 0.35
"""A reviewed student often proposes from rest, so some demonstrations must start there."""


@dataclass(frozen=True)
class Demonstration:
    samples: list[Sample]
    steps: int
    success: bool


def expert_action(brief: Brief, aim: Aim, start: ArmState, steps: int) -> Action:
    here_m, yaw_rad = start.tool.position_m.copy(), start.tool.yaw_rad
    offsets, shut = np.zeros((steps, 6)), np.full(steps, aim.holding)
    arrived = False
    for step in range(steps):
        turn_rad = wrap(aim.yaw_rad - yaw_rad)
        here_m += _expert_step(aim, here_m, turn_rad)
        yaw_rad += np.clip(0.4 * turn_rad, -TURN_RAD, TURN_RAD)
        offsets[step, MOVE_COLUMNS] = (
            *(here_m - start.tool.position_m),
            yaw_rad - start.tool.yaw_rad,
        )
        arrived = arrived or math.dist(here_m, aim.target_m) < ARRIVED_M
        if arrived and aim.works_gripper and not aim.must_open:
            shut[step] = not aim.holding
    return Action(offsets, np.where(shut, 0.0, brief.open_width_m), done=arrived and aim.last)


def _expert_step(aim: Aim, here_m: Floats, turn_rad: float) -> Floats:
    """Down a funnel about the target: the tool rises before it crosses, and descends as it gets in line."""
    across_m = aim.target_m[:2] - here_m[:2]
    aside_m = math.hypot(*across_m)
    corners_m = aim.corners_m(here_m)
    if len(corners_m):
        across_m = (corners_m[0] - here_m[:2]) * aside_m / math.dist(corners_m[0], here_m[:2])

    askew_m = 0.04 * max(abs(turn_rad) - 0.15, 0.0)
    astray_m = max(aside_m + askew_m - min(aim.tolerance_m, 0.005), 0.0)
    rise_m = min(aim.target_m[2] + FUNNEL * astray_m, aim.safe_z_m) - here_m[2]
    high_enough = np.clip(1 - rise_m / 0.03, 0.0, 1.0)

    across_m *= high_enough * min(1.0, LOOK_AHEAD_M / max(aside_m, 1e-9))
    move_m = np.append(across_m, np.clip(rise_m, -LOOK_AHEAD_M, LOOK_AHEAD_M))
    return move_m * min(0.6, CRUISE_M / max(math.hypot(*move_m), 1e-9))


class Demonstrator:
    def __init__(self, task: Task, robot: Robot, chunk_steps: int) -> None:
        self._brief, self._chunk_steps = robot.brief(task), chunk_steps
        self._simulation = Simulation(task, robot)
        self._arm = LocalArm(robot, self._simulation)
        self._generator = MotionGenerator(robot)
        self._front_end = FrontEnd(self._brief, robot)

    def successes(self, count: int) -> Iterator[Demonstration]:
        """The first `count` that succeed, or fewer if most fail. They are the same ones every time."""
        found = 0
        for seed in range(FIRST_SEED, FIRST_SEED + TRIES_A_DEMONSTRATION * count):
            demonstration = self.run(seed, clean=False)
            if demonstration.success:
                yield demonstration
                found += 1
            if found == count:
                return

    def run(self, seed: int, *, clean: bool) -> Demonstration:
        """A clean run is never pushed, and takes no pictures, so it has no samples."""
        self._simulation.reset(seed)
        start, rng = self._arm.begin(), keyed_rng(seed, "demonstration")
        measured = start.arms
        samples: list[Sample] = []
        steps = 0
        while steps < MAX_STEPS_A_GOAL * len(self._front_end.legs):
            aim = take_aim(self._brief, self._simulation.truth.placements().get, measured)
            if isinstance(aim, Lost):
                break
            arm = arm_index(measured, aim.arm)
            action = expert_action(self._brief, aim, start.arms[arm], self._chunk_steps)
            length = self._chunk_steps
            if not clean:
                samples.append(self._sample(aim, action))
                action = _pushed(action, aim, start.arms[arm], rng)
                length = int(rng.integers(3, 9))
            of_all = while_others_wait(action, arm, start.arms, self._brief.open_width_m)
            chunk = self._generator.from_action(of_all, start).prefix(length)
            receipt = self._arm.execute(chunk)
            steps += chunk.steps
            if receipt.refusal or action.done or (not clean and rng.random() < BRAKED_SHARE):
                receipt = self._arm.brake()
            if action.done and math.dist(receipt.measured[arm].tool.position_m, aim.target_m) < 0.005:
                break
            start, measured = receipt.commanded, receipt.measured
        return Demonstration(samples, steps, success=bool(self._simulation.outcome().success))

    def close(self) -> None:
        self._simulation.close()

    def _sample(self, aim: Aim, action: Action) -> Sample:
        features, _ = self._front_end(self._arm.observe())
        return Sample(
            features=features,
            goal=self._front_end.legs.index((aim.goal, aim.leg)),
            moves=action.offsets[:, MOVE_COLUMNS],
            shut=action.widths_m == 0,
            done=action.done,
        )


def _pushed(action: Action, aim: Aim, start: ArmState, rng: np.random.Generator) -> Action:
    """The action with a random drift, which is smaller near contact. One that works the gripper is kept."""
    grips = ((action.widths_m == 0) != aim.holding).any()
    if rng.random() < 1 - PUSHED_SHARE or grips:
        return action
    lowest_m = start.tool.position_m[2] + min(action.offsets[-1, 2], 0.0)
    room_m = 0.012 if lowest_m - aim.target_m[2] > aim.engage_m else aim.tolerance_m / 2
    push = rng.normal(size=6) * (room_m, room_m, room_m / 3, 0, 0, 0.06)
    ramp = np.arange(1, len(action.offsets) + 1)[:, None] / 10
    return replace(action, offsets=action.offsets + ramp * push)
