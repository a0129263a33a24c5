"""A profile's `cameras`, and their topics."""

import pytest

from arm_harness.errors import BadInput
from arm_harness.robot.profile import load_robot


def profile(folder, text):
    (folder / "cell.yaml").write_text(f"extends: ur5e\n{text}")
    return load_robot(str(folder / "cell.yaml"))


def topics(robot):
    return {camera.name: robot.ros.camera(camera.name).image for camera in robot.cameras}


def test_a_profile_that_rewires_one_of_the_usual_three_keeps_the_others(tmp_path):
    robot = profile(tmp_path, "ros: {cameras: {side: {image: /s/color, info: /s/info}}}")
    assert topics(robot) == {"front": "front/image_raw", "side": "/s/color", "wrist": "wrist/image_raw"}


def test_a_list_of_cameras_replaces_the_usual_three(tmp_path):
    text = "cameras: [top, {name: desk, calibrated: false}]\nros: {cameras: {desk: {image: /image_raw}}}"
    robot = profile(tmp_path, text)
    assert topics(robot) == {"top": "top/image_raw", "desk": "/image_raw"}
    assert [camera.calibrated for camera in robot.cameras] == [True, False]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cameras: [desk, desk]", "'desk' is listed twice"),
        ("cameras: [my desk]", "cameras"),
        ("ros: {cameras: {frnt: {image: a}}}", "'frnt', which `cameras` lacks"),
    ],
)
def test_a_wrong_camera_is_named(tmp_path, text, words):
    with pytest.raises(BadInput, match=words):
        profile(tmp_path, text)
