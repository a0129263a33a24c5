"""Finds each thing's pixels by its colour. The built-in student and teacher both start from this."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from arm_harness.brief import Thing
from arm_harness.errors import BadInput
from arm_harness.geometry import Floats
from arm_harness.observation import CameraImage, Pixels

BACKGROUND, ROBOT, FIRST_THING = 0, 1, 2
COLOUR_TOLERANCE = 0.17
"""In colour divided by its brightest channel, which shading leaves unchanged. Larger takes in the table."""
GREY_TOLERANCE = 0.12
MIN_PIXELS = 4


@dataclass(frozen=True, eq=False)
class Blob:
    """The (N, 2) pixels of one thing in one image, whose `labels` say what every pixel shows."""

    image: CameraImage
    labels: Pixels
    pixels: NDArray[np.int32]
    centre: tuple[float, float]
    ray_from_pixel: Floats
    """(3, 3): a pixel's (x, y, 1) times this is its direction in the base frame."""

    def rays(self, pixels: Floats) -> Floats:
        """Directions in the base frame, not of unit length."""
        rays: Floats = pixels @ self.ray_from_pixel[:2] + self.ray_from_pixel[2]
        return rays

    def hull(self) -> NDArray[np.int32]:
        """The convex hull, from the two ends of each row alone: OpenCV would sort every pixel."""
        rows = self.pixels[:, 1]
        ends = np.ones(len(rows), dtype=bool)
        ends[1:-1] = rows[2:] != rows[:-2]
        return np.asarray(cv2.convexHull(self.pixels.compress(ends, axis=0)), dtype=np.int32)


def check_colours(things: tuple[Thing, ...]) -> None:
    """Refuses things that cannot be told from each other, or from the arm, once shading is taken out."""
    hues = {"the grey arm": np.ones(3)}
    for thing in things:
        hue = _hue(thing)
        for name, other in hues.items():
            if np.linalg.norm(hue - other) < 1.5 * COLOUR_TOLERANCE:
                raise BadInput(
                    f"the built-in vision cannot tell {name} and {thing.name} apart; change a colour"
                )
        hues[thing.name] = hue


def _hue(thing: Thing) -> Floats:
    hue: Floats = np.array(thing.colour) / max(*thing.colour, 1e-6)
    return hue


@lru_cache(maxsize=8)
def _label_of_colour(things: tuple[Thing, ...]) -> Pixels:
    """The label of each colour, by its code of 5 bits of red, 6 of green and 5 of blue."""
    check_colours(things)
    code = np.arange(1 << 16)
    rgb = np.stack([(code >> 11) * 8 + 4, (code >> 5 & 63) * 4 + 2, (code & 31) * 8 + 4], axis=1)
    hues = rgb / rgb.max(axis=1, keepdims=True)
    labels = np.where(hues.min(axis=1) > 1 - GREY_TOLERANCE, ROBOT, BACKGROUND).astype(np.uint8)
    nearest = np.full(len(code), COLOUR_TOLERANCE)
    for label, thing in enumerate(things, start=FIRST_THING):
        distance = np.linalg.norm(hues - _hue(thing), axis=1)
        labels[distance < nearest] = label
        nearest = np.minimum(nearest, distance)
    labels[rgb.max(axis=1) < 32] = BACKGROUND
    return labels


def _look_up(table: Pixels, codes: NDArray[np.uint16]) -> Pixels:
    """NumPy first widens every code to 64 bits, and takes twice as long. Older OpenCV has no 16-bit table."""
    try:
        return np.asarray(cv2.LUT(codes, table), dtype=np.uint8)
    except cv2.error:
        return table.take(codes)


class _CameraView:
    """One image, with each pixel labelled."""

    def __init__(self, image: CameraImage, label_of_colour: Pixels) -> None:
        self._image = image
        codes = cv2.cvtColor(image.rgb, cv2.COLOR_RGB2BGR565).view(np.uint16)[..., 0]
        self._labels = _look_up(label_of_colour, codes)
        found = cv2.findNonZero((self._labels >= FIRST_THING).view(np.uint8))
        self._pixels = np.zeros((0, 2), np.int32) if found is None else found.reshape(-1, 2)
        self._label_of_pixel = self._labels.take(self._pixels[:, 1] * codes.shape[1] + self._pixels[:, 0])
        (fx, _, cx), (_, fy, cy), _ = image.intrinsics.tolist()
        unproject = np.array([[1 / fx, 0, 0], [0, 1 / fy, 0], [-cx / fx, -cy / fy, 1]])
        self._ray_from_pixel = unproject @ image.base_from_camera.rotation.T

    def blob(self, label: int) -> Blob | None:
        pixels = self._pixels.compress(self._label_of_pixel == label, axis=0)
        if len(pixels) < MIN_PIXELS:
            return None
        x, y = cv2.mean(pixels[:, None])[:2]
        return Blob(
            image=self._image,
            labels=self._labels,
            pixels=pixels,
            centre=(x, y),
            ray_from_pixel=self._ray_from_pixel,
        )


class BlobFinder:
    """Labels the calibrated images once, and cuts out a thing's blobs when they are asked for."""

    def __init__(self, things: tuple[Thing, ...], images: tuple[CameraImage, ...]) -> None:
        label_of_colour = _label_of_colour(things)
        self._label = {thing.name: label for label, thing in enumerate(things, start=FIRST_THING)}
        self._views = [_CameraView(image, label_of_colour) for image in images if image.calibrated]

    def blobs(self, thing: Thing) -> list[Blob]:
        """One for each image that shows the thing."""
        found = [view.blob(self._label[thing.name]) for view in self._views]
        return [blob for blob in found if blob]


def triangulate(blobs: list[Blob], height_m: float) -> Floats:
    """The point nearest the rays through the blobs' centres. One ray alone is cut at `height_m`."""
    # The normal equations, in plain floats: for three rays, arrays cost several times as much.
    xx, yy, zz, xy, xz, yz = 1.0, 1.0, 1.0001, 0.0, 0.0, 0.0
    at_x, at_y, at_z = 0.0, 0.0, 0.0001 * height_m
    pixels = sum(len(blob.pixels) for blob in blobs)
    for blob in blobs:
        u, v = blob.centre
        x, y, z = (u * a + v * b + c for a, b, c in blob.ray_from_pixel.T.tolist())
        eye_x, eye_y, eye_z = blob.image.base_from_camera.position_m.tolist()
        # A large blob is a near one, whose centre is known better.
        weight = len(blob.pixels) / pixels
        k = weight / (x * x + y * y + z * z)
        xx, yy, zz = xx - k * x * x, yy - k * y * y, zz - k * z * z
        xy, xz, yz = xy - k * x * y, xz - k * x * z, yz - k * y * z
        along = k * (x * eye_x + y * eye_y + z * eye_z)
        at_x += weight * eye_x - along * x
        at_y += weight * eye_y - along * y
        at_z += weight * eye_z - along * z
    system = np.array([[xx, xy, xz, at_x], [xy, yy, yz, at_y], [xz, yz, zz, at_z]])
    return np.asarray(cv2.solve(system[:, :3], system[:, 3:], flags=cv2.DECOMP_LU)[1][:, 0], dtype=float)
