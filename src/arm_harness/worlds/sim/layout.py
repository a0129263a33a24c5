"""Where each seed puts the objects."""

import math

import numpy as np

from arm_harness.brief import Placement
from arm_harness.errors import BadInput
from arm_harness.robot.profile import Robot
from arm_harness.settings.task import LayoutSpec, ObjectSpec, Task
from arm_harness.util.rng import keyed_rng

ATTEMPTS = 200
FIXTURE_GAP_M = 0.025
"""Between two fixed objects, where no finger needs room."""


def within_reach(task: Task, robot: Robot) -> Task:
    """The task, with the robot's working area for the default one. Refuses one that is out of reach."""
    layout, default, area = task.layout, LayoutSpec(), robot.simulated.working_area
    if area and (layout.x_m, layout.y_m) == (default.x_m, default.y_m):
        layout = layout.model_copy(update={"x_m": area.x_m, "y_m": area.y_m})
    handled = {name for goal in robot.brief(task).moving_goals for name in (goal.thing, goal.target)}
    low_m, high_m = robot.limits.workspace_low_m[:2], robot.limits.workspace_high_m[:2]
    for spec in task.objects:
        nearest_m, furthest_m = np.transpose([spec.x_m or layout.x_m, spec.y_m or layout.y_m])
        if spec.name in handled and ((nearest_m >= high_m) | (furthest_m <= low_m)).any():
            raise BadInput(f"{task.name} puts {spec.name} outside the workspace of {robot.name}")
    return task.model_copy(update={"layout": layout})


def draw_layout(task: Task, seed: int) -> dict[str, Placement]:
    """Heights count from the table."""
    rng = keyed_rng(seed, "layout")
    for _ in range(ATTEMPTS):
        placed: dict[ObjectSpec, Placement] = {}
        for spec in task.objects:
            placement = _free_place(task, spec, placed, rng)
            if placement is None:
                break
            placed[spec] = placement
        else:
            return {spec.name: placement for spec, placement in placed.items()}
    raise BadInput(f"the objects of {task.name} do not fit; widen layout.x_m or y_m, or lower layout.gap_m")


def _free_place(
    task: Task, spec: ObjectSpec, placed: dict[ObjectSpec, Placement], rng: np.random.Generator
) -> Placement | None:
    layout = task.layout
    keep_out = [
        (
            at.position_m[:2].tolist(),
            (max(spec.size_m[:2]) + max(other.size_m[:2])) / 2
            + (FIXTURE_GAP_M if spec.thing.fixed and other.thing.fixed else layout.gap_m),
        )
        for other, at in placed.items()
    ]
    for _ in range(50):
        x_m, y_m = rng.uniform(*(spec.x_m or layout.x_m)), rng.uniform(*(spec.y_m or layout.y_m))
        if all(math.dist((x_m, y_m), centre_m) >= radius_m for centre_m, radius_m in keep_out):
            yaw_rad = math.radians(rng.uniform(-layout.yaw_deg, layout.yaw_deg))
            return Placement(np.array([x_m, y_m, spec.size_m[2] / 2]), yaw_rad)
    return None
