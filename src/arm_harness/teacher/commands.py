"""The words in which a person answers a request, such as `ok` or `move 0 20 0; close`."""

import math
import statistics
from dataclasses import dataclass, replace

import numpy as np

from arm_harness.action_space import GRIP_CHANGE_M
from arm_harness.control.primitives import Finish, Grip, MoveBy
from arm_harness.errors import BadInput, one_line, unknown_name
from arm_harness.observation import arm_index
from arm_harness.teacher.contract import InvalidReply
from arm_harness.teacher.language import as_program
from arm_harness.teacher.offer import Offer
from arm_harness.teacher.pointing import Move, Step, locate, with_correction
from arm_harness.teacher.replies import Choice, Pixel, Primitives, ProgramReply, Reply, Verdict
from arm_harness.teacher.request import Request
from arm_harness.teacher.validity import checked


@dataclass(frozen=True)
class TypedCommand:
    """One with no `decision` only adds a remark to the verdict."""

    decision: Choice | None
    arguments: str
    meaning: str


_COMMANDS = {
    "ok": TypedCommand("approve", "", "run the proposal"),
    "cut": TypedCommand("approve_prefix", "STEPS", "run only its first steps"),
    "again": TypedCommand("resample", "", "have the policy propose again"),
    "say": TypedCommand("reword", "TEXT", "give the policy this instruction for a while"),
    "point": TypedCommand(
        "correct", "CAMERA U V [CAMERA U V]", "move level, to above the middle of that object"
    ),
    "move": TypedCommand("correct", "X Y Z", "move by these millimetres"),
    "turn": TypedCommand("correct", "DEGREES", "turn about z"),
    "open": TypedCommand("correct", "", "open the gripper"),
    "close": TypedCommand("correct", "", "close the gripper"),
    "wait": TypedCommand("wait", "", "let the scene settle"),
    "unsure": TypedCommand("unsure", "", "you cannot tell"),
    "done": TypedCommand("finish", "", "end: the task is done"),
    "quit": TypedCommand("finish", "", "end: give up"),
    "arm": TypedCommand(None, "NAME", "put this before the motions that this arm is to make"),
    "failed": TypedCommand(None, "", "add this if the last chunk went wrong"),
    "stage": TypedCommand(None, "NAME", "add this to name the stage yourself"),
    "checkpoint": TypedCommand(None, "ID", "add this to pick the checkpoint to go back to"),
}


def help_lines(request: Request) -> list[str]:
    """One for each command on offer."""
    offered = offered_commands(request)
    usages = [f"{name} {command.arguments}" for name, command in offered.items()]
    width = max(len(usage) for usage in usages)
    return [f"{usage:{width}}  {each.meaning}" for usage, each in zip(usages, offered.values(), strict=True)]


def read_command(request: Request, line: str) -> Reply:
    """The valid reply that commands joined by `;` give. Raises BadInput."""
    offered = offered_commands(request)
    verdict = _blank_verdict(request, line)
    decisions: list[Choice] = []
    steps: list[Step] = []
    arm = ""
    try:
        for part in line.split(";"):
            name, *words = part.split() or [""]
            name = name.lower()
            if name not in offered:
                raise BadInput(unknown_name("command", name, offered))
            command = offered[name]
            if bool(words) != bool(command.arguments):
                raise BadInput(_usage(name))
            if command.decision is not None:
                decisions.append(command.decision)
            if command.decision == "correct":
                steps.append(replace(_step(request, name, words, arm), arm=arm))
            elif name == "arm":
                arm = " ".join(words)
            else:
                verdict = _with_command(verdict, name, words)
        if not decisions or (len(decisions) > 1 and set(decisions) != {"correct"}):
            raise BadInput("give one decision, or several motions")
        verdict = with_correction(request, replace(verdict, decision=decisions[0]), steps)
        return checked(request, verdict if request.proposal else _as_driver(request, verdict))
    except InvalidReply as error:
        raise BadInput(str(error)) from None


def offered_commands(request: Request) -> dict[str, TypedCommand]:
    offer = Offer.of(request)
    decisions = (*offer.decisions, None) if request.proposal else ("correct", "finish")
    usable = {
        "point": offer.calibrated,
        "checkpoint": offer.checkpoints,
        "arm": offer.arms and "correct" in decisions,
    }
    return {
        name: each
        for name, each in _COMMANDS.items()
        if (each.decision in decisions or name == "arm") and usable.get(name, True)
    }


