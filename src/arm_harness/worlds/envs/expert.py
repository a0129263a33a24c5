"""Meta-World's default teacher. It is privileged: it reads the simulator, and tries out the next steps in it.

It compares each proposal with what the task's scripted policy would do, by one rule for all tasks.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from arm_harness.errors import TeacherError
from arm_harness.geometry import Floats
from arm_harness.teacher.contract import Answer
from arm_harness.teacher.replies import Verdict
from arm_harness.teacher.request import Request
from arm_harness.teacher.usage import estimate_usage
from arm_harness.worlds.envs.student import OBJECT, OBJECT_BEFORE, OPENING
from arm_harness.worlds.envs.world import ForeignWorld, Steps

IDENTITY = "metaworld-expert (privileged) rule=1"
DECISIONS = ("approve", "correct")

# Tolerances on the difference of the two chunks' mean actions. A full action is 1.
MOTION_SHARE = 0.8
"""Of the expert's own motion. Standing still would be off by all of it. At 0.9, objects get lost."""
MIN_MOTION_TOLERANCE = 0.15
GRIP_TOLERANCE = 0.5
SETBACK = 1.0
"""A chunk went wrong if Meta-World's own reward, which runs from 0 to 10, fell by this much during it."""

MOVING_M = 0.0002
"""An object that moves this far in a step is moving."""
FINGERS_MOVING = 0.02
"""The same for the fingers, as a share of their full opening."""


class Expert:
    def __init__(self, world: ForeignWorld) -> None:
        self._world = world

    def answer(self, request: Request) -> Answer:
        """It reads no pictures, so none count as tokens, whether a run renders them or not."""
        verdict = self._judge(request)
        as_text = replace(
            request, observation=replace(request.observation, images=()), before=(), close_ups=()
        )
        return Answer(request.id, verdict, estimate_usage(as_text, verdict))

    def _judge(self, request: Request) -> Verdict:
        state, proposal = request.observation.state, request.proposal
        history = self._world.history
        moments = [*(start for start, _ in history), self._world.state]
        chunk = next((at for at in reversed(range(len(moments))) if np.array_equal(state, moments[at])), None)
        if proposal is None or chunk is None:
            raise TeacherError("the scripted expert can only review a proposal for a moment of this episode")
        is_now = chunk == len(history)
        own = self._world.look_ahead(proposal.steps, chunk=None if is_now else chunk)
        proposed = proposal.rows[: len(own.rows)].clip(self._world.low, self._world.high)
        objection = objection_to(proposed, own.rows)
        stage = _stage(state, own)
        last_outcome, how_it_went = judge_last_chunk(history[chunk - 1][1] if chunk else None)
        if objection and is_now:
            own = self._world.look_ahead(request.correction_steps)
        return Verdict(
            stage=stage,
            contact=stage == "engage",
            last_outcome=last_outcome,
            fits_goal=not objection,
            evidence=(objection or "The proposal is close to the expert's.") + how_it_went,
            decision="correct" if objection else "approve",
            correction_rows=tuple(map(tuple, own.rows.tolist())) if objection else (),
        )


def objection_to(proposed: Floats, own: Floats) -> str:
    *motion, grip = proposed.mean(axis=0)
    *own_motion, own_grip = own.mean(axis=0)
    if abs(grip - own_grip) > GRIP_TOLERANCE:
        return f"The gripper's action is {grip:.2f}, and the expert's is {own_grip:.2f}."
    error = np.linalg.norm(np.subtract(motion, own_motion))
    tolerance = max(MIN_MOTION_TOLERANCE, MOTION_SHARE * float(np.linalg.norm(own_motion)))
    if error > tolerance:
        return f"The hand's action is {error:.2f} from the expert's, and {tolerance:.2f} is allowed."
    return ""


def _stage(state: Floats, own: Steps) -> str:
    """By what the expert's next steps would do: move the object on, take hold of it, or only the hand."""
    end, steps = own.states[-1], len(own.states)
    is_moving = np.linalg.norm(state[OBJECT] - state[OBJECT_BEFORE]) > MOVING_M
    will_move = np.linalg.norm(end[OBJECT] - state[OBJECT]) > MOVING_M * steps
    if abs(end[OPENING] - state[OPENING]) > FINGERS_MOVING * steps:
        return "engage"
    if will_move:
        return "move" if is_moving else "engage"
    return "reach"


def judge_last_chunk(last: Steps | None) -> tuple[Literal["ok", "error", "unknown"], str]:
    if last is None:
        return "unknown", ""
    best, now = max(last.rewards), last.rewards[-1]
    if best - now > SETBACK:
        return "error", f" During the last chunk the task's reward fell from {best:.1f} to {now:.1f}."
    return "ok", ""
