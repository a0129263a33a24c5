"""The room's light, any that a scene brings, and how a seed varies them."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from arm_harness.util.rng import keyed_rng
from arm_harness.worlds.sim.gl import mujoco

BRIGHTNESS = 0.5
"""Of the diffuse light, and of the ambient light. Together they show a white face as white, and no more."""
_log = logging.getLogger(__name__)


def add_light(spec: Any) -> None:
    spec.visual.headlight.active = 0
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        dir=(-0.35, 0.25, -1.0),
        diffuse=np.full(3, BRIGHTNESS),
        ambient=np.full(3, BRIGHTNESS),
        specular=np.zeros(3),
        castshadow=False,
    )


def share_light(spec: Any, scene: Any, path: Path) -> None:
    """Dims the room's light and the scene's to their usual sum, as a camera's exposure would.

    Added up they saturate the pictures, and colours are lost.
    """
    own = [light for light in scene.lights if light.active]
    if not own:
        return
    lights = [*spec.lights, *own]
    for part in ("diffuse", "ambient"):
        total = np.sum([getattr(light, part) for light in lights], axis=0).max()
        for light in lights:
            setattr(light, part, getattr(light, part) * BRIGHTNESS / total)
    for light in own:
        light.specular = np.zeros(3)
    names = ", ".join(light.name or "unnamed" for light in own)
    _log.warning(
        f"{path} has lights of its own ({names}). They are dimmed to the usual exposure, but a tint "
        "can still mislead the built-in teacher and student, which go by colour"
    )


class Lighting:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._diffuse = model.light_diffuse.copy()
        self._ambient = model.light_ambient.copy()

    def vary(self, share: float, seed: int) -> None:
        """Up to `share` brighter or darker."""
        diffuse, ambient = 1 + share * keyed_rng(seed, "light").uniform(-1, 1, size=2)
        self._model.light_diffuse = self._diffuse * diffuse
        self._model.light_ambient = self._ambient * ambient
