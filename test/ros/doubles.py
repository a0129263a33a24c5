"""A student and teachers that need no scene, for tests of the graph itself."""

import math
import random
import time

import numpy as np

from arm_harness.control.chunk import TICK_S
from arm_harness.student.contract import Action
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.replies import Verdict
from one_arm import straight_chunk


class Circler:
    """Draws circles of 2 cm at 0.08 m/s, and never finishes."""

    def reset(self):
        self.angle = 0.0

    def infer(self, observation):
        angles = self.angle + 0.2 * np.arange(11)
        self.angle = angles[-1] % math.tau
        places = 0.02 * np.column_stack((np.cos(angles), np.sin(angles), *np.zeros((4, 11))))
        return Action(places[1:] - places[0], np.full(10, 0.08))


class SlowPair(Circler):
    """Circles with two arms. It takes 300 ms, give or take half a tick, so chunks come at any phase."""

    def infer(self, observation):
        time.sleep(0.3 + random.uniform(-TICK_S / 2, TICK_S / 2))
        action = super().infer(observation)
        return Action.of_arms(action, action)


class Approver:
    """Approves after `wait_s`, and reports the colour at the first image's top left."""

    def __init__(self, wait_s=0.0):
        self.wait_s = wait_s

    def answer(self, request, decision="approve"):
        time.sleep(self.wait_s)
        corner = request.observation.images[0].rgb[0, 0].tolist()
        return Verdict("circle", False, "ok", True, f"top left {corner}", decision)


class Moody(Approver):
    """Ends the first episode after one chunk. In later ones it takes very long."""

    finished = False

    def answer(self, request):
        self.wait_s = 50.0 * self.finished
        self.finished |= request.id == 2
        return super().answer(request, "finish" if request.id == 2 else "approve")


class Climber(Circler):
    """Its circles rise if it is told "up"."""

    def infer(self, observation):
        action = super().infer(observation)
        action.offsets[:, 2] = 0.0005 * np.arange(1, 11) * ("up" in observation.instruction)
        return action


class Reader:
    """Names the stage after its instruction, and finishes at the third call unless that says "forever"."""

    def answer(self, request):
        told = request.brief.instruction
        decision = "finish" if request.id == 3 and "forever" not in told else "approve"
        verdict = Verdict(told.split()[0].lower(), False, "ok", True, told, decision)
        return Answer(request.id, verdict, Usage(uncached=100, cost_usd=0.001))


climber, reader, slow_pair = Climber(), Reader(), SlowPair()
circler, approver, slow_approver, moody = Circler(), Approver(), Approver(7.0), Moody()


def line(start, velocity_m_s, steps=10, width_m=None):
    """A chunk that leaves the setpoint `start` at a steady velocity."""
    positions = start.arm.tool.position_m + np.outer(np.arange(1, steps + 1) * TICK_S, velocity_m_s)
    width_m = start.arm.width_m if width_m is None else width_m
    return straight_chunk(positions, start.arm.tool.quat, width_m, id=1, start_tick=start.tick)
