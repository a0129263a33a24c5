"""Don't open the gripper in mid-air: only near the table, or over something that the student sees."""

import math

VERSION = 1

EMPTY_M = 0.005
LOW_M = 0.04
BESIDE_M = 0.04
ABOVE_M = 0.11


def supported(point, now):
    # The nearest keypoint is the object in the gripper, which cannot hold itself up.
    others = sorted(now["keypoints"].values(), key=lambda each: math.dist(each, now["tool_m"]))[1:]
    return point[2] < LOW_M or any(
        math.dist(each[:2], point[:2]) < BESIDE_M and 0 < point[2] - each[2] < ABOVE_M for each in others
    )


def on_before_action(now, notebook):
    held_m, chunk = now["commanded_width_m"], now["chunk"]
    if now["width_m"] < held_m + EMPTY_M:
        return None
    for point, width_m in zip(chunk["path_m"], chunk["widths_m"], strict=True):
        if width_m > now["width_m"]:
            if supported(point, now):
                return None
            return {
                "rewrite": f"the gripper would open {point[2] * 100:.0f} cm up, over nothing",
                "widths_m": [held_m] * len(chunk["widths_m"]),
                "done": False,
            }
    return None
