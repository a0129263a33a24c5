"""A sheet that slides over every place where a pad could be, so that it hides the pad without marking it.

It is only seen: nothing touches it, and drawing it changes no physics.
"""

import math
from typing import Any

from arm_harness.errors import BadInput
from arm_harness.settings.task import ObjectSpec, Task
from arm_harness.worlds.sim.gl import mujoco

COLOUR = (0.25, 0.2, 0.15, 1.0)
SLIDE_S = 0.5
MARGIN_M = 0.005
SHEET_M = 0.001


def add_sheets(spec: Any, task: Task, table_z_m: float) -> None:
    for pad in _hidden(task):
        if pad.shape != "pad":
            raise BadInput(
                f"{pad.name} is a {pad.shape}; hidden_after_s is for a pad, which a sheet slides over"
            )
        (x_m, y_m, z_m), half_m = _box(task, pad)
        body = spec.worldbody.add_body(name=_name(pad), mocap=True, pos=(x_m, y_m, table_z_m + z_m))
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=half_m, rgba=COLOUR, contype=0, conaffinity=0)


def slide_sheets(model: Any, view: Any, task: Task, time_s: float) -> None:
    """Each comes from beyond its region, and has arrived at its pad's `hidden_after_s`."""
    for pad in _hidden(task):
        assert pad.hidden_after_s
        (x_m, _, _), half_m = _box(task, pad)
        to_go = min(max((pad.hidden_after_s - time_s) / min(SLIDE_S, pad.hidden_after_s), 0.0), 1.0)
        view.mocap_pos[model.body(_name(pad)).mocapid[0], 0] = x_m + 2 * half_m[0] * to_go


def _hidden(task: Task) -> list[ObjectSpec]:
    return [each for each in task.objects if each.hidden_after_s]


def _name(pad: ObjectSpec) -> str:
    return f"sheet over {pad.name}"


def _box(task: Task, pad: ObjectSpec) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Its centre above the table and half extents, which depend on the task file and on no seed."""
    spans = (pad.x_m or task.layout.x_m, pad.y_m or task.layout.y_m)
    reach_m, half_height_m = math.hypot(*pad.size_m[:2]) / 2 + MARGIN_M, (pad.size_m[2] + SHEET_M) / 2
    centre_m = (*((low + high) / 2 for low, high in spans), half_height_m)
    return centre_m, (*((high - low) / 2 + reach_m for low, high in spans), half_height_m)
