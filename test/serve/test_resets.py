"""Finding an episode's end, and a request's parts, with nothing but the requests."""

import numpy as np
import pytest

from arm_harness.serve.resets import ResetDetector
from arm_harness.student.requests import read_request, with_value
from serve.rig import picture


def pick_and_return(rng):
    """Out to a cube, back past the start with it, and on to a bin. In mm, with a gripper from 0 to 1."""
    start, cube, goal = rng.normal(0, 5, 3), rng.uniform(100, 200, 3), -rng.uniform(100, 200, 3)
    path = np.vstack((np.linspace(start, cube, 8), np.linspace(cube, goal, 14)))
    gripper = np.repeat([0.0, 1.0, 0.0], [8, 12, 2])
    return np.column_stack((path + rng.normal(0, 1, path.shape), gripper))


@pytest.mark.parametrize("seed", range(20))
def test_a_reset_is_noticed_and_neither_a_grip_nor_a_way_back_is_taken_for_one(seed):
    rng = np.random.default_rng(seed)
    states = pick_and_return(rng)
    detector = ResetDetector(states[0])
    assert not any(detector.is_reset(state) for state in states[1:])
    assert detector.is_reset(pick_and_return(rng)[0])


def test_an_arm_that_only_jitters_is_seldom_taken_for_reset():
    walks = np.random.default_rng(0).normal(size=(100, 30, 8)).cumsum(axis=1)
    detectors = [ResetDetector(walk[0]) for walk in walks]
    split = [any(map(detector.is_reset, walk[1:])) for detector, walk in zip(detectors, walks, strict=True)]
    assert split.count(True) <= 3


def test_pictures_are_found_however_they_are_laid_out_and_depth_is_left_alone():
    rgb = picture(0)
    request = {
        "observation.images.top": rgb.transpose(2, 0, 1)[None] / 255,
        "left": {"rgb": rgb},
        "right": {"rgb": rgb},
        "depth": np.ones((32, 32, 1), np.float32),
    }
    pictures = read_request(request).pictures
    assert list(pictures) == ["top", "left_rgb", "right_rgb"]
    assert all(np.array_equal(found, rgb) for found in pictures.values())


def test_a_named_state_wins_over_other_vectors_and_a_nested_instruction_is_reworded_in_place():
    request = {
        "obs": {"state": {"arm": [1, 2], "hand": 0.5}, "prompt": b"lift"},
        "noise": np.ones(9),
        "id": 7,
    }
    contents = read_request(request)
    assert (contents.state.tolist(), contents.instruction) == ([1, 2, 0.5], "lift")
    assert with_value(request, contents.instruction_at, "push")["obs"] == request["obs"] | {"prompt": "push"}