def _blank_verdict(request: Request, line: str) -> Verdict:
    """Trust is earned by stage. So that nobody has to name one, the gripper does: it tells most apart."""
    stage, contact = "main", False
    proposal, last = request.proposal, request.last
    if proposal is not None and not proposal.opaque:
        starts = last.commanded.arms if last else request.observation.arms
        shut = any(path.widths_m[-1] < request.brief.open_width_m / 2 for path in proposal.paths)
        contact = any(
            np.abs(path.widths_m - start.width_m).max() > GRIP_CHANGE_M
            for path, start in zip(proposal.paths, starts, strict=False)
        )
        stages = ("release", "grasp") if contact else ("reach", "carry")
        stage = stages[1] if shut else stages[0]
    return Verdict(
        stage=stage,
        contact=contact,
        last_outcome="ok" if last else "unknown",
        fits_goal=False,
        evidence=f'a person answered "{one_line(line, 120)}"',
        decision="unsure",
    )


def _with_command(verdict: Verdict, name: str, words: list[str]) -> Verdict:
    match name:
        case "ok" | "done":
            return replace(verdict, fits_goal=True)
        case "cut":
            return replace(verdict, prefix_steps=_whole_number(name, words))
        case "say":
            return replace(verdict, instruction=" ".join(words))
        case "unsure" if verdict.last_outcome == "ok":
            return replace(verdict, last_outcome="unknown")
        case "failed":
            return replace(verdict, last_outcome="error")
        case "stage":
            return replace(verdict, stage=" ".join(words))
        case "checkpoint":
            return replace(verdict, checkpoint=_whole_number(name, words))
        case _:
            return verdict


def _step(request: Request, name: str, words: list[str], arm: str) -> Step:
    match name:
        case "move":
            x_mm, y_mm, z_mm = _numbers(name, words, count=3)
            return MoveBy(dx_m=x_mm / 1000, dy_m=y_mm / 1000, dz_m=z_mm / 1000)
        case "turn":
            (degrees,) = _numbers(name, words, count=1)
            return MoveBy(dyaw_rad=math.radians(degrees))
        case "point":
            return _point(request, words, arm)
        case _:
            return Grip(request.brief.open_width_m if name == "open" else 0.0)


def _point(request: Request, words: list[str], arm: str) -> Move:
    groups = [words[first : first + 3] for first in range(0, len(words), 3)]
    pixels = tuple(Pixel(camera, *_numbers("point", place, count=2)) for camera, *place in groups)
    heights_m = [thing.size_m[2] for thing in request.brief.things]
    has_depth = any(image.depth_m.size for image in request.observation.images)
    table_z_m, spot_z_m = request.brief.table_z_m, None
    if len(pixels) == 1 and heights_m and table_z_m is not None and not has_depth:
        # Taking an object's middle for a spot on the table would overshoot it by about its own size.
        spot_z_m = table_z_m + statistics.median(heights_m) / 2
    arms = request.observation.arms
    above_m = arms[arm_index(arms, arm)].tool.position_m[2] - locate(request, pixels, spot_z_m)[2]
    return Move("pixels", pixels, spot_z_m=spot_z_m, z_m=float(above_m))


def _as_driver(request: Request, verdict: Verdict) -> Reply:
    """With no proposal to judge, the same words drive the arm."""
    if len(verdict.correction) > 1:
        raise BadInput("give one motion at a time when you drive")
    move = Primitives(verdict.correction or (Finish(success=verdict.fits_goal),))
    return move if "primitives" in request.accepts else ProgramReply(as_program(move))


def _numbers(name: str, words: list[str], *, count: int) -> list[float]:
    try:
        numbers = [float(word) for word in words]
    except ValueError:
        numbers = []
    if len(numbers) != count or not np.isfinite(numbers).all():
        raise BadInput(_usage(name))
    return numbers


def _whole_number(name: str, words: list[str]) -> int:
    (number,) = _numbers(name, words, count=1)
    if not number.is_integer():
        raise BadInput(_usage(name))
    return int(number)


def _usage(name: str) -> str:
    return f"write it as: {name} {_COMMANDS[name].arguments}".strip()
