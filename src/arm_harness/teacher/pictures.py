"""The pictures that a teacher is shown: the past, the present, and close-ups of the tool."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from arm_harness.control.chunk import Chunk
from arm_harness.errors import BadInput, unknown_name
from arm_harness.geometry import Floats, Pose
from arm_harness.observation import CameraImage, Pixels
from arm_harness.settings.teacher import TeacherSettings
from arm_harness.teacher.overlay import NEAR_M, annotate
from arm_harness.teacher.request import Request
from arm_harness.util.images import resize, shrink

CLOSE_UP_M = 0.14
"""How much of the scene a close-up spans, at the tool's distance."""
MAGNIFICATION = 3
CLOSE_UP_PX = 168, 224
"""A close-up is enlarged to at least the first of these, and not past the second."""
MAX_CLOSE_UPS = 2
"""Of each arm."""
END_INSIDE_M = 0.04
"""A close-up leaves the tool as far as it must to have the proposal's end this near its middle."""


@dataclass(frozen=True, eq=False)
class Picture:
    """With `tools`, it gets an overlay. That is drawn only when asked for, so counting tokens is cheap."""

    image: CameraImage
    tools: tuple[Pose, ...] = ()
    proposal: Chunk | None = None
    table_z_m: float | None = None

    def pixels(self) -> Pixels:
        if not self.tools:
            return self.image.rgb
        return annotate(self.image, self.tools, self.proposal, self.table_z_m)


def as_sent(images: tuple[CameraImage, ...], settings: TeacherSettings) -> tuple[CameraImage, ...]:
    """The cameras that the teacher is to see, at its size. Raises BadInput if one of them is missing."""
    names = [image.name for image in images]
    for name in settings.cameras:
        if images and name not in names:
            raise BadInput(unknown_name("camera in teacher.cameras:", name, names))
    wanted = settings.cameras or names
    return tuple(shrink(image, settings.image_px) for image in images if image.name in wanted)


def fitted(request: Request, settings: TeacherSettings) -> Request:
    """A request that has the cameras' own pictures, with those that the teacher is to get instead."""
    given = {image.name: image for image in request.observation.images}
    sent = as_sent(request.observation.images, settings)
    sharper = any(image is not given[image.name] for image in sent)
    return replace(
        request,
        observation=replace(request.observation, images=sent),
        before=as_sent(request.before, settings) if settings.before_images else (),
        close_ups=_close_ups(request, [given[each.name] for each in sent], settings.image_px)
        if sharper
        else (),
    )


def before(request: Request) -> tuple[Picture, ...]:
    """At half size, which costs a quarter of the tokens and still shows what has moved."""
    return tuple(Picture(shrink(image, math.ceil(max(image.rgb.shape[:2]) / 2))) for image in request.before)


def present(request: Request) -> tuple[Picture, ...]:
    """Each camera's picture, then the close-ups. A pixel may be named in any that is calibrated."""
    images, tools = request.observation.images, tuple(arm.tool for arm in request.observation.arms)
    close_ups = request.close_ups or _close_ups(request, images)
    return tuple(
        Picture(image, tools * image.calibrated, request.proposal, request.brief.table_z_m)
        for image in (*images, *close_ups)
    )


def _close_ups(
    request: Request, images: Sequence[CameraImage], max_px: float = math.inf
) -> tuple[CameraImage, ...]:
    names, close_ups = [image.name for image in images], []
    paths = request.proposal.paths if request.proposal else ()
    for index, arm in enumerate(request.observation.arms):
        way_m = paths[index].end.position_m - arm.tool.position_m if paths else np.zeros(3)
        middle_m = arm.tool.position_m + way_m * (1 - END_INSIDE_M / max(math.hypot(*way_m), END_INSIDE_M))
        crops = (_close_up(image, arm.name, middle_m, max_px) for image in images if image.calibrated)
        close_ups += [crop for crop in crops if crop is not None and crop.name not in names][:MAX_CLOSE_UPS]
    return tuple(close_ups)


def _close_up(image: CameraImage, arm: str, middle_m: Floats, max_px: float) -> CameraImage | None:
    """None if the place is out of sight, or the camera is close already."""
    height, width = image.rgb.shape[:2]
    pixels, depths_m = image.project(middle_m[None])
    u, v = pixels[0].tolist()
    if depths_m[0] < NEAR_M or not (0 <= u < width and 0 <= v < height):
        return None
    side = round(CLOSE_UP_M * image.intrinsics[0, 0] / depths_m[0])
    if not 0 < side <= min(width, height) / 2:
        return None
    left = min(max(round(u - side / 2), 0), width - side)
    top = min(max(round(v - side / 2), 0), height - side)
    window = np.s_[top : top + side, left : left + side]
    shift = np.array([[1.0, 0.0, -left], [0.0, 1.0, -top], [0.0, 0.0, 1.0]])
    crop = replace(
        image,
        name="_".join(filter(None, (image.name, arm, "zoom"))),
        rgb=image.rgb[window],
        intrinsics=shift @ image.intrinsics,
        depth_m=image.depth_m[window],
    )
    enlarged = int(min(max(np.clip(MAGNIFICATION * side, *CLOSE_UP_PX), side), max(width, height), max_px))
    return resize(crop, enlarged, enlarged)
