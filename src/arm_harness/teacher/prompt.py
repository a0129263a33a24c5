"""Renders a request for a language model: a stable prefix, then text and pictures about this moment."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from arm_harness.core.brief import Brief
from arm_harness.core.chunk import TICK_S, Chunk, Receipt
from arm_harness.core.geometry import Floats, Pose
from arm_harness.core.observation import CameraImage, Pixels
from arm_harness.core.request import Entry, Hint, Request
from arm_harness.teacher.codec import reply_schema
from arm_harness.teacher.instructions import instructions, vector
from arm_harness.teacher.overlay import draw_path
from arm_harness.teacher.validity import accepted_kinds

PROMPT_VERSION = 1
"""Part of the experience key. Raise it when a change of wording could change verdicts."""
MAX_WAYPOINT_ROWS = 10


@dataclass(frozen=True, eq=False)
class Prefix:
    """Byte for byte the same while the task and the replies on offer are."""

    text: str
    schema: dict[str, Any]
    schema_text: str


@dataclass(frozen=True, eq=False)
class Picture:
    """Drawn only when it is sent, so that counting a prompt's tokens is cheap."""

    image: CameraImage
    path_m: Floats | None = None

    def pixels(self) -> Pixels:
        return self.image.rgb if self.path_m is None else draw_path(self.image, self.path_m)


@dataclass(frozen=True, eq=False)
class Prompt:
    prefix: Prefix
    parts: tuple[str | Picture, ...]


def render(request: Request, guidance: str = "") -> Prompt:
    parts: list[str | Picture] = []
    for image in request.before:
        parts += [f"{image.name} camera, before the last motion:", Picture(image)]
    path_m = None
    if request.proposal:
        path_m = np.vstack((request.observation.arm.tool.position_m, request.proposal.positions_m))
    for image in request.observation.images:
        parts += [_camera(image), Picture(image, path_m)]
    parts.append("\n".join([*_memory(request), *_situation(request)]))
    prefix = _prefix(request.brief, accepted_kinds(request), request.workspace_ops, guidance)
    return Prompt(prefix, tuple(parts))


@lru_cache(maxsize=64)
def _prefix(brief: Brief, kinds: tuple[str, ...], workspace_ops: tuple[str, ...], guidance: str) -> Prefix:
    schema = reply_schema(kinds, workspace_ops)
    text = instructions(brief, kinds, workspace_ops, guidance)
    return Prefix(text, schema, json.dumps(schema, separators=(",", ":")))


def _camera(image: CameraImage) -> str:
    (fx, _, cx), (_, fy, cy), _ = image.intrinsics.tolist()
    right, down, forward = map(vector, image.base_from_camera.rotation.T.tolist())
    return (
        f"{image.name} camera, now, {image.rgb.shape[1]}x{image.rgb.shape[0]}: "
        f"c {vector(image.base_from_camera.position_m.tolist())}, right {right}, down {down}, "
        f"forward {forward}, f ({fx:.1f}, {fy:.1f}), centre ({cx:.1f}, {cy:.1f})"
    )


def _memory(request: Request) -> Iterator[str]:
    checkpoints = [f"{c.id}: {c.stage}, {_pose(c.tool, c.width_m)}" for c in request.checkpoints]
    lists = {
        "Failures in earlier episodes": request.failures,
        "Hints": [_hint(hint) for hint in request.hints],
        "Workspace": [_entry(entry) for entry in request.workspace],
        "Latest moves, oldest first": request.turns,
        "Checkpoints; pick one": checkpoints,
    }
    for title, lines in lists.items():
        if lines:
            yield f"{title}:"
            # Indented, so that a line of remembered text cannot pass for one of ours.
            yield from ("- " + line.replace("\n", "\n  ") for line in lines)
    if request.stage_names:
        yield f"Stage names in use: {', '.join(request.stage_names)}"
    if request.fault:
        yield f"Recovering from this fault: {request.fault}"


def _situation(request: Request) -> Iterator[str]:
    observation = request.observation
    pose = _pose(observation.arm.tool, observation.arm.width_m)
    yield f"Time {observation.tick * TICK_S:.2f} s. Measured now: {pose}"
    if request.last:
        yield _receipt(request.last)
    if request.proposal:
        yield from _proposal(request.proposal)
    yield f"Reply with kind {' or '.join(accepted_kinds(request))}."


def _receipt(last: Receipt) -> str:
    if last.refusal:
        return f"The last chunk was refused and did not run: {last.refusal}"
    return (
        f"The last chunk, of {last.steps} steps, was to end at "
        f"{_pose(last.commanded.tool, last.commanded.width_m)}; tracking error {last.tracking_error_m:.3f}"
    )


def _proposal(chunk: Chunk) -> Iterator[str]:
    claim = ", and the policy claims that the task is then done" * chunk.done
    yield f"Proposal of {chunk.steps} steps{claim}. Step: x y z yaw tilt width"
    rows = np.column_stack((chunk.positions_m, chunk.quats, chunk.widths_m)).tolist()
    stride = math.ceil(chunk.steps / MAX_WAYPOINT_ROWS)
    for index in range((chunk.steps - 1) % stride, chunk.steps, stride):
        x, y, z, *quat, width_m = rows[index]
        yaw_rad, tilt_rad = _yaw_and_tilt(*quat)
        yield f"{index + 1}: {x:z.3f} {y:z.3f} {z:z.3f} {yaw_rad:z.2f} {tilt_rad:.2f} {width_m:z.3f}"


def _pose(tool: Pose, width_m: float) -> str:
    yaw_rad, tilt_rad = _yaw_and_tilt(*tool.quat.tolist())
    position = vector(tool.position_m.tolist())
    return f"tool {position}, yaw {yaw_rad:z.2f}, tilt {tilt_rad:.2f}, width {width_m:z.3f}"


def _yaw_and_tilt(x: float, y: float, z: float, w: float) -> tuple[float, float]:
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
