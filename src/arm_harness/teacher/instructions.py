"""The stable part of the prompt: what holds for every call of a task. Providers cache it."""

from collections.abc import Iterable

from arm_harness.core.brief import Brief, Goal, Thing
from arm_harness.teacher.language import LANGUAGE
from arm_harness.teacher.validity import MAX_NODES

_WORLD = """\
You supervise a robot arm with a parallel gripper. Answer with one JSON object that fits the schema, \
and nothing else.

# Frames and units
Metres and radians, in the arm's base frame: x forward, y left, z up. The table is at z = 0. The tool is \
the point between the fingertips. Yaw is the heading of its x axis about z, and the fingers close at right \
angles to that. Tilt is its angle from straight down. Width is the gap between the fingers: closed on an \
object it is the object's size, and near 0 the grasp is empty. A step is 50 ms.
Pictures are upright, with pixel (0, 0) at the top left. Each comes with its camera's position c, its unit \
axes, focal lengths f and centre. A point p is at centre + f * ((p-c).right, (p-c).down) / (p-c).forward. \
Check a position in two views."""

_MOTIONS = """\
# Motions
- move_to: a straight line to x_m, y_m, z_m. With yaw_rad the tool also points down at that heading.
- move_by: an offset from the measured pose, and a turn about z.
- rotate_down: point the tool at the table, in place.
- grip: drive the fingers to width_m. 0 squeezes what is between them.
- hold: wait for some steps.
A null yaw keeps the present one, and a null speed is the usual one. Nothing plans around obstacles: rise \
before you cross the table. A motion that breaks a limit is refused and does not run."""

_VERDICT = """\
# Reply kind "verdict"
A small policy proposes short chunks of motion. Judge the chunk that last ran, and the one now proposed. \
The proposal is drawn on the present pictures as a white line that ends in a ring.
- evidence: what you see that decides it, in a sentence.
- stage: a short name for the present phase of the task. Reuse a listed name if one fits, since trust is \
earned by name.
- contact: true while grasping, releasing or finely aligning.
- last_outcome: ok, error (a miss, slip, drop or collision), or unknown if you cannot tell or nothing ran.
- fits_goal: whether the proposal advances the task.
- decision: approve runs it whole; approve_prefix runs its first prefix_steps; correct runs the motions in \
correction instead; finish ends the episode: with fits_goal if every goal is met, and without if one \
no longer can be.
- prefix_steps is 0, and correction is empty, except with their own decision.
- checkpoint: when checkpoints are listed, the id of the best to go back to; otherwise null.
Later chunks may run unreviewed on the strength of your approval. Do not approve what you cannot confirm."""

_GRAPH = f"""\
# Reply kind "graph"
A verdict, with up to {MAX_NODES} nodes that decide the rest of this stage without a call. A node is \
eligible when the nodes named in after have run and each guard holds: low <= signal <= high. If exactly \
one is eligible it runs; otherwise you are asked. A node with an action runs those motions once. One with \
none releases the policy's proposal, and may do so again, so guard it tightly. Signals: width_m and tool_* \
are measured, tracking_error_m is the last chunk's, and end_* is the last waypoint of the proposal then \
waiting. Example: close; after that, if width_m is 0.035 to 0.045, lift."""

_PRIMITIVES = """\
# Reply kind "primitives"
You drive the arm. Give your evidence and exactly one primitive; you then get fresh pictures and the pose \
really reached. Besides the motions there are look (fresh pictures, no move) and finish (end the episode, \
saying whether it succeeded). Use program only if that kind is explained below. Calls are limited."""

_PROGRAM = f'# Reply kind "program"\n{LANGUAGE}'

_KINDS = {"verdict": _VERDICT, "graph": _GRAPH, "primitives": _PRIMITIVES, "program": _PROGRAM}

_WORKSPACE = """\
# Reply kind "workspace"
You remember nothing between calls except the workspace. An operation costs a call, moves nothing, and you \
are then asked again. position_m is x, y, z, or empty."""

_OPS = {
    "track": "- track: keep the fact text about key in Belief, with position_m. Use it for what may hide.",
    "commit": "- commit: set the subgoal key in Progress to the status text.",
    "recall": "- recall: look text up in Experience from earlier episodes.",
    "note": "- note: propose text as a lesson for later episodes. key is general, task, mistakes or places.",
}


def instructions(brief: Brief, kinds: tuple[str, ...], workspace_ops: tuple[str, ...], guidance: str) -> str:
    explained = {*kinds, "verdict"} if "graph" in kinds else kinds
    sections = [_WORLD, _MOTIONS, *(text for kind, text in _KINDS.items() if kind in explained)]
    if workspace_ops:
        sections.append("\n".join([_WORKSPACE, *(_OPS[op] for op in workspace_ops)]))
    sections.append(_task(brief))
    if guidance:
        sections.append(f"# Guidance\n{guidance}")
    return "\n\n".join(sections)


def vector(values: Iterable[float]) -> str:
    return "(" + ", ".join([f"{value:z.3f}" for value in values]) + ")"


def _task(brief: Brief) -> str:
    lines = ["# Task", brief.instruction]
    if brief.things:
        lines += ["Objects, with their upright extents and RGB colours:", *map(_thing, brief.things)]
    if brief.goals:
        lines += ["Goals, in order:", *(f"{n}. {_goal(goal)}" for n, goal in enumerate(brief.goals, 1))]
    lines.append(
        f"The tool must stay between {vector(brief.workspace_low_m)} and {vector(brief.workspace_high_m)}, "
        f"below {brief.speed_limit_m_s:g} m/s. The gripper opens to {brief.open_width_m:g}."
    )
    return "\n".join(lines)


def _thing(thing: Thing) -> str:
    colour = tuple(round(255 * share) for share in thing.colour)
    return f"- {thing.name}: {'fixed ' * thing.fixed}{thing.shape}, {vector(thing.size_m)}, colour {colour}"


def _goal(goal: Goal) -> str:
    if goal.relation == "lifted":
        return f"{goal.thing} is lifted by {goal.height_m:g}"
    if goal.relation == "seated":
        return f"{goal.thing} is seated in {goal.target}, with a clearance of {goal.clearance_m:g}"
    return f"{goal.thing} is {goal.relation} {goal.target}".strip()
