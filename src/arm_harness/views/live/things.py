"""The task's objects in the 3D scene, where the cameras see them. No event says where they truly are."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from arm_harness.brief import Brief, Placement, Thing
from arm_harness.errors import BadInput
from arm_harness.geometry import Pose
from arm_harness.observation import Observation
from arm_harness.robot.description import rpy_quat
from arm_harness.teacher.builtin.perception import Perception
from arm_harness.views.live.arm import place

HELD_WITHIN_M = 0.04
_HOLLOW = ("bin", "socket")


class Things:
    def __init__(self, scene: Any, brief: Brief) -> None:
        self._brief = brief
        self.root = scene.add_frame("/things", show_axes=False)
        self._nodes = {
            thing.name: _add(scene, f"/things/{index}", thing) for index, thing in enumerate(brief.things)
        }
        self._held: dict[str, tuple[int, Pose]] = {}
        """Which arm holds a thing, and where it lies from that arm's tool."""

    def look(self, seen: Observation) -> None:
        """A thing that is out of sight stays where it was last seen."""
        images = tuple(image for image in seen.images if image.calibrated)
        if not images or not self._nodes:
            return
        try:
            perception = Perception(self._brief, replace(seen, images=images))
        except BadInput:
            return  # Their colours are too alike for the built-in vision.
        self._held = {}
        for name, node in self._nodes.items():
            placement = perception(name)
            if placement is None:
                continue
            place(node, _pose(placement))
            node.visible = True
            for index, arm in enumerate(seen.arms):
                gripping = arm.width_m < 0.95 * self._brief.open_width_m
                if gripping and math.dist(placement.position_m, arm.tool.position_m) < HELD_WITHIN_M:
                    self._held[name] = index, arm.tool.inverse() @ _pose(placement)

    def carry(self, tools: Sequence[Pose]) -> None:
        """Between two pictures, what a hand holds moves with it."""
        for name, (index, tool_from_thing) in self._held.items():
            place(self._nodes[name], tools[index] @ tool_from_thing)


def _add(scene: Any, node: str, thing: Thing) -> Any:
    look = {
        "color": np.array(thing.colour),
        "opacity": 0.4 if thing.shape in _HOLLOW else 0.7,
        "visible": False,
    }
    if thing.is_round:
        return scene.add_cylinder(node, radius=thing.size_m[0] / 2, height=thing.size_m[2], **look)
    return scene.add_box(node, dimensions=thing.size_m, **look)


def _pose(placement: Placement) -> Pose:
    return Pose(
        placement.position_m, rpy_quat(0.0, 0.0 if placement.upright else math.pi / 2, placement.yaw_rad)
    )
