"""`teacher.image_px` above the student's 224."""

import cv2
import numpy as np

from arm_harness.observation import Observation
from arm_harness.run import run_episodes
from arm_harness.settings.load import load_settings
from arm_harness.teacher.request import Request


def first(kinds, folder, image_px):
    flags = {
        "task": "lift",
        "episodes": 1,
        "review": "always",
        "store": str(folder),
        "evidence.enabled": False,
    }
    settings = load_settings(flags=flags | {"teacher.image_px": image_px, "teacher.max_calls": 2})
    events = []
    list(run_episodes(settings, [events.append]))
    return [next(event for event in reversed(events) if isinstance(event, kind)) for kind in kinds]


def test_the_teacher_gets_more_detail_and_the_student_the_same_pictures(tmp_path):
    usual_seen, usual_request = first((Observation, Request), tmp_path, 224)
    seen, request = first((Observation, Request), tmp_path, 448)
    for usual, image in zip(usual_seen.images, seen.images, strict=True):
        assert np.array_equal(usual.rgb, image.rgb) and np.allclose(usual.intrinsics, image.intrinsics)
    tool_m = request.observation.arm.tool.position_m[None]
    for usual, sharp in zip(usual_request.observation.images, request.observation.images, strict=True):
        enlarged = cv2.resize(usual.rgb, (448, 448))
        assert np.abs(sharp.rgb.astype(int) - enlarged).mean() < 2
        assert cv2.Laplacian(sharp.rgb, cv2.CV_64F).var() > 2 * cv2.Laplacian(enlarged, cv2.CV_64F).var()
        assert np.allclose(sharp.project(tool_m)[0] + 0.5, 2 * (usual.project(tool_m)[0] + 0.5))
