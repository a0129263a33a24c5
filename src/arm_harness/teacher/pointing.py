"""The teacher points, and geometry measures: a `Move` becomes plain motions in the base frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, TypeAlias

import numpy as np

from arm_harness.control.primitives import Hold, Motion, MoveBy, MoveTo, RotateDown, out_of_range
from arm_harness.errors import BadInput, unknown_name
from arm_harness.geometry import Floats
from arm_harness.observation import CameraImage, arm_index
from arm_harness.teacher.contract import InvalidReply
from arm_harness.teacher.pictures import present
from arm_harness.teacher.replies import Graph, Pixel, Reply, Verdict
from arm_harness.teacher.request import Request

MAX_MISS_M = 0.03
"""Pixels whose rays pass farther than this from the result do not show one spot."""
MIN_SINE = 0.15
"""Of the angle at which a ray meets another, or a plane. Below it, a pixel's error moves the spot far."""
GRID = 1000
"""Some models point on a grid from 0 to this, whatever the picture's size."""
SMALL_PX = 256
"""What lies inside a picture this small would, on the grid, be in its top left corner."""
NEAR_M = 0.05
"""A ray that passes this near the tool, or the end of its proposed path, is about the work in hand."""
AGREE_M = 0.002
"""Views that miss one spot by less agree as well as views can."""


@dataclass(frozen=True)
class Move:
    """Move the tool in a straight line to an offset from `origin`, along the base's axes.

    The origin is the "tool" as this motion starts, the student's "aim" (the end of its proposal), the
    "base", or the spot that `pixels` show. `spot_z_m` is that spot's height, if it is known.
    With a yaw, the tool also points down at that heading.
    """

    name: ClassVar[str] = "move"
    origin: Literal["tool", "aim", "base", "pixels"]
    pixels: tuple[Pixel, ...] = ()
    spot_z_m: float | None = None
    x_m: float = 0.0
    y_m: float = 0.0
    z_m: float = 0.0
    yaw_rad: float | None = None
    speed_m_s: float | None = None
    arm: str = ""


Step: TypeAlias = Move | Motion


def with_correction(request: Request, verdict: Verdict, steps: Sequence[Step]) -> Verdict:
    """The verdict with these steps as its correction, and the pixels that they name. Raises InvalidReply."""
    for pixel in verdict.pointed:
        _ray(_calibrated_images(request), pixel)  # Those that were kept earlier must be in a picture too.
    pointed = [pixel for step in steps if isinstance(step, Move) for pixel in step.pixels]
    return replace(
        verdict,
        correction=plain_motions(request, steps),
        pointed=tuple(dict.fromkeys([*verdict.pointed, *pointed])),
    )


def plain_motions(request: Request, steps: Sequence[Step]) -> tuple[Motion, ...]:
    motions: list[Motion] = []
    for step in steps:
        check_arm(request, step)
        motions += _resolve(request, step) if isinstance(step, Move) else [step]
    for motion in motions:
        if problem := out_of_range(motion, request.brief.speed_limit_m_s):
            raise InvalidReply(problem)
    return tuple(motions)


def check_arm(request: Request, step: Step) -> None:
    """Raises InvalidReply unless it is clear which arm is to move."""
    try:
        if step.arm or not isinstance(step, Hold):
            arm_index(request.observation.arms, step.arm)
    except BadInput as error:
        raise InvalidReply(str(error)) from None


def _resolve(request: Request, move: Move) -> list[Motion]:
    if bool(move.pixels) != (move.origin == "pixels"):
        raise InvalidReply("pixels must be given with the origin pixels, and with no other")
    if move.origin == "tool":
        shift = MoveBy(dx_m=move.x_m, dy_m=move.y_m, dz_m=move.z_m, speed_m_s=move.speed_m_s, arm=move.arm)
        return [shift] if move.yaw_rad is None else [shift, RotateDown(move.yaw_rad, move.arm)]
    target_m = np.array([move.x_m, move.y_m, move.z_m])
    if move.origin == "aim":
        if request.proposal is None or request.proposal.opaque:
            raise InvalidReply("there is no proposed path, so the origin cannot be aim")
        target_m = (
            target_m + request.proposal.paths[arm_index(request.observation.arms, move.arm)].end.position_m
        )
    if move.origin == "pixels":
        target_m = target_m + locate(request, move.pixels, move.spot_z_m)
    x_m, y_m, z_m = target_m.tolist()
    return [MoveTo(x_m, y_m, z_m, move.yaw_rad, move.speed_m_s, move.arm)]


