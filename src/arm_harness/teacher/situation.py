"""The text that changes from call to call: what is remembered, where the arm is, and what is proposed."""

import math
import re
from collections.abc import Iterator

import numpy as np

from arm_harness.control.chunk import Chunk, Receipt
from arm_harness.geometry import Floats, Pose
from arm_harness.teacher.instructions import vector
from arm_harness.teacher.request import Entry, Hint, Request

MAX_COLUMNS = 16
"""Of a state or an action whose meaning is unknown. More numbers would tell a model nothing more."""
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
        yield f"Now, step {observation.tick}, in the robot's own units: {_numbers(observation.state)}"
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
    title = f"Proposal of {chunk.steps} steps"
    if chunk.done:
        title += ", after which the policy says the task is done"
    middle, last = (chunk.steps - 1) // 2, chunk.steps - 1
    if chunk.opaque:
        yield f"{title}, in the robot's own actions:"
        for index in sorted({0, middle, last}):
            yield f"{index + 1}: {_numbers(chunk.rows[index])}"
        return
    yield f"{title}. Step: x y z yaw tilt width"
    grips = np.flatnonzero(np.abs(np.diff(chunk.widths_m)) > GRIP_CHANGE_M) + 1
    lowest = int(np.argmin(chunk.positions_m[:, 2]))
    dips = [lowest] if lowest > 0 else []
    for index in sorted({middle, last, *dips, *grips[:1].tolist(), *grips[-1:].tolist()}):
        x_m, y_m, z_m = chunk.positions_m[index].tolist()
        yaw_rad, tilt_rad = _yaw_and_tilt(chunk.quats[index])
        position = f"{x_m:z.3f} {y_m:z.3f} {z_m:z.3f}"
        yield f"{index + 1}: {position} {yaw_rad:z.2f} {tilt_rad:.1f} {chunk.widths_m[index]:z.2g}"


def _numbers(values: Floats) -> str:
    shown = " ".join(f"{value:z.3g}" for value in values.ravel()[:MAX_COLUMNS])
    return shown if values.size <= MAX_COLUMNS else f"{shown} and {values.size - MAX_COLUMNS} more"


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
