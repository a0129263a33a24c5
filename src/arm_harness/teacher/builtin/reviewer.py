"""The built-in teacher. It reads the request alone, and remembers nothing between calls."""

import math
from dataclasses import replace

import numpy as np

from arm_harness.control.chunk import Chunk
from arm_harness.control.primitives import Grip, MoveBy
from arm_harness.observation import arm_index
from arm_harness.teacher.builtin import inexact
from arm_harness.teacher.builtin.aim import Aim, Locate, Lost, take_aim
from arm_harness.teacher.builtin.drive import commanded, drive, lowest
from arm_harness.teacher.builtin.graph import stage_graph
from arm_harness.teacher.builtin.hints import detour, hinted_objection, sharpened
from arm_harness.teacher.builtin.judge import object_to, out_of_turn
from arm_harness.teacher.builtin.memory import Chooser, Memory, by_rule
from arm_harness.teacher.builtin.perception import Perception
from arm_harness.teacher.builtin.phrasing import as_steps
from arm_harness.teacher.builtin.route import route
from arm_harness.teacher.pointing import with_correction
from arm_harness.teacher.replies import Graph, Reply, Verdict
from arm_harness.teacher.request import SHADOW_IDS, Request
from arm_harness.util.rng import keyed_rng

BLOCKED_M = 0.006
"""A tracking error above this means that the arm has run into something."""
STICKS_M = 0.002
"""In a tight fit, so does one above this."""
RETRY_RISE_M = 0.03
SHORTEST_PREFIX = 6
PREFIX_MARGIN = 3


class BuiltinReviewer:
    """`error_rate` is the share of verdicts made wrong, and `error_m` the error in each position seen."""

    def __init__(self, error_rate: float = 0.0, choose: Chooser = by_rule, error_m: float = 0.0) -> None:
        self._error_rate = error_rate
        self._choose = choose
        self._error_m = error_m

    def answer(self, request: Request) -> Reply:
        if request.id >= SHADOW_IDS:
            # These answers are a measurement of missed faults, so no error is added to them.
            return BuiltinReviewer(choose=self._choose).answer(replace(request, id=0, error_m=0.0))
        memory = Memory(request, self._see(request))
        aim = take_aim(request.brief, memory.locate, request.observation.arms, _busiest(request))
        operation = memory.operation(aim, self._choose)
        if operation is not None:
            return operation
        if request.proposal is None:
            return drive(request, aim)
        verdict = _lost(request, aim) if isinstance(aim, Lost) else _review(request, request.proposal, aim)
        if request.checkpoints:
            verdict = replace(verdict, checkpoint=request.checkpoints[-1].id)
        if self._error_rate:
            rng = keyed_rng(inexact.seed_of(request), "teacher error")
            if rng.random() < self._error_rate:
                return _mistaken(verdict, rng, aim.arm if isinstance(aim, Aim) else lowest(request))
        if "graph" in request.accepts and verdict.contact and not verdict.refuses and isinstance(aim, Aim):
            aim = aim.nearest(
                request.proposal.paths[arm_index(request.observation.arms, aim.arm)].end.position_m
            )
            guarded = inexact.lenient(sharpened(aim, request.hints), request.error_m)
            return Graph(verdict, stage_graph(request.brief, guarded))
        return verdict

    def _see(self, request: Request) -> Locate:
        see: Locate = Perception(request.brief, request.observation)
        if self._error_m:
            see = inexact.with_error(see, request, self._error_m)
        if request.error_m:
            see = inexact.with_allowance(see, request)
        return see