@dataclass(frozen=True, eq=False)
class _Ray:
    """From a camera's centre through a pixel. `depth_spot_m` is what its depth picture has there."""

    start_m: Floats
    direction: Floats
    focal_px: float
    depth_spot_m: Floats | None

    def weight(self, spot_m: Floats) -> float:
        """The finer a pixel is at the spot, the more it says."""
        return self.focal_px**2 / max(float(np.sum((spot_m - self.start_m) ** 2)), 1e-6)

    def miss_m(self, spot_m: Floats) -> float:
        along_m = max(float((spot_m - self.start_m) @ self.direction), 0.0)
        return float(np.linalg.norm(self.start_m + along_m * self.direction - spot_m))


def locate(request: Request, pixels: Sequence[Pixel], spot_z_m: float | None = None) -> Floats:
    """The spot that the pixels show: by its known height, or else by depth, by two views, or on the table."""
    images = _calibrated_images(request)
    rays = [_ray(images, pixel) for pixel in pixels]
    by_depth = [(ray, ray.depth_spot_m) for ray in rays if ray.depth_spot_m is not None]
    if spot_z_m is not None:
        spot_m = _on_plane(rays, spot_z_m)
    elif by_depth:
        spot_m = _weighted_mean(by_depth)
    elif _are_at_an_angle(rays):
        spot_m = _triangulate(rays)
    elif request.brief.table_z_m is not None:
        spot_m = _on_plane(rays, request.brief.table_z_m)
    else:
        raise InvalidReply("one view gives no distance here; add a pixel in a second view, or spot_z_m")
    miss_m = max(ray.miss_m(spot_m) for ray in rays)
    if miss_m > MAX_MISS_M:
        raise InvalidReply(f"the pixels do not show one spot: they disagree by {miss_m:.2f} m")
    return spot_m


def check_units(request: Request, reply: Reply) -> None:
    """Raises InvalidReply where the pixels of an otherwise valid reply may be on a grid instead."""
    verdict, nodes = (reply.verdict, reply.nodes) if isinstance(reply, Graph) else (reply, ())
    steps: list[Step] = [step for node in nodes for step in node.action]
    if isinstance(verdict, Verdict):
        steps += verdict.correction
    for step in steps:
        if isinstance(step, Move) and step.pixels and _may_be_on_grid(request, step):
            raise InvalidReply(
                f"u and v may be on a grid of 0 to {GRID}; give the spot in two pictures, "
                "in pixels of each picture's stated size"
            )


def _may_be_on_grid(request: Request, move: Move) -> bool:
    """Views that meet in only one reading settle it. Without that, only a small picture can be trusted."""
    images = _calibrated_images(request)
    sizes = [images[pixel.camera].rgb.shape[1::-1] for pixel in move.pixels]
    if all(abs(side - GRID) < GRID / 100 for size in sizes for side in size):
        return False
    rays = [_ray(images, pixel) for pixel in move.pixels]
    on_grid = [
        _through(
            images[pixel.camera], Pixel(pixel.camera, pixel.u * (w - 1) / GRID, pixel.v * (h - 1) / GRID)
        )
        for pixel, (w, h) in zip(move.pixels, sizes, strict=True)
    ]
    index = arm_index(request.observation.arms, move.arm)
    tool_m = request.observation.arms[index].tool.position_m
    miss_m, grid_miss_m = _disagreement_m(rays, tool_m), _disagreement_m(on_grid, tool_m)
    if max(miss_m, grid_miss_m) > AGREE_M + 2 * min(miss_m, grid_miss_m):
        return grid_miss_m < miss_m
    if max(map(max, sizes)) > SMALL_PX:
        return True
    places_m = [tool_m, *(request.proposal.paths[index].positions_m[-1:] if request.proposal else ())]
    off_m, grid_off_m = (
        min(max(ray.miss_m(place_m) for ray in each) for place_m in places_m) for each in (rays, on_grid)
    )
    return grid_off_m < min(off_m, NEAR_M)


