"""Two kinematic arms under one camera, with a scripted student and teacher. Each arm is to reach GOAL_X."""

from dataclasses import replace

import numpy as np

from arm_harness.action_space import driven_space
from arm_harness.brief import Brief
from arm_harness.control.chunk import Chunk, Receipt, Setpoint, ToolPath
from arm_harness.control.primitives import MoveBy
from arm_harness.geometry import Pose
from arm_harness.harness.plant import Outcome, Parts
from arm_harness.observation import ArmState, CameraImage, Observation, arm_index
from arm_harness.run.runner import Runner
from arm_harness.run.setup import ForeignSetup
from arm_harness.settings.task import Task
from arm_harness.student.contract import Action
from arm_harness.teacher.replies import Verdict
from arm_harness.teacher.validity import checked
from harness.toy import Teacher

STARTS = {"left": (0.3, 0.15, 0.1), "right": (0.3, -0.15, 0.1)}
GOAL_X, STEPS, SHIFT_M = 0.5, 10, 0.04
CAMERA = CameraImage(
    "top",
    np.full((200, 200, 3), 40, np.uint8),
    np.array([[300.0, 0, 99.5], [0, 300, 99.5], [0, 0, 1]]),
    Pose.down((0.4, 0.0, 0.9)),
)


def lines(arms, moves_m):
    """Each arm goes straight by its own offset."""
    along = np.arange(1, STEPS + 1)[:, None] / STEPS
    return Chunk.of_paths(
        [
            ToolPath(
                arm.tool.position_m + along * move_m,
                np.tile(arm.tool.quat, (STEPS, 1)),
                np.full(STEPS, arm.width_m),
                name=arm.name,
            )
            for arm, move_m in zip(arms, moves_m, strict=True)
        ]
    )


class Rig:
    """The plant, the world, the generator and the student."""

    opaque, action_space = False, driven_space((("left", 0), ("right", 0)))

    def brief(self, instruction):
        return Brief.of_instruction(instruction)

    def reset(self, seed=None):
        self.at = Setpoint(0, tuple(ArmState(Pose.down(at), 0.08, name=name) for name, at in STARTS.items()))

    def outcome(self):
        return Outcome(all(arm.tool.position_m[0] > GOAL_X for arm in self.at.arms))

    def begin(self):
        return self.at

    def observe(self):
        return Observation(0, self.at.tick, 0, self.at.arms, (CAMERA,))

    def execute(self, chunk):
        arms = tuple(replace(arm, tool=path.end) for arm, path in zip(self.at.arms, chunk.paths, strict=True))
        self.at = Setpoint(self.at.tick + chunk.steps, arms)
        return Receipt(chunk.id, chunk.steps, self.at, arms)

    def stop(self):
        pass

    def infer(self, observation):
        is_last = observation.arms[0].tool.position_m[0] + 0.045 > GOAL_X
        return Action(np.zeros((STEPS, 6)), np.full(STEPS, 0.08), is_last)

    def from_action(self, action, start):
        return replace(lines(start.arms, [(0.045, 0, 0)] * 2), done=action.done)

    def from_motions(self, motions, start, measured):
        moves_m = np.zeros((2, 3))
        for motion in motions:
            moves_m[arm_index(start.arms, motion.arm)] += motion.dx_m, motion.dy_m, motion.dz_m
        return lines(start.arms, moves_m)


def shift_the_right_arm_once(request):
    verdict = Verdict("reach", False, "ok", True, "fine", "approve")
    left_m, right_m = (arm.tool.position_m for arm in request.observation.arms)
    if left_m[0] > STARTS["left"][0] and right_m[1] == STARTS["right"][1]:
        shift = (MoveBy(dy_m=SHIFT_M, arm="right"),)
        verdict = replace(verdict, fits_goal=False, evidence="too wide", decision="correct", correction=shift)
    return checked(request, verdict)


def run_two_arms(settings, seed=0):
    """The events of one episode."""
    rig, events = Rig(), []
    setup = ForeignSetup(settings, Task(name="reach", instruction="reach out"), "toy", "toy", "toy", rig)
    Runner(setup, Parts(rig, rig, Teacher(shift_the_right_arm_once), rig)).run(seed, [events.append])
    return events
