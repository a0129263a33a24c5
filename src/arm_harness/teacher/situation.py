"""The text that changes from call to call: what is remembered, where the arm is, and what is proposed."""

import math
import re
from collections.abc import Callable, Iterator

import numpy as np

from arm_harness.control.chunk import Chunk, Receipt
from arm_harness.geometry import Floats, Pose
from arm_harness.teacher.instructions import vector
from arm_harness.teacher.request import Entry, Hint, Request

MAX_STATE_VALUES = 64
"""Of a state whose meaning is unknown. More numbers would tell a model nothing more."""
WHOLE_ROWS, WHOLE_VALUES = 5, 80
"""A chunk with no more rows, or no more values, is about as short in full as in summary."""
GRIP_CHANGE_M = 0.005
_COORDINATES = re.compile(r"[(\[][-\d\s.,]+[)\]]|-?\d*\.\d+(?!\d|\s*[cm]m)")


def memory_lines(request: Request) -> Iterator[str]:
    checkpoints = [
        f"{each.id}: {each.stage}, {_pose(each.tool, each.width_m)}" for each in request.checkpoints
    ]
    lists = {
        "Past faults, in other layouts": _distinct_failures(request.failures),
        "Hints": [_hint(hint) for hint in request.hints],
        "Workspace": [_entry(entry) for entry in request.workspace],
        "What really ran, oldest first": list(request.turns),
        "Checkpoints": checkpoints,
    }
    for title, lines in lists.items():
        if lines:
            yield f"{title}:"
            # Indented, so that a line of remembered text cannot pass for one of ours.
            yield from ("- " + line.replace("\n", "\n  ") for line in lines)
    if request.stage_names:
        yield f"Stages: {', '.join(request.stage_names)}"
    if request.fault:
        yield f"Recovering from: {request.fault}"


def situation_lines(request: Request) -> Iterator[str]:
    observation = request.observation
    yield _receipt(request.last)
    if observation.instruction:
        yield f"The policy's instruction is now: {observation.instruction}"
    if observation.arm.known:
        yield f"Now, step {observation.tick}: {_pose(observation.arm.tool, observation.arm.width_m)}"
    elif observation.state.size:
        shown, rest = np.split(observation.state.ravel(), [MAX_STATE_VALUES])
        more = f" and {rest.size} more" if rest.size else ""
        yield f"Now, step {observation.tick}, in the robot's own units: {_numbers(shown)}{more}"
    else:
        yield f"Now: step {observation.tick}"
    if request.proposal is not None:
        yield from _proposal(request.proposal)


def _distinct_failures(failures: tuple[str, ...]) -> list[str]:
    """Positions held only in their own layouts, so they are struck. What then repeats is said once."""
    distinct: dict[str, str] = {}
    for failure in failures:
        distinct.setdefault(re.sub(r"[-\d.]", "", failure), _COORDINATES.sub("_", failure))
    return list(distinct.values())


def _receipt(last: Receipt | None) -> str:
    if last is None:
        return "Nothing has run yet."
    if last.refusal:
        return f"The last chunk was refused and did not run: {last.refusal}"
    ran = f"The last chunk ran {last.steps} steps"
    commanded = last.commanded
    if not commanded.tool.known:
        return f"{ran}."
    return f"{ran}, to width {commanded.width_m:z.3g}, lagging {1000 * last.tracking_error_m:.0f} mm."


