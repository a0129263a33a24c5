# Evolved rules, format 1. The first that applies wins.
# rule: finishing beside_4mm back_off recalled
import math

VERSION = 1


def on_before_action(now, notebook):
    view = look(now, notebook)
    if view["moment"] == "finishing" and beside(view, "recalled") > 0.004 and patient(notebook, "finishing beside_4mm back_off recalled", now):
        return {"rewrite": "finishing over 4 mm beside the nearest thing: back_off", **back_off(now)}
    return None


def look(now, notebook):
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


def beside(view, aim):
    return math.dist(view["end"][:2], view[aim][:2])


def patient(notebook, rule, now):
    """A rule that holds the student back gives way after four chunks in a row."""
    last, count = notebook.get(rule, [-100, 0])
    if now["step"] != last:
        count = count + 1 if now["step"] - last <= 40 else 1
    notebook[rule] = [now["step"], count]
    return bool(count <= 4)


def back_off(now):
    """Rise by 4 cm, and let the student look again."""
    tool = now["tool_m"]
    path = line(tool, [tool[0], tool[1], tool[2] + 0.04])
    return {"path_m": path, "widths_m": [now["commanded_width_m"]] * len(path), "done": False}


def recall(now, notebook, held):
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


def line(start, end):
    """Waypoints from rest to rest, at no more than 0.15 m/s."""
    steps = 4 + int(math.dist(start, end) / 0.005)
    shares = [3 * (k / steps) ** 2 - 2 * (k / steps) ** 3 for k in range(1, steps + 1)]
    return [[start[i] + share * (end[i] - start[i]) for i in range(3)] for share in shares]
