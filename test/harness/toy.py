"""A kinematic arm, a scripted student and a scripted teacher, for testing the loop with no physics."""

from dataclasses import dataclass, field, replace

import numpy as np

from arm_harness.control.chunk import Receipt, Refusal
from arm_harness.control.primitives import MoveBy
from arm_harness.geometry import Pose
from arm_harness.harness.events import Command, Decision
from arm_harness.harness.plant import Outcome, Parts
from arm_harness.observation import ArmState, CameraImage, Observation
from arm_harness.run.runner import Runner
from arm_harness.run.setup import Setup
from arm_harness.settings.load import load_settings
from arm_harness.student.contract import Action
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.replies import Verdict
from one_arm import setpoint

START, TURN_Y, FLOOR_Z = (0.45, -0.4, 0.2), 0.3, 0.09
PLAIN = {"review": "plain"}
BY_TRUST = {"risk.fit": False}


class Arm:
    """Also the world. It reaches each chunk's end exactly."""

    def __init__(self):
        self.refuse = lambda chunk: False
        self.stops = 0

    def reset(self, seed):
        self.rng = np.random.default_rng(seed)
        self.at = setpoint(Pose.down(START))

    def outcome(self):
        return Outcome(bool(self.at.arm.width_m == 0))

    def begin(self):
        return self.at

    def observe(self):
        image = CameraImage("wrist", np.zeros((8, 8, 3), np.uint8), np.eye(3), self.at.arm.tool)
        state = ArmState(
            self.at.arm.tool, self.at.arm.width_m + self.rng.uniform(0, 0.002), np.zeros(7), np.zeros(7)
        )
        return Observation(0, self.at.tick, 0, (state,), (image,))

    def execute(self, chunk):
        if self.refuse(chunk):
            return self._receipt(chunk.id, 0, Refusal(0, "tool x (m)", 9.0, 1.0))
        self.at = setpoint(chunk.path.end, chunk.widths_m[-1], tick=self.at.tick + chunk.steps, moving=True)
        return self._receipt(chunk.id, chunk.steps)

    def brake(self):
        self.at = replace(self.at, moving=False)
        return self._receipt(0, 0)

    def stop(self):
        self.stops += 1

    def _receipt(self, chunk_id, steps, refusal=None):
        joints = np.tile(np.resize(self.at.arm.tool.position_m, 7), (steps, 1))
        return Receipt(chunk_id, steps, self.at, self.at.arms, 0.0, joints, refusal)


class Student:
    """Crosses the table, comes down, closes. `drift_m` sends it astray in a way that no feature shows."""

    drift_m = 0.0

    def reset(self):
        pass

    def infer(self, observation):
        _, y, z = observation.arm.tool.position_m
        closing = y >= TURN_Y and z < FLOOR_Z
        move = (self.drift_m, 0.04, 0) if y < TURN_Y else (0, 0, 0) if closing else (0, 0, -0.04)
        offsets = np.outer(np.arange(1, 11) / 10, (*move, 0, 0, 0))
        done = observation.arm.width_m < 0.01
        return Action(offsets, np.full(10, 0.0 if closing else 0.08), done)


def stage_of(request):
    _, y, z = request.observation.arm.tool.position_m
    return "cross" if y < TURN_Y else "touch" if z < FLOOR_Z else "sink"


def approve(request):
    stage = stage_of(request)
    return Verdict(stage, stage == "touch", "ok", True, "fine", "approve")


def correct(request, motion=MoveBy(dz_m=0.001)):  # noqa: B008
    return replace(
        approve(request), fits_goal=False, evidence="astray", decision="correct", correction=(motion,)
    )


def sensible(request):
    sideways_m = request.proposal.positions_m[-1, 0] - request.observation.arm.tool.position_m[0]
    return correct(request, MoveBy(dy_m=0.04)) if abs(sideways_m) > 0.001 else approve(request)


@dataclass
class Teacher:
    rule: object = sensible
    requests: list = field(default_factory=list)

    def submit(self, request):
        self.requests.append(request)
        reply = self.rule(request)
        return Done(reply if isinstance(reply, Answer) else Answer(request.id, reply, Usage(100, output=10)))


@dataclass
class Done:
    answer: Answer

    def poll(self, wait_s):
        return self.answer

    def cancel(self):
        pass


class Toy:
    def __init__(self, store):
        self.store, self.arm, self.student, self.teacher = store, Arm(), Student(), Teacher()

    def run(self, seed=100, episodes=1, **changes):
        """The last episode's result. Its events are in `events`, and each episode's reasons in `history`."""
        flags = {"store": str(self.store), "evidence.enabled": False, "transport": "local"} | changes
        flags["mend.distance_m"] = 0  # the toy arm has neither joints nor limits
        parts = Parts(self.arm, self.student, self.teacher, self.arm)
        runner = Runner(Setup.load(load_settings(flags=flags)), parts)
        self.history = []
        for each in range(seed, seed + episodes):
            self.events = []
            self.teacher.requests.clear()
            result = runner.run(each, [self.events.append])
            self.history.append(self.reasons())
        return result

    def learn(self, episodes=8, **changes):
        self.run(0, episodes, review="always", **changes)
        return self

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def reasons(self):
        return [decision.reasons for decision in self.seen(Decision)]

    def bases(self):
        return [command.basis for command in self.seen(Command)]
