"""The geoms of each object shape. A body's origin is the centre of its bounding box."""

import math
from itertools import product
from typing import Any

from arm_harness.brief import WALL_M, Thing
from arm_harness.worlds.sim.gl import mujoco

RING_STAVES = 16
CUP_WALL_M = 0.003
HIDDEN_GROUP = 3
_BOX, _CYLINDER = mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_CYLINDER


def add_shape(body: Any, thing: Thing, hole_m: float) -> None:
    """`hole_m` is the diameter of a socket's hole."""
    x, y, z = (size / 2 for size in thing.size_m)
    if thing.shape in ("box", "pad"):
        body.add_geom(type=_BOX, size=(x, y, z))
    elif thing.shape == "cylinder":
        body.add_geom(type=_CYLINDER, size=(x, z, 0))
    elif thing.shape == "bin":
        _add_bin(body, x, y, z)
    else:
        body.add_geom(type=_CYLINDER, size=(x, WALL_M / 2, 0), pos=(0, 0, WALL_M / 2 - z))
        _add_ring(body, hole_m / 2 if thing.shape == "socket" else x - CUP_WALL_M, x, z)
    for geom in body.geoms:
        geom.rgba = (*thing.colour, 1.0)


def _add_ring(body: Any, inner_m: float, outer_m: float, half_height_m: float) -> None:
    # The staves' corners stand out, so their faces are set in until the mean radius is the stated one.
    outer_m *= math.pi / RING_STAVES / math.tan(math.pi / RING_STAVES)
    half_width_m = outer_m * math.tan(math.pi / RING_STAVES)
    middle_m = (inner_m + outer_m) / 2
    for stave in range(RING_STAVES):
        angle = math.tau * stave / RING_STAVES
        body.add_geom(
            type=_BOX,
            size=((outer_m - inner_m) / 2, half_width_m, half_height_m - WALL_M / 2),
            pos=(middle_m * math.cos(angle), middle_m * math.sin(angle), WALL_M / 2),
            quat=(math.cos(angle / 2), 0, 0, math.sin(angle / 2)),
        )


def _add_bin(body: Any, x: float, y: float, z: float) -> None:
    """Clear walls in a coloured frame, so that cameras see what is inside."""
    wall = WALL_M / 2
    frame = {"type": _BOX, "contype": 0, "conaffinity": 0}
    body.add_geom(type=_BOX, size=(x, y, wall), pos=(0, 0, wall - z))
    for side in (-1, 1):
        body.add_geom(type=_BOX, size=(wall, y, z), pos=(side * (x - wall), 0, 0), group=HIDDEN_GROUP)
        body.add_geom(type=_BOX, size=(x, wall, z), pos=(0, side * (y - wall), 0), group=HIDDEN_GROUP)
        body.add_geom(size=(wall, y, wall), pos=(side * (x - wall), 0, z - wall), **frame)
        body.add_geom(size=(x, wall, wall), pos=(0, side * (y - wall), z - wall), **frame)
    for along, across in product((-1, 1), repeat=2):
        body.add_geom(size=(wall, wall, z), pos=(along * (x - wall), across * (y - wall), 0), **frame)
