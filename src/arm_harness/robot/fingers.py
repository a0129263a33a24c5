"""How large a finger is, by the URDF."""

import numpy as np

from arm_harness.errors import BadInput
from arm_harness.robot.description import Description
from arm_harness.robot.solids import link_solids


def finger_size_m(description: Description, joint: str) -> tuple[float, ...]:
    """The width and thickness of the link that `joint` moves. Empty if it has no shape to read."""
    if joint not in description.joints:
        return ()
    try:
        solids = link_solids(description, description.joints[joint].child)
    except BadInput:
        # Whatever needs the mesh itself reports that it is missing.
        return ()
    if not solids:
        return ()
    extremes_m = []
    for solid in solids:
        corners_m = solid.corners_m @ solid.origin.rotation.T + solid.origin.position_m
        extremes_m += [corners_m.min(axis=0) - solid.padding_m, corners_m.max(axis=0) + solid.padding_m]
    thickness_m, width_m, _ = np.sort(np.ptp(extremes_m, axis=0)).round(3).tolist()
    return width_m, thickness_m
