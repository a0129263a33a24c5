"""Collects demonstrations from a scripted expert that reads simulator state.

The expert only labels. So that the labels cover small mistakes, what runs is sometimes pushed off course.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from arm_harness.control.generator import Generator
from arm_harness.core.brief import Brief
from arm_harness.core.chunk import TICK_S, Setpoint
from arm_harness.core.geometry import wrap
from arm_harness.core.policy import Action
from arm_harness.robot.profile import Robot
from arm_harness.settings.task import Task
from arm_harness.sim.arm import LocalArm
from arm_harness.sim.simulation import Simulation
from arm_harness.tabletop.student.keypoints import FrontEnd
from arm_harness.tabletop.teacher.aim import Aim, Lost, take_aim
from arm_harness.util.rng import keyed_rng

FIRST_SEED = 1_000_000
CRUISE_M = 0.08 * TICK_S
TURN_RAD = 0.45 * TICK_S
FUNNEL = 5.0
"""The expert keeps this much height for each metre that it is beside its target."""
MAX_STEPS_A_GOAL = 1000


@dataclass(frozen=True, eq=False)
class Sample:
    features: NDArray[np.float32]
    goal: int
    action: Action


def expert_action(brief: Brief, aim: Aim, start: Setpoint, steps: int) -> Action:
    here_m, yaw_rad = start.tool.position_m.copy(), start.tool.yaw_rad
    offsets, shut = np.zeros((steps, 6)), np.full(steps, aim.holding)
    snug_m = min(aim.tolerance_m, 0.005)
    arrived = False
    for step in range(steps):
        turn_rad = wrap(aim.yaw_rad - yaw_rad)
        across_m = aim.target_m[:2] - here_m[:2]
        aside_m = math.hypot(*across_m)
        corners_m = aim.corners_m(here_m)
        if len(corners_m):
            across_m = (corners_m[0] - here_m[:2]) * aside_m / math.dist(corners_m[0], here_m[:2])
        astray_m = max(aside_m + 0.04 * max(abs(turn_rad) - 0.15, 0.0) - snug_m, 0.0)
        rise_m = min(aim.target_m[2] + FUNNEL * astray_m, aim.safe_z_m) - here_m[2]
        across_m *= min(max(1 - rise_m / 0.03, 0.0), 1.0) * min(1.0, 0.04 / max(aside_m, 1e-9))
        move_m = np.append(across_m, min(max(rise_m, -0.04), 0.04))
        here_m += move_m * min(0.6, CRUISE_M / max(math.hypot(*move_m), 1e-9))
        yaw_rad += min(max(0.4 * turn_rad, -TURN_RAD), TURN_RAD)
        offsets[step, :3], offsets[step, 5] = here_m - start.tool.position_m, yaw_rad - start.tool.yaw_rad
        arrived = arrived or math.dist(here_m, aim.target_m) < 0.004
        shut[step] ^= arrived and not aim.last and not aim.must_open
    return Action(offsets, np.where(shut, 0.0, brief.open_width_m), done=arrived and aim.last)


class Demonstrator:
    def __init__(self, task: Task, robot: Robot, chunk_steps: int) -> None:
        self._brief, self._chunk_steps = robot.brief(task), chunk_steps
        self._simulation = Simulation(task, robot)
        self._arm = LocalArm(robot, self._simulation)
        self._generator = Generator(robot)
        self._front_end = FrontEnd(self._brief, robot)

    def run(self, seed: int, *, clean: bool) -> tuple[list[Sample], int, bool]:
        """The samples, the steps taken, and success. A clean run is undisturbed and takes no pictures."""
        simulation, arm = self._simulation, self._arm
        simulation.reset(seed)
        start, rng = arm.begin(), keyed_rng(seed, "demonstration")
        tool, width_m = start.tool, start.width_m
        samples: list[Sample] = []
        steps = 0
        while steps < MAX_STEPS_A_GOAL * len(self._brief.moving_goals):
            aim = take_aim(self._brief, simulation.truth.placements().get, tool, width_m)
            if isinstance(aim, Lost):
                break
            action = expert_action(self._brief, aim, start, self._chunk_steps)
            length = self._chunk_steps
            if not clean:
                samples.append(Sample(self._front_end(arm.observe())[0], aim.goal, action))
                action, length = _pushed(action, aim, start, rng), int(rng.integers(3, 9))
            chunk = self._generator.from_action(action, start, 0, 0).prefix(length)
            receipt = arm.execute(chunk)
            steps += chunk.steps
            if receipt.refusal or action.done or (not clean and rng.random() < 0.35):
                receipt = arm.brake()
            if action.done and math.dist(receipt.reached.position_m, aim.target_m) < 0.005:
                break
            start, tool, width_m = receipt.commanded, receipt.reached, receipt.reached_width_m
        return samples, steps, bool(simulation.outcome().success)

    def close(self) -> None:
        self._simulation.close()


def _pushed(action: Action, aim: Aim, start: Setpoint, rng: np.random.Generator) -> Action:
    if rng.random() < 0.5 or np.ptp(action.widths_m) or (action.widths_m[0] == 0) != aim.holding:
        return action
    height_m = (
        min(start.tool.position_m[2], start.tool.position_m[2] + action.offsets[-1, 2]) - aim.target_m[2]
    )
    room_m = 0.012 if height_m > aim.engage_m else aim.tolerance_m / 2
    push = rng.normal(size=6) * (room_m, room_m, room_m / 3, 0, 0, 0.06)
    return replace(
        action, offsets=action.offsets + np.arange(1, len(action.offsets) + 1)[:, None] / 10 * push
    )
