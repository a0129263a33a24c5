"""The stable part of the prompt: what holds for every call of a task. Providers cache it.

Every word is paid for in every call, so a passage is there only if the request offers what it explains.
The reply's keys are all named, so that a model needs no second copy of the schema.
"""

from collections.abc import Iterable
from itertools import cycle

from arm_harness.brief import WALL_M, Brief, Goal, Thing
from arm_harness.control.chunk import TICK_S
from arm_harness.teacher.language import LANGUAGE
from arm_harness.teacher.offer import Offer
from arm_harness.teacher.overlay import ARM_COLOURS
from arm_harness.teacher.validity import MAX_NODES

_ROLE = 'You supervise a robot. Answer only with JSON {"reply": {kind and its keys}}.'

_FRAME = """\
Metres and radians, base frame, z up. The tool is the point between the fingertips. They close across its \
yaw, to a gap called width; 0 squeezes what they hold. Tilt 0 points down."""

_OVERLAY = "The white line is the proposal. The ring is its end, with the fingertips there in cyan."

_OVERLAYS = "Each arm's proposal is a line: {}. The ring is its end, and two bars are the fingertips there."

_CALIBRATION = """\
A step is 50 ms. Pixel (0, 0) is top left. A picture comes with its camera's position c, unit axes, focal \
lengths f and centre. A point p is at centre + f * ((p-c).right, (p-c).down) / (p-c).forward."""

_VERDICT = """\
# Kind verdict
Judge the chunk of motion that a policy proposes. Later ones may run unseen if you approve.
evidence: what you see, briefly
stage: name of this phase, from Stages if that is given and one fits
contact: true if grasping, releasing or aligning
last_outcome: ok, error or unknown, of the last chunk
fits_goal: true if the proposal advances the task
decision is one of"""

_DECISIONS = {
    "approve": "",
    "approve_prefix": "run only its first prefix_steps",
    "resample": "the policy tries again, which mends no steady error",
    "reword": "give the policy a clearer instruction",
    "correct": "run the list correction instead",
    "wait": "let things settle",
    "unsure": "you cannot tell",
    "finish": "end as done if fits_goal, else give up",
}

_UNUSED_KEYS = "Leave unused keys null, or else empty or 0."

_CORRECTION = """\
A correction lists {name: grip, width_m} and {name: move, origin, x_m, y_m, z_m, yaw_rad} \
to go straight to that offset from the origin: tool, aim (the proposal's end) or base. Null yaw keeps it."""

_POINTING = """\
Better is origin pixels, with pixels [{camera, u, v}] of one spot (from top left, at the stated size) in two \
views"""

_NODES = f"""\
Optional nodes, up to {MAX_NODES} of {{name, guards, action, after}}, decide the rest of this stage without \
you. If just one has its after nodes done and all its guards {{signal, low, high}} true, its action runs, or \
with none the next proposal. Guard tightly on width_m, tool_z_m and that proposal's end_x_m, end_y_m, \
end_z_m and end_width_m."""

_MOTIONS = """\
# Motions
- move_to: a straight line to x_m, y_m, z_m. With yaw_rad the tool also points down at that heading.
- move_by: an offset dx_m, dy_m, dz_m from the measured pose, and a turn dyaw_rad about z.
- rotate_down: point the tool down, in place, at yaw_rad.
- grip: drive the fingers to width_m. 0 squeezes what is between them.
- hold: wait for some steps.
A null yaw keeps the orientation, and a null speed_m_s is the usual one. Nothing plans around obstacles: \
rise before you cross the table. A motion that breaks a limit is refused and does not run."""

_PRIMITIVES = """\
# Kind primitives
You drive the arm. Give your evidence and a list primitives of exactly one, with its name and arguments. You \
then get fresh pictures and the pose really reached. Besides the motions there are look (no move) and finish \
(end the episode, with success). Use program only if that kind is explained below. Calls are limited."""

_DRIVING_KINDS = {"primitives": _PRIMITIVES, "program": f"# Kind program\n{LANGUAGE}"}

_WORKSPACE = """\
# Kind workspace
Your only memory, at the cost of a call. Keys are key, text, position_m and op"""

_OPS = {
    "track": "- track: keep where key is, if it may get hidden",
    "commit": "- commit: set the status of subgoal key",
    "recall": "- recall: look text up in earlier episodes",
    "note": "- note: keep a lesson under general, task, mistakes or places",
}


def instructions(brief: Brief, offer: Offer, guidance: str) -> str:
    sections = [_world(brief, offer)]
    if offer.reviews:
        sections.append(_verdict(offer))
    if offer.drives:
        sections.append(_MOTIONS)
    sections += [text for kind, text in _DRIVING_KINDS.items() if kind in offer.kinds]
    if offer.workspace_ops:
        sections.append("\n".join([_WORKSPACE, *(_OPS[op] for op in offer.workspace_ops)]))
    sections.append(_task(brief))
    if guidance:
        sections.append(f"# Guidance\n{guidance}")
    return "\n".join(sections)