def _proposal(chunk: Chunk) -> Iterator[str]:
    """Every value that would be sent is either listed, or bounded by its column's summary."""
    title = f"Proposal of {chunk.steps} steps"
    if chunk.done:
        title += ", after which the policy says the task is done"
    if chunk.opaque:
        yield f"{title}, in the robot's own actions:"
        rows, last = chunk.rows, chunk.steps - 1
        is_short = len(rows) <= WHOLE_ROWS or rows.size <= WHOLE_VALUES
        yield from _table(rows, set(range(len(rows))) if is_short else {0, last}, _numbers)
        return
    yield f"{title}. Step: x y z yaw tilt_x tilt_y width"
    yield from _table(_waypoints(chunk), _telling_steps(chunk), _waypoint)
    # The tool's path hides an elbow's swing, and whatever the profile expects the world to clip.
    for name, sent in (("joint angles", chunk.joints_rad), ("the robot's own actions", chunk.rows)):
        if sent.size:
            yield f"It is sent as {name}:"
            yield from _table(sent, set(), _numbers)


def _table(rows: Floats, listed: set[int], written: Callable[[Floats], str]) -> Iterator[str]:
    for index in sorted(listed):
        yield f"{index + 1}: {written(rows[index])}"
    if len(listed) < len(rows):
        yield f"min: {written(rows.min(axis=0))}"
        yield f"max: {written(rows.max(axis=0))}"
        yield f"largest step: {written(np.abs(np.diff(rows, axis=0)).max(axis=0, initial=0))}"


def _telling_steps(chunk: Chunk) -> set[int]:
    """The middle, the end, the bottom of a dip, and where the gripper starts and stops."""
    grips = np.flatnonzero(np.abs(np.diff(chunk.widths_m)) > GRIP_CHANGE_M) + 1
    lowest = int(np.argmin(chunk.positions_m[:, 2]))
    dips = [lowest] if lowest > 0 else []
    return {(chunk.steps - 1) // 2, chunk.steps - 1, *dips, *grips[:1].tolist(), *grips[-1:].tolist()}


def _waypoints(chunk: Chunk) -> Floats:
    """The tilt is split by the way in which the fingers lean, along the base's x and y."""
    yaws_rad, tilts_rad = np.transpose([_yaw_and_tilt(quat) for quat in chunk.quats])
    x, y, z, w = chunk.quats.T
    leans_rad = np.arctan2(y * z - x * w, x * z + y * w)
    angles_rad = np.unwrap(yaws_rad), tilts_rad * np.cos(leans_rad), tilts_rad * np.sin(leans_rad)
    return np.column_stack((chunk.positions_m, *angles_rad, chunk.widths_m))


def _waypoint(values: Floats) -> str:
    x_m, y_m, z_m, *angles_rad, width_m = values.tolist()
    return f"{x_m:z.3f} {y_m:z.3f} {z_m:z.3f} {_numbers(np.round(angles_rad, 2))} {round(width_m, 3):zg}"


def _numbers(values: Floats) -> str:
    return " ".join([f"{value:z.4g}" for value in values.tolist()])


def _pose(tool: Pose, width_m: float) -> str:
    yaw_rad, tilt_rad = _yaw_and_tilt(tool.quat)
    return f"tool {vector(tool.position_m)}, yaw {yaw_rad:z.2f}, tilt {tilt_rad:.1f}, width {width_m:z.3f}"


def _yaw_and_tilt(quat: Floats) -> tuple[float, float]:
    x, y, z, w = quat.tolist()
    yaw_rad = math.atan2(2 * (x * y + z * w), w * w + x * x - y * y - z * z)
    return yaw_rad, 2 * math.atan2(math.hypot(z, w), math.hypot(x, y))


def _hint(hint: Hint) -> str:
    lead = {
        "note": "",
        "avoid": f"Keep the tool out of the box {vector(hint.values_m[:3])} to {vector(hint.values_m[3:])}. ",
        "offset": f"The policy tends to miss by {vector(hint.values_m)}. ",
        "caution": "Review this one strictly. ",
    }
    return (lead[hint.kind] + hint.text).strip()


def _entry(entry: Entry) -> str:
    place = f" at {vector(entry.position_m)}" if entry.position_m else ""
    age = f" ({entry.age_s:.1f} s ago)" if entry.part == "belief" else ""
    return f"{entry.part.capitalize()}, {entry.key}: {entry.text}{place}{age}"