def _review(request: Request, whole: Chunk, aim: Aim) -> Verdict:
    arms, open_width_m = commanded(request), request.brief.open_width_m
    own = arm_index(arms, aim.arm)
    proposal, start = replace(whole, paths=(whole.paths[own],)), arms[own].tool
    closed, aim = arms[own].width_m < open_width_m / 2, aim.nearest(proposal.positions_m[-1])
    stage = aim.stage(proposal.positions_m)
    if aim.last and start.position_m[2] > aim.target_m[2] - aim.slack_m and closed == aim.holding:
        return _finish(stage, "every goal is met", success=True)
    trouble = _trouble(request, aim, closed=closed)
    approval = Verdict(
        stage=stage,
        contact=aim.touches(proposal.positions_m),
        last_outcome="error" if trouble else "ok",
        fits_goal=True,
        evidence=trouble or f"on course for {aim.subject}",
        decision="approve",
    )
    aim = sharpened(aim, request.hints)
    objection = hinted_objection(proposal, start.position_m, request.hints)
    for path, arm in zip(whole.paths, arms, strict=True):
        if arm is not arms[own]:
            objection = objection or out_of_turn(path, arm, open_width_m)
    if objection is None:
        judged_aim = inexact.lenient(aim, request.error_m)
        objection = object_to(proposal, judged_aim, start, closed=closed, open_width_m=open_width_m)
    must_feel = inexact.must_feel(aim, start.position_m, request.error_m)
    if objection is None:
        return _by_feel(approval, request, proposal) if must_feel else approval
    evidence = f"{trouble}; {objection.reason}" if trouble else objection.reason
    refusal = replace(approval, fits_goal=False, evidence=evidence)
    # A prefix may make no progress, so a second objection in a row is corrected.
    if objection.step >= SHORTEST_PREFIX and not (trouble or request.fault):
        return replace(refusal, decision="approve_prefix", prefix_steps=objection.step - PREFIX_MARGIN)
    aim = inexact.toward_student(aim, proposal.positions_m[-1], request.error_m)
    motions = detour(route(request.brief, aim, start, closed=closed), start.position_m, request.hints)
    if must_feel and len(motions) > 1 and isinstance(motions[-1], Grip):
        motions = motions[:-1]
    if not motions:
        return replace(refusal, decision="finish", evidence=f"{aim.subject} is in a box to avoid")
    return with_correction(
        request, replace(refusal, decision="correct"), as_steps(request, motions, aim.target_m)
    )


def _by_feel(approval: Verdict, request: Request, proposal: Chunk) -> Verdict:
    """The fingers hold on until the thing is down. Pressing on would jam one that sticks, so it is lifted."""
    opening = np.flatnonzero(proposal.widths_m > request.brief.open_width_m / 2)
    if opening.size and request.last and request.last.tracking_error_m > STICKS_M:
        evidence, rise = (
            "the fit sticks, so the policy should try again from above",
            MoveBy(dz_m=RETRY_RISE_M, arm=proposal.path.name),
        )
        return replace(approval, fits_goal=False, evidence=evidence, decision="correct", correction=(rise,))
    if not opening.size or opening[0] == 0:
        return approval
    evidence = "it lets go before the fit can be felt"
    return replace(approval, evidence=evidence, decision="approve_prefix", prefix_steps=int(opening[0]))


def _busiest(request: Request) -> str:
    """The arm whose tool and fingers the proposal moves most."""
    if request.proposal is None:
        return ""
    moves_m = {
        path.name: math.dist(path.end.position_m, arm.tool.position_m) + abs(path.widths_m[-1] - arm.width_m)
        for path, arm in zip(request.proposal.paths, commanded(request), strict=False)
    }
    return max(moves_m, key=lambda name: moves_m[name], default="")


def _trouble(request: Request, aim: Aim, *, closed: bool) -> str:
    """What went wrong in the last chunk, if anything."""
    last = request.last
    if closed and aim.must_open:
        return f"the gripper is shut without {aim.subject}"
    if last and last.refusal:
        return f"the last chunk was refused at {last.refusal}"
    if last and last.tracking_error_m > BLOCKED_M:
        return f"the arm is held back by {last.tracking_error_m * 1000:.0f} mm"
    return ""


def _finish(stage: str, evidence: str, *, success: bool) -> Verdict:
    return Verdict(
        stage=stage,
        contact=False,
        last_outcome="ok" if success else "error",
        fits_goal=success,
        evidence=evidence,
        decision="finish",
    )


def _lost(request: Request, lost: Lost) -> Verdict:
    """Unless it is hopeless, rise for a better view."""
    giving_up = _finish("lost", lost.reason, success=False)
    if lost.for_good:
        return giving_up
    rise = MoveBy(dz_m=0.04, arm=lowest(request))
    return replace(giving_up, last_outcome="unknown", decision="correct", correction=(rise,))


def _mistaken(verdict: Verdict, rng: np.random.Generator, arm: str) -> Verdict:
    """An approval becomes a needless, wrong correction, and anything else an approval."""
    if verdict.decision == "approve":
        dx_m, dy_m = rng.uniform(-0.015, 0.015, size=2).tolist()
        stray = MoveBy(dx_m=dx_m, dy_m=dy_m, dz_m=0.005, arm=arm)
        return replace(verdict, fits_goal=False, decision="correct", correction=(stray,))
    return replace(
        verdict,
        last_outcome="ok",
        fits_goal=True,
        decision="approve",
        correction=(),
        pointed=(),
        prefix_steps=0,
    )
