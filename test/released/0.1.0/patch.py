"""Keeps the student out of boxes on the table, and tells the teacher where they are."""

VERSION = 1

# In the base frame: x, y, z low, then x, y, z high.
ZONES_M = {"the parts tray": [0.55, 0.10, 0.0, 0.75, 0.30, 0.12]}


def on_init(task, notebook):
    return {"rules": [{"kind": "avoid", "text": name, "values_m": box} for name, box in ZONES_M.items()]}


def depth_m(point, box):
    """How far inside the box the point is. Outside, it is negative."""
    return min(min(point[i] - box[i], box[i + 3] - point[i]) for i in range(3))


def on_before_action(now, notebook):
    for name, box in ZONES_M.items():
        # A tool that is already inside may leave.
        allowed_m = max(depth_m(now["tool_m"], box), 0.0)
        if any(depth_m(point, box) > allowed_m for point in now["chunk"]["path_m"]):
            return {"block": f"the path enters {name}"}
    return None
