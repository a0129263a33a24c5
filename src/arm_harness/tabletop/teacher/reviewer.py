"""The built-in teacher. It reads the request alone, and remembers nothing between calls."""

import zlib
from dataclasses import replace
from typing import Literal

import numpy as np

from arm_harness.core.geometry import Pose
from arm_harness.core.primitives import MoveBy
from arm_harness.core.replies import Graph, Reply, Verdict
from arm_harness.core.request import Request
from arm_harness.tabletop.teacher.aim import Aim, Lost, take_aim
from arm_harness.tabletop.teacher.drive import drive
from arm_harness.tabletop.teacher.graph import stage_graph
from arm_harness.tabletop.teacher.hints import detour, hinted_objection, sharpened
from arm_harness.tabletop.teacher.judge import object_to
from arm_harness.tabletop.teacher.memory import Chooser, Memory, by_rule
from arm_harness.tabletop.teacher.perception import Perception
from arm_harness.tabletop.teacher.route import route
from arm_harness.util.rng import keyed_rng

BLOCKED_M = 0.006
"""A tracking error above this means that the arm has run into something."""
SHORTEST_PREFIX = 6
PREFIX_MARGIN = 3


class BuiltinReviewer:
    def __init__(self, error_rate: float = 0.0, choose: Chooser = by_rule) -> None:
        self._error_rate, self._choose = error_rate, choose

    def answer(self, request: Request) -> Reply:
        arm = request.observation.arm
        memory = Memory(request, Perception(request.brief, request.observation))
        aim = take_aim(request.brief, memory.locate, arm.tool, arm.width_m)
        if operation := memory.operation(aim, self._choose):
            return operation
        if request.proposal is None:
            return drive(request, aim)
        verdict = _lost(aim) if isinstance(aim, Lost) else _review(request, aim)
        if request.checkpoints:
            verdict = replace(verdict, checkpoint=request.checkpoints[-1].id)
        if self._error_rate:
            rng = keyed_rng(zlib.crc32(arm.joints_rad.tobytes()), "teacher error")
            if rng.random() < self._error_rate:
                return _mistaken(verdict, rng)
        if "graph" in request.accepts and verdict.contact and not verdict.refuses and isinstance(aim, Aim):
            return Graph(verdict, stage_graph(request.brief, sharpened(aim, request.hints)))
        return verdict


def _mistaken(verdict: Verdict, rng: np.random.Generator) -> Verdict:
    """An approval becomes a needless, wrong correction, and anything else an approval."""
    if verdict.decision == "approve":
        dx_m, dy_m = rng.uniform(-0.015, 0.015, size=2).tolist()
        stray = MoveBy(dx_m, dy_m, 0.005)
        return replace(verdict, fits_goal=False, decision="correct", correction=(stray,))
    return replace(
        verdict, last_outcome="ok", fits_goal=True, decision="approve", correction=(), prefix_steps=0
    )


def commanded(request: Request) -> tuple[Pose, bool]:
    """Where the next chunk starts, and whether the gripper is told to be shut there."""
    last, arm = request.last, request.observation.arm
    tool, width_m = (last.commanded.tool, last.commanded.width_m) if last else (arm.tool, arm.width_m)
    return tool, width_m < request.brief.open_width_m / 2


def _lost(lost: Lost) -> Verdict:
    if lost.for_good:
        return Verdict("lost", False, "error", False, lost.reason, "finish")
    return Verdict("lost", False, "unknown", False, lost.reason, "correct", correction=(MoveBy(dz_m=0.04),))


def _review(request: Request, aim: Aim) -> Verdict:
    assert request.proposal is not None
    start, closed = commanded(request)
    stage = aim.stage(request.proposal.positions_m)
    contact = stage in ("grasp", "place")
    if aim.last and start.position_m[2] > aim.target_m[2] - aim.slack_m and closed == aim.holding:
        return Verdict(stage, False, "ok", True, "every goal is met", "finish")
    trouble = _trouble(request, aim, closed)
    outcome: Literal["ok", "error"] = "error" if trouble else "ok"
    aim = sharpened(aim, request.hints)
    objection = hinted_objection(request.proposal, start.position_m, request.hints)
    objection = objection or object_to(request.proposal, aim, start, closed, request.brief.open_width_m)
    if objection is None:
        return Verdict(stage, contact, outcome, True, trouble or f"on course for {aim.subject}", "approve")
    evidence = "; ".join(filter(None, (trouble, objection.reason)))
    # A prefix may make no progress, so a second objection in a row is corrected.
    if objection.step >= SHORTEST_PREFIX and not (trouble or request.fault):
        steps = objection.step - PREFIX_MARGIN
        return Verdict(stage, contact, outcome, False, evidence, "approve_prefix", prefix_steps=steps)
    correction = detour(route(request.brief, aim, start, closed), start.position_m, request.hints)
    if not correction:
        return Verdict(stage, contact, outcome, False, f"{aim.subject} is in a box to avoid", "finish")
    return Verdict(stage, contact, outcome, False, evidence, "correct", correction=correction)


def _trouble(request: Request, aim: Aim, closed: bool) -> str:
    """What went wrong in the last chunk, if anything."""
    last = request.last
    if closed and aim.must_open:
        return f"the gripper is shut without {aim.subject}"
    if last and last.refusal:
        return f"the last chunk was refused at {last.refusal}"
    if last and last.tracking_error_m > BLOCKED_M:
        return f"the arm is held back by {last.tracking_error_m * 1000:.0f} mm"
    return ""
