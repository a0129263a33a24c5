"""The text that changes from call to call: what is remembered, where the arm is, and what is proposed."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np

from arm_harness.action_space import GRIP_CHANGE_M, ActionSpace
from arm_harness.control.chunk import Chunk, Receipt, ToolPath
from arm_harness.geometry import Floats
from arm_harness.observation import ArmState
from arm_harness.teacher.instructions import vector
from arm_harness.teacher.request import Entry, Hint, Request

MAX_STATE_VALUES = 64
"""Of a state whose meaning is unknown. More numbers would tell a model nothing more."""
WHOLE_ROWS, WHOLE_VALUES = 5, 80
"""A chunk with no more rows, or no more values, is about as short in full as in summary."""
STILL = (0.005, 0.005, 0.005, 0.02, 0.02, 0.02, 0.001)
"""One of several arms whose position, angles and width range over no more than this gets one line."""
_COORDINATES = re.compile(r"[(\[][-\d\s.,]+[)\]]|-?\d*\.\d+(?!\d|\s*[cm]m)")


def memory_lines(request: Request) -> Iterator[str]:
    checkpoints = [f"{each.id}: {each.stage}, {_arms(each.arms)}" for each in request.checkpoints]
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
    if observation.arms:
        yield f"Now, step {observation.tick}: {_arms(observation.arms)}"
    elif observation.state.size:
        shown, rest = np.split(observation.state.ravel(), [MAX_STATE_VALUES])
        more = f" and {rest.size} more" if rest.size else ""
        yield f"Now, step {observation.tick}, in the robot's own units: {_numbers(shown)}{more}"
    else:
        yield f"Now: step {observation.tick}"
    if request.proposal is not None:
        yield from _proposal(
            request.proposal, request.last.commanded.arms if request.last else observation.arms
        )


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
    if not last.commanded.arms:
        return f"{ran}."
    widths = " and ".join(f"{_named(arm.name)}width {arm.width_m:z.3g}" for arm in last.commanded.arms)
    return f"{ran}, to {widths}, lagging {1000 * last.tracking_error_m:.0f} mm."


def _proposal(chunk: Chunk, starts: Sequence[ArmState]) -> Iterator[str]:
    """Every value that would be sent is either listed, or bounded by its column's summary."""
    title = f"Proposal of {chunk.steps} steps"
    if chunk.space.rows_a_tick != 1:
        title += f" at {chunk.space.rate_hz:g} Hz"
    if chunk.done:
        title += ", after which the policy says the task is done"
    if chunk.opaque:
        yield f"{title}, in the robot's own actions{_columns(chunk.space)}:"
        rows, last = chunk.rows, chunk.steps - 1
        is_short = len(rows) <= WHOLE_ROWS or rows.size <= WHOLE_VALUES
        yield from _table(rows, set(range(len(rows))) if is_short else {0, last}, _numbers)
        return
    yield f"{title}. Step: x y z yaw tilt_x tilt_y width"
    widths_m = {arm.name: arm.width_m for arm in starts}
    for path in chunk.paths:
        waypoints = _waypoints(path)
        if path.name and (np.ptp(waypoints, axis=0) <= STILL).all():
            change_m = path.widths_m[-1] - widths_m.get(path.name, path.widths_m[-1])
            grip = "" if abs(change_m) <= GRIP_CHANGE_M else "opens and " if change_m > 0 else "closes and "
            yield f"The {path.name} arm {grip}stays at: {_waypoint(waypoints[-1])}"
            continue
        if path.name:
            yield f"The {path.name} arm:"
        yield from _table(waypoints, _telling_steps(path), _waypoint)
    # A tool's path hides an elbow's swing, and whatever the profile expects the world to clip.
    if not chunk.space.tool_path:
        yield f"It is sent as the robot's own actions{_columns(chunk.space)}:"
        yield from _table(chunk.rows, set(), lambda values: _numbers(values.round(3)))


def _columns(space: ActionSpace) -> str:
    """Neighbours that share a unit give it once."""
    if not space.arms:
        return ""
    runs = groupby(space.columns, key=lambda column: column.unit)
    listed = "; ".join(f"{_run([each.name for each in run])} ({unit})" for unit, run in runs)
    return f", which are {'offsets' if space.arms[0].relative else 'targets'} of {listed}"


def _run(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} to {names[-1]}"


def _table(rows: Floats, listed: set[int], written: Callable[[Floats], str]) -> Iterator[str]:
    for index in sorted(listed):
        yield f"{index + 1}: {written(rows[index])}"
    if len(listed) < len(rows):
        yield f"min: {written(rows.min(axis=0))}"
        yield f"max: {written(rows.max(axis=0))}"
        yield f"largest step: {written(np.abs(np.diff(rows, axis=0)).max(axis=0, initial=0))}"


def _telling_steps(path: ToolPath) -> set[int]:
    """The middle, the end, the bottom of a dip, and where the gripper starts and stops."""
    left, not_there = (
        np.flatnonzero(np.abs(path.widths_m - end_m) > GRIP_CHANGE_M) for end_m in path.widths_m[[0, -1]]
    )
    lowest = int(np.argmin(path.positions_m[:, 2]))
    dips = [lowest] if lowest > 0 else []
    return {
        (len(path.widths_m) - 1) // 2,
        len(path.widths_m) - 1,
        *dips,
        *left[:1].tolist(),
        *(not_there[-1:] + 1).tolist(),
    }


def _waypoints(path: ToolPath) -> Floats:
    """The tilt is split by the way in which the fingers lean, along the base's x and y."""
    yaws_rad, tilts_rad = np.transpose([_yaw_and_tilt(quat) for quat in path.quats])
    x, y, z, w = path.quats.T
    leans_rad = np.arctan2(y * z - x * w, x * z + y * w)
    angles_rad = np.unwrap(yaws_rad), tilts_rad * np.cos(leans_rad), tilts_rad * np.sin(leans_rad)
    return np.column_stack((path.positions_m, *angles_rad, path.widths_m))


def _waypoint(values: Floats) -> str:
    x_m, y_m, z_m, *angles_rad, width_m = values.tolist()
    return f"{x_m:z.3f} {y_m:z.3f} {z_m:z.3f} {_numbers(np.round(angles_rad, 2))} {round(width_m, 3):zg}"


def _numbers(values: Floats) -> str:
    return " ".join([f"{value:z.4g}" for value in values.tolist()])


def _arms(arms: Sequence[ArmState]) -> str:
    return "; ".join(map(_arm, arms))


def _arm(arm: ArmState) -> str:
    yaw_rad, tilt_rad = _yaw_and_tilt(arm.tool.quat)
    pose = f"{vector(arm.tool.position_m)}, yaw {yaw_rad:z.2f}, tilt {tilt_rad:.1f}"
    return f"{_named(arm.name)}tool {pose}, width {arm.width_m:z.3f}"


def _named(arm: str) -> str:
    return f"{arm} " if arm else ""


def _yaw_and_tilt(quat: Floats) -> tuple[float, float]:
    """The yaw is that of the tool once it is tilted back to point down, so a level tool has one too."""
    x, y, z, w = quat.tolist()
    yaw_rad = math.atan2(2 * x * y, x * x - y * y)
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
