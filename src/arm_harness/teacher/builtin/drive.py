"""The built-in teacher as the driver: one move a call, or a program for each pick and each delivery."""

from dataclasses import replace

from arm_harness.control.primitives import Finish, Motion, MoveBy, MoveTo
from arm_harness.geometry import Pose
from arm_harness.observation import ArmState, arm_index
from arm_harness.teacher.builtin.aim import LET_GO, TAKE, Aim, Lost
from arm_harness.teacher.builtin.route import route
from arm_harness.teacher.language import as_program
from arm_harness.teacher.replies import Primitives, ProgramReply, Reply
from arm_harness.teacher.request import Request

BLIND_M = 0.005
"""A tolerance tighter than this needs a look from close by, since calibration alone is off by 2 mm."""
SEARCH_HEIGHT_M = 0.25


def commanded(request: Request) -> tuple[ArmState, ...]:
    """Where the next chunk starts, and what the grippers are told there."""
    return request.last.commanded.arms if request.last else request.observation.arms


def lowest(request: Request) -> str:
    """The arm that is most likely to be in the cameras' way."""
    return min(request.observation.arms, key=lambda arm: arm.tool.position_m[2]).name


def drive(request: Request, aim: Aim | Lost) -> Reply:
    own = arm_index(request.observation.arms, lowest(request) if isinstance(aim, Lost) else aim.arm)
    arm, closed = (
        request.observation.arms[own],
        commanded(request)[own].width_m < request.brief.open_width_m / 2,
    )
    if isinstance(aim, Lost):
        hopeless = aim.for_good or arm.tool.position_m[2] > SEARCH_HEIGHT_M
        rise = MoveBy(dz_m=0.08, arm=arm.name)
        return _single(request, Finish(success=False) if hopeless else rise, aim.reason)
    if aim.last and arm.tool.position_m[2] > aim.target_m[2] - aim.slack_m and closed == aim.holding:
        return _single(request, Finish(), "every goal is met")
    motions = route(request.brief, aim, arm.tool, closed=closed)
    evidence = f"{aim.stage(arm.tool.position_m[None])}: {aim.subject}"
    # Given the choice, it moves singly where each move needs a look anyway.
    if "program" in request.accepts and ("primitives" not in request.accepts or _can_go_blind(aim)):
        return ProgramReply("\n".join(_program(request, aim, motions)), evidence)
    return Primitives((_rounded(motions[0]),), evidence)


def _can_go_blind(aim: Aim) -> bool:
    return aim.tolerance_m >= BLIND_M


def _single(request: Request, primitive: Finish | MoveBy, evidence: str) -> Reply:
    move = Primitives((primitive,), evidence)
    return move if "primitives" in request.accepts else ProgramReply(as_program(move), evidence)


def _program(request: Request, aim: Aim, motions: list[Motion]) -> list[str]:
    brief = request.brief
    if not aim.works_gripper:
        return [_line(motion) for motion in motions]
    over = motions[-1]
    if isinstance(over, MoveTo):
        if not _can_go_blind(aim):
            return [*map(_line, motions), 'checkpoint("over the target")']
        there = Pose.down((over.x_m, over.y_m, over.z_m), aim.yaw_rad)
        motions = motions + route(brief, replace(aim, must_open=False), there, closed=aim.holding)
    lines = [_line(motion) for motion in motions]
    if aim.leg in (TAKE, LET_GO):  # The other hand is on it too, so this one must not rise.
        return lines
    goal, arm = brief.goals[aim.goal], f"arm={aim.arm!r}" if aim.arm else ""
    thing = brief.thing(goal.thing)
    rise_m = aim.safe_z_m - aim.target_m[2]
    if not aim.holding:
        lines += [
            f"if pose({arm}).width_m < {0.6 * min(thing.size_m[:2]):.3f}:",
            '    checkpoint("empty grasp")',
        ]
        rise_m = goal.height_m + 0.025 if goal.relation == "lifted" else rise_m
    else:
        rise_m = max(rise_m, thing.size_m[2] / 2 + 0.03)
    return [*lines, f"move_by(dz_m={rise_m:.3f}{arm and ', '}{arm})"]


def _line(motion: Motion) -> str:
    return as_program(Primitives((_rounded(motion),)))


def _rounded(motion: Motion) -> Motion:
    """To a tenth of a millimetre, as a model would write it."""
    numbers = {name: round(float(x), 4) for name, x in vars(motion).items() if isinstance(x, float)}
    return replace(motion, **numbers)  # type: ignore[arg-type]
