"""The functions that evolved patches are made of. Their source is copied into each patch that uses them.

So they keep to the sandbox's Python, use `math` alone, and carry annotations only in one-line signatures.
None of them knows an object, a task or a place on the table.
"""

import math
from typing import Any, TypeAlias

Plain: TypeAlias = dict[str, Any]
Point: TypeAlias = list[float]


def look(now: Plain, notebook: Plain) -> Plain:
    """What the chunk is about to do, and where it ends against the nearest thing that is not held."""
    chunk, tool, seen = now["chunk"], now["tool_m"], now["keypoints"]
    end, grip = chunk["path_m"][-1], chunk["widths_m"][-1] - now["commanded_width_m"]
    shut = now["commanded_width_m"] < 0.005
    held = ""
    if shut and now["width_m"] > 0.008 and seen:
        held = min(seen, key=lambda name: math.dist(seen[name], tool))
    others = [name for name in seen if name != held]
    recalled = recall(now, notebook, held)
    aims = {"seen": end, "recalled": end}
    if others:
        name = min(others, key=lambda name: math.dist(seen[name][:2], end[:2]))
        carried = [seen[held][i] - tool[i] if held else 0.0 for i in range(2)]
        aims["seen"] = [seen[name][0] - carried[0], seen[name][1] - carried[1], seen[name][2]]
        aims["recalled"] = recalled.get(name, seen[name])
    if chunk["done"]:
        moment = "finishing"
    elif abs(grip) > 0.005:
        moment = "closing" if grip < 0 else "releasing" if held else "reopening"
    elif shut and now["width_m"] <= 0.008:
        moment = "empty"
    elif end[2] < tool[2] - 0.005 and others and math.dist(aims["seen"][:2], end[:2]) < 0.05:
        moment = "lowering" if held else "descending"
    else:
        moment = "rising" if end[2] > tool[2] + 0.02 else "crossing"
    return {"moment": moment, "end": end, "seen": aims["seen"], "recalled": aims["recalled"]}


def recall(now: Plain, notebook: Plain, held: str) -> Plain:
    """Each thing's median position, as seen while the gripper was too far away to hide it."""
    sightings = notebook.setdefault("sightings", {})
    medians = {}
    for name, point in now["keypoints"].items():
        past = [] if name == held else sightings.get(name, [])
        if math.dist(point, now["tool_m"]) > 0.13:
            past = [*past[-8:], point]
        sightings[name] = past
        if past:
            median = [sorted([each[i] for each in past])[len(past) // 2] for i in range(3)]
            if math.dist(median[:2], point[:2]) < 0.03:
                medians[name] = median
    return medians


def beside(view: Plain, aim: str) -> float:
    return math.dist(view["end"][:2], view[aim][:2])


def above(view: Plain, aim: str) -> float:
    return float(view["end"][2] - view[aim][2])


def patient(notebook: Plain, rule: str, now: Plain) -> bool:
    """A rule that holds the student back gives way after four chunks in a row."""
    last, count = notebook.get(rule, [-100, 0])
    if now["step"] != last:
        count = count + 1 if now["step"] - last <= 40 else 1
    notebook[rule] = [now["step"], count]
    return bool(count <= 4)


def line(start: Point, end: Point) -> list[Point]:
    """Waypoints from rest to rest, at no more than 0.15 m/s."""
    steps = 4 + int(math.dist(start, end) / 0.005)
    shares = [3 * (k / steps) ** 2 - 2 * (k / steps) ** 3 for k in range(1, steps + 1)]
    return [[start[i] + share * (end[i] - start[i]) for i in range(3)] for share in shares]


def shifted(path: list[Point], shift: Point) -> list[Point]:
    return [[each[i] + shift[i] * (k + 1) / len(path) for i in range(3)] for k, each in enumerate(path)]


def steer(now: Plain, aim: Point) -> Plain:
    """Bend the path towards a point over the thing, by at most 4 cm."""
    path = now["chunk"]["path_m"]
    share = min(1.0, 0.004 * len(path) / max(math.dist(aim[:2], path[-1][:2]), 1e-6))
    return {"path_m": shifted(path, [share * (aim[0] - path[-1][0]), share * (aim[1] - path[-1][1]), 0.0])}


def align(now: Plain, aim: Point) -> Plain:
    """Move over the thing first, then to the chunk's height, and only then use the gripper."""
    tool, chunk = now["tool_m"], now["chunk"]
    share = min(1.0, 0.06 / max(math.dist(aim[:2], tool[:2]), 1e-6))
    over = [tool[0] + share * (aim[0] - tool[0]), tool[1] + share * (aim[1] - tool[1]), tool[2]]
    path = line(tool, over) + line(over, [over[0], over[1], chunk["path_m"][-1][2]])
    return {"path_m": path, "widths_m": [now["commanded_width_m"]] * (len(path) - 1) + chunk["widths_m"][-1:]}


def wait(now: Plain) -> Plain:
    """Follow the path, but leave the gripper as it is and do not finish."""
    return {"widths_m": [now["commanded_width_m"]] * len(now["chunk"]["widths_m"]), "done": False}


def back_off(now: Plain) -> Plain:
    """Rise by 4 cm, and let the student look again."""
    tool = now["tool_m"]
    path = line(tool, [tool[0], tool[1], tool[2] + 0.04])
    return {"path_m": path, "widths_m": [now["commanded_width_m"]] * len(path), "done": False}


def wiggle(now: Plain) -> Plain:
    """Spiral out to 5 mm on the way to the chunk's end, and only then use the gripper."""
    tool, chunk = now["tool_m"], now["chunk"]
    path = []
    for k in range(1, 31):
        radius, share = 0.005 * math.sin(math.pi * k / 30), min(k / 12, 1.0)
        circle = [radius * math.cos(k * 0.6), radius * math.sin(k * 0.6), 0.0]
        path.append([tool[i] + share * (chunk["path_m"][-1][i] - tool[i]) + circle[i] for i in range(3)])
    return {"path_m": path, "widths_m": [now["commanded_width_m"]] * 29 + chunk["widths_m"][-1:]}


def deeper(now: Plain) -> Plain:
    """End 6 mm lower."""
    return {"path_m": shifted(now["chunk"]["path_m"], [0.0, 0.0, -0.006])}


def scaled(now: Plain, factor: float) -> Plain:
    tool = now["tool_m"]
    path = [[tool[i] + factor * (each[i] - tool[i]) for i in range(3)] for each in now["chunk"]["path_m"]]
    return {"path_m": path}


def slow(now: Plain) -> Plain:
    """Go half as far before the next look."""
    return scaled(now, 0.5)


def hurry(now: Plain) -> Plain:
    """Go nearly twice as far before the next look."""
    return scaled(now, 1.8)