def vector(values: Iterable[float]) -> str:
    return "(" + ", ".join([f"{value:z.3f}" for value in values]) + ")"


def _world(brief: Brief, offer: Offer) -> str:
    sentences = [_ROLE]
    if offer.posed:
        sentences.append(_FRAME)
        sentences += _rig(brief, offer)
    if offer.arms:
        sentences.append(
            f"Each motion names its arm, {' or '.join(offer.arms)}. Any other keeps its place and grip."
        )
    if offer.calibrated:
        colours = ", ".join(f"{arm} {colour}" for arm, colour in zip(offer.arms, cycle(ARM_COLOURS)))
        overlay = _OVERLAYS.format(colours) if offer.arms else _OVERLAY
        sentences.append(_CALIBRATION if offer.drives else overlay)
    if offer.calibrated and offer.reviews and brief.table_z_m is not None:
        sentences.append("Dots drop from the ring to a cross on the table.")
    if offer.calibrated:
        sentences.append("A zoom is a close-up from the camera that it names.")
    return " ".join(sentences)


def _rig(brief: Brief, offer: Offer) -> list[str]:
    sentences = []
    if brief.open_width_m:
        sentences.append(f"They open to {brief.open_width_m:g}.")
    if brief.finger_size_m:
        sentences.append("A finger is {:g} wide and {:g} thick.".format(*brief.finger_size_m))
    if brief.table_z_m is not None:
        sentences.append(f"The table is at z {brief.table_z_m:g}.")
    whole = (brief.reach(""),) if brief.workspace_low_m and offer.drives else ()
    for reach in brief.reaches or whole:
        bounds = zip("xyz", reach.low_m, reach.high_m, strict=True)
        ranges = ", ".join(f"{axis} {low:g} to {high:g}" for axis, low, high in bounds)
        sentences.append(f"Keep {reach.arm} in {ranges}." if reach.arm else f"Keep {ranges}.")
    return sentences


def _verdict(offer: Offer) -> str:
    lines = [_VERDICT]
    lines += [
        f"- {name}: {text}".rstrip(": ") for name, text in _DECISIONS.items() if name in offer.decisions
    ]
    if offer.checkpoints:
        lines.append("checkpoint: the id of the best one to go back to")
    lines.append(_UNUSED_KEYS)
    if "correct" in offer.decisions:
        lines.append(_CORRECTION)
        if offer.calibrated:
            height = (
                ". Add its height spot_z_m if known."
                if offer.large
                else ", or in one with its height spot_z_m."
            )
            lines.append(_POINTING + height)
        lines.append(f"It is cut after {offer.correction_steps * TICK_S:g} s, at about 0.15 m/s.")
    if offer.posed and offer.error_m:
        error_mm = 1000 * offer.error_m
        lines.append(f"Your estimates are about {error_mm:g} mm off, so leave fine aiming to the policy.")
    if "graph" in offer.kinds:
        lines.append(_NODES)
    return "\n".join(lines)


def _task(brief: Brief) -> str:
    lines = ["# Task", brief.instruction]
    lines += [_thing(thing) for thing in brief.things]
    lines += [f"{number}. {_goal(brief, goal)}" for number, goal in enumerate(brief.goals, 1)]
    return "\n".join(lines)


def _thing(thing: Thing) -> str:
    shape = f"fixed {thing.shape}" if thing.fixed else thing.shape
    size = "x".join(f"{1000 * extent_m:g}" for extent_m in thing.size_m)
    colour = "".join(f"{round(15 * share):x}" for share in thing.colour)
    return f"{thing.name}: {shape} {size} mm #{colour}"


def _goal(brief: Brief, goal: Goal) -> str:
    """With how far off centre the grasp, and then the release, may be."""
    narrow_m = min(brief.thing(goal.thing).size_m[:2])
    grasp_m = min(narrow_m / 4, (brief.open_width_m - narrow_m) / 2)
    grasp = f"grasp {goal.thing} within {1000 * grasp_m:.3g} mm"
    if goal.is_handed:
        giver, taker = goal.arms
        grasp = f"{giver}: {grasp} of its midline, and let go once {taker} grips it. {taker}: take it"
    elif goal.arms:
        grasp = f"{goal.arms[0]}: {grasp}"
    if goal.relation == "lifted":
        return f"{grasp}, lift it by {goal.height_m:g}"
    if not goal.target:
        return f"leave {goal.thing} {goal.relation}"
    target_m = min(brief.thing(goal.target).size_m[:2])
    room_m = {"seated": goal.clearance_m / 2, "inside": (target_m - narrow_m) / 2 - WALL_M}
    place = goal.relation_words
    room_mm = 1000 * room_m.get(goal.relation, target_m / 4)
    return f"{grasp}, leave it {place} {goal.target} within {room_mm:.3g} mm"