def _disagreement_m(rays: Sequence[_Ray], tool_m: Floats) -> float:
    """A picture and its close-up look the same way, so they are compared at the tool's distance."""
    first = rays[0]
    if _are_at_an_angle(rays) and any((ray.start_m != first.start_m).any() for ray in rays):
        spot_m = _triangulate(rays)
    else:
        spot_m = first.start_m + first.direction * np.linalg.norm(tool_m - first.start_m)
    return max(ray.miss_m(spot_m) for ray in rays)


def _are_at_an_angle(rays: Sequence[_Ray]) -> bool:
    return any(np.linalg.norm(np.cross(ray.direction, rays[0].direction)) > MIN_SINE for ray in rays)


def _calibrated_images(request: Request) -> dict[str, CameraImage]:
    return {each.image.name: each.image for each in present(request) if each.image.calibrated}


def _ray(images: dict[str, CameraImage], pixel: Pixel) -> _Ray:
    if pixel.camera not in images:
        raise InvalidReply(unknown_name("calibrated camera", pixel.camera, images))
    image = images[pixel.camera]
    height, width = image.rgb.shape[:2]
    if not (-0.5 <= pixel.u < width - 0.5 and -0.5 <= pixel.v < height - 0.5):
        raise InvalidReply(f"({pixel.u:g}, {pixel.v:g}) is outside {image.name}, which is {width}x{height}")
    if 0 < max(pixel.u, pixel.v) <= 1:
        raise InvalidReply(
            f"({pixel.u:g}, {pixel.v:g}) is a share of the picture; give pixels of {width}x{height}"
        )
    return _through(image, pixel)


def _through(image: CameraImage, pixel: Pixel) -> _Ray:
    camera = image.base_from_camera
    at_unit_depth = camera.rotation @ np.linalg.solve(image.intrinsics, (pixel.u, pixel.v, 1.0))
    depth_m = float(image.depth_m[round(pixel.v), round(pixel.u)]) if image.depth_m.size else 0.0
    return _Ray(
        start_m=camera.position_m,
        direction=at_unit_depth / np.linalg.norm(at_unit_depth),
        focal_px=float(image.intrinsics[0, 0]),
        depth_spot_m=camera.position_m + depth_m * at_unit_depth if 0 < depth_m < np.inf else None,
    )


def _on_plane(rays: Sequence[_Ray], z_m: float) -> Floats:
    hits = []
    for ray in rays:
        rise_m, slope = z_m - ray.start_m[2], ray.direction[2]
        if abs(slope) > MIN_SINE and rise_m * slope > 0:
            hits.append((ray, ray.start_m + ray.direction * rise_m / slope))
    if not hits:
        raise InvalidReply(f"no pixel looks at the height {z_m:g} steeply enough to measure by it")
    return _weighted_mean(hits)


def _weighted_mean(hits: Sequence[tuple[_Ray, Floats]]) -> Floats:
    weights = [ray.weight(spot_m) for ray, spot_m in hits]
    mean_m: Floats = np.average([spot_m for _, spot_m in hits], axis=0, weights=weights)
    return mean_m


def _triangulate(rays: Sequence[_Ray]) -> Floats:
    """Least squares on the distance to each ray: first unweighted, to learn how far each camera is."""
    across = np.array([np.eye(3) - np.outer(ray.direction, ray.direction) for ray in rays])
    starts_m = np.array([ray.start_m for ray in rays])

    def nearest(weights: Floats) -> Floats:
        weighted = across * weights[:, None, None]
        pulls = np.einsum("nij,nj->i", weighted, starts_m)
        return np.asarray(np.linalg.solve(weighted.sum(axis=0), pulls), dtype=float)

    rough_m = nearest(np.ones(len(rays)))
    return nearest(np.array([ray.weight(rough_m) for ray in rays]))
