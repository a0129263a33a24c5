"""Renders a request for a language model: a stable prefix, then pictures and text about this moment."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from arm_harness.brief import Brief
from arm_harness.observation import CameraImage
from arm_harness.teacher import pictures
from arm_harness.teacher.instructions import instructions, vector
from arm_harness.teacher.offer import Offer
from arm_harness.teacher.pictures import Picture
from arm_harness.teacher.request import Request
from arm_harness.teacher.schema import reply_schema
from arm_harness.teacher.situation import memory_lines, situation_lines

PROMPT_VERSION = 3
"""Part of the experience key. Raise it when a change of wording could change verdicts."""


@dataclass(frozen=True, eq=False)
class Prefix:
    """Byte for byte the same while the task and the replies on offer are."""

    text: str
    schema: dict[str, Any]
    schema_text: str


@dataclass(frozen=True, eq=False)
class Prompt:
    prefix: Prefix
    parts: tuple[str | Picture, ...]


def render(request: Request, guidance: str = "") -> Prompt:
    offer = Offer.of(request)
    parts: list[str | Picture] = []
    if request.before:
        names = ", ".join(image.name for image in request.before)
        parts += [f"Before the last chunk: {names}", *pictures.before(request), "Now:"]
    for picture in pictures.present(request):
        parts += [_caption(picture.image, offer), picture]
    lines = [*memory_lines(request), *situation_lines(request)]
    parts.append("\n".join(lines))
    return Prompt(_prefix(request.brief, offer, guidance), tuple(parts))


@lru_cache(maxsize=64)
def _prefix(brief: Brief, offer: Offer, guidance: str) -> Prefix:
    schema = reply_schema(offer)
    schema_text = json.dumps(schema, separators=(",", ":"))
    return Prefix(instructions(brief, offer, guidance), schema, schema_text)


def _caption(image: CameraImage, offer: Offer) -> str:
    """A model that reviews can point. Only one that drives has to work positions out by itself."""
    height, width = image.rgb.shape[:2]
    caption = f"{image.name} {width}x{height}"
    if not (offer.calibrated and image.calibrated):
        return f"{caption}, no overlay" if offer.calibrated else caption
    if not offer.drives:
        return caption
    (fx, _, cx), (_, fy, cy), _ = image.intrinsics.tolist()
    right, down, forward = (vector(axis) for axis in image.base_from_camera.rotation.T)
    return (
        f"{caption}: c {vector(image.base_from_camera.position_m)}, right {right}, down {down}, "
        f"forward {forward}, f ({fx:.1f}, {fy:.1f}), centre ({cx:.1f}, {cy:.1f})"
    )
