"""Finds each thing's pixels by its colour. The built-in student and teacher both start from this."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from arm_harness.brief import Thing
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

    def rays(self, pixels: Floats) -> Floats:
        """Directions in the base frame, not of unit length."""
        (fx, _, cx), (_, fy, cy), _ = self.image.intrinsics.tolist()
        unproject = np.array([[1 / fx, 0, 0], [0, 1 / fy, 0], [-cx / fx, -cy / fy, 1]])
        to_base = unproject @ self.image.base_from_camera.rotation.T
        rays: Floats = pixels @ to_base[:2] + to_base[2]
        return rays


@lru_cache(maxsize=8)
def _label_of_colour(things: tuple[Thing, ...]) -> Pixels:
    code = np.arange(1 << 16)
    rgb = np.stack([(code >> 11) * 8 + 4, (code >> 5 & 63) * 4 + 2, (code & 31) * 8 + 4], axis=1)
    hues = rgb / rgb.max(axis=1, keepdims=True)
    labels = np.where(hues.min(axis=1) > 1 - GREY_TOLERANCE, ROBOT, BACKGROUND).astype(np.uint8)
    nearest = np.full(len(code), COLOUR_TOLERANCE)
    for label, thing in enumerate(things, start=FIRST_THING):
        distance = np.linalg.norm(hues - np.array(thing.colour) / max(*thing.colour, 1e-6), axis=1)
        labels[distance < nearest] = label
        nearest = np.minimum(nearest, distance)
    labels[rgb.max(axis=1) < 32] = BACKGROUND
    return labels


class BlobFinder:
    """Labels the images once, and cuts out a thing's blobs when they are asked for."""

    def __init__(self, things: tuple[Thing, ...], images: tuple[CameraImage, ...]) -> None:
        table = _label_of_colour(things)
        self._label = {thing.name: label for label, thing in enumerate(things, start=FIRST_THING)}
        self._views = []
        for image in images:
            labels = table.take(cv2.cvtColor(image.rgb, cv2.COLOR_RGB2BGR565).view(np.uint16)[..., 0])
            where = np.flatnonzero(labels >= FIRST_THING)
            pixels = np.empty((len(where), 2), dtype=np.int32)
            pixels[:, 1], pixels[:, 0] = np.divmod(where, labels.shape[1])
            self._views.append((image, labels, labels.take(where), pixels))

    def blobs(self, thing: Thing) -> list[Blob]:
        found = []
        for image, labels, label_of_pixel, pixels in self._views:
            own = pixels.compress(label_of_pixel == self._label[thing.name], axis=0)
            if len(own) >= MIN_PIXELS:
                x, y = cv2.mean(own[:, None])[:2]
                found.append(Blob(image, labels, own, (x, y)))
        return found


def triangulate(blobs: list[Blob], height_m: float) -> Floats:
    """The point nearest the rays through the blobs' centres. One ray alone is cut at `height_m`."""
    rays = np.array([blob.rays(np.array(blob.centre)) for blob in blobs])
    eyes = np.array([blob.image.base_from_camera.position_m for blob in blobs])
    # A large blob is a near one, whose centre is known better.
    weights = np.array([len(blob.pixels) for blob in blobs], dtype=float)
    weights /= weights.sum()
    along = (weights / (rays * rays).sum(axis=1))[:, None] * rays
    matrix = np.diag((1.0, 1.0, 1.0001)) - along.T @ rays
    vector = weights @ eyes - (rays * eyes).sum(axis=1) @ along + (0.0, 0.0, 0.0001 * height_m)
    return np.asarray(cv2.solve(matrix, vector[:, None], flags=cv2.DECOMP_LU)[1][:, 0], dtype=float)
