"""An ALOHA behind the server: what its teacher is shown, and how it is corrected."""

import numpy as np
import pytest

from arm_harness.control.primitives import Grip, MoveBy
from arm_harness.teacher.pictures import present
from arm_harness.teacher.pointing import Move
from arm_harness.teacher.prompt import render
from arm_harness.teacher.replies import Pixel
from arm_harness.teacher.usage import estimate_usage
from serve.rig import Served, plain, verdict
from student.policy_server import PolicyServer

STATE = np.array([0, -0.3, 0.6, 0, 0.4, 0, 1.0] * 2)
GREY = np.full((480, 640, 3), 90, np.uint8)
FRONT = {
    "intrinsics": np.array([400, 400, 319.5, 239.5]),
    "position_m": [0, -0.2, 0.2],
    "quat": [-0.7071, 0, 0, 0.7071],
}
VIEWS = {"cam_high": {"image": GREY}, "front": {"image": GREY, "calibration": FRONT}}
EXACT = {"student__profile": "aloha-sim"}


def asking(state=STATE, **more):
    padded = np.zeros((3, 224, 224), np.uint8)
    padded[:, 28:196] = 90
    return {"state": state, "images": {"cam_high": padded}, "prompt": "pass the cube", **more}


@pytest.fixture
def policy():
    """It turns both waists, and is deterministic."""

    def answer(request):
        return {"actions": request["state"] + np.outer(np.linspace(0, 0.2, 50), [1, 0, 0, 0, 0, 0, 0] * 2)}

    with PolicyServer(answer) as server:
        yield server


def test_the_teacher_sees_each_arms_path_in_larger_pictures_than_the_policy_gets(tmp_path, policy):
    with Served(tmp_path, policy, teacher__image_px=448, **EXACT) as served:
        client = served.client()
        client.infer(asking(client.infer(asking(for_teacher=VIEWS))["actions"][9], for_teacher=VIEWS))
    request = served.asked[1]
    assert policy.heard[0].keys() == asking().keys()
    pictures = {each.image.name: each for each in present(request)}
    assert {"cam_high_left_zoom", "front_right_zoom"} <= pictures.keys()
    front = pictures["front"]
    assert front.pixels().shape == (336, 448, 3)
    for path, is_yellow in zip(request.proposal.paths, (True, False), strict=True):
        u, v = front.image.project(path.positions_m[-1:])[0][0].round().astype(int)
        _, green, blue = front.pixels()[v - 5 : v + 6, u - 5 : u + 6].mean(axis=(0, 1))
        assert (green > blue) == is_yellow
    prompt = render(request)
    assert "left yellow, right magenta" in prompt.prefix.text
    assert "targets of left joint 1 to left joint 6 (rad); left gripper (1 open, 0 shut)" in prompt.parts[-1]
    assert estimate_usage(request, verdict()).tokens < 2500


def test_a_still_arm_that_lets_go_is_said_to(tmp_path):
    holding = STATE * ([1] * 13 + [0.5])
    with (
        PolicyServer(lambda _: {"actions": np.tile(STATE, (50, 1))}) as policy,
        Served(tmp_path, policy, **EXACT) as served,
    ):
        served.client().infer(asking(holding))
    text = render(served.asked[0]).parts[-1]
    assert "left arm stays at" in text and "right arm opens and stays at" in text


def test_the_profiles_calibration_fits_the_policys_own_padded_picture(tmp_path, policy):
    with Served(tmp_path, policy, **EXACT) as served:
        served.client().infer(asking())
    (image,) = served.asked[0].observation.images
    assert image.rgb.shape == (168, 224, 3) and image.rgb.min() == 90
    # The camera is 0.8 m above (0, 0.1) of the base, and sees 78 degrees from top to bottom.
    top_m = np.array([[0, 0.1 + 0.8 * np.tan(np.radians(39)), 0]])
    assert image.project(top_m)[0][0] == pytest.approx([111.5, -0.5], abs=0.05)


def test_pointing_takes_one_arm_to_the_spot_and_the_other_stays(tmp_path, policy):
    spot_m = np.array([0.1, 0.04, 0.08])

    def point(request):
        images = [each.image for each in present(request) if each.image.name in ("cam_high", "front")]
        pixels = tuple(Pixel(image.name, *image.project(spot_m[None])[0][0]) for image in images)
        return verdict("correct", correction=(Move("pixels", pixels, arm="right"), Grip(0.0, "right")))

    with Served(tmp_path, policy, [point, point], **EXACT) as served:
        client, state = served.client(), STATE
        while len(served.asked) < 3:
            assert state[:7] == pytest.approx(STATE[:7])
            state = client.infer(asking(state, for_teacher=VIEWS))["actions"][9]
    right = served.asked[2].observation.arms[1]
    assert right.tool.position_m == pytest.approx(spot_m, abs=1e-3) and right.width_m == 0


@pytest.mark.parametrize("arm", ["", "middle"])
def test_a_motion_that_leaves_the_arm_unclear_is_invalid_and_moves_nothing(tmp_path, policy, arm):
    unclear = verdict("correct", correction=(MoveBy(dz_m=0.02, arm=arm),))
    with Served(tmp_path, policy, [unclear], **EXACT) as served:
        client = served.client()
        assert np.abs(client.infer(asking())["actions"] - STATE).max() == 0
        client.end(False)
        assert "left, right" in served.result().error


@pytest.mark.parametrize(
    ("views", "said"),
    [
        ([GREY], "must be a map"),
        ({"a/b": {"image": GREY}}, "needs a name"),
        ({"front": {"picture": GREY}}, "image, calibration or both"),
        ({"front": {"image": np.zeros(5)}}, "cannot be read as a picture"),
        ({"front": {"calibration": FRONT}}, "cam_high"),
        ({"front": {"image": GREY, "calibration": FRONT | {"quat": [0, 0, 0, 0]}}}, "calibration.quat"),
        ({"front": {"image": GREY, "calibration": FRONT | {"position_m": [0, np.nan, 0]}}}, "position_m"),
    ],
)
def test_unusable_views_get_one_line(tmp_path, policy, views, said):
    with Served(tmp_path, policy, **EXACT) as served:
        answer = served.client().infer(asking(for_teacher=views))
    assert said in answer and "for_teacher" in answer and "\n" not in answer


def test_a_deterministic_policy_is_resampled_only_once(tmp_path, policy):
    again = verdict("resample")
    with Served(tmp_path, policy, [again] * 30, **EXACT) as served:
        client = served.client()
        client.infer(asking())
        client.end(False)
        assert served.result().end_reason == "recovery_exhausted"
    assert len(policy.heard) == len(served.asked) == 2
    assert "resample cannot help" in served.asked[1].turns[0]


def test_a_python_teachers_rows_run_with_no_profile(tmp_path):
    rows = np.arange(48.0).reshape(16, 3)
    own = verdict("correct", correction_rows=tuple(map(tuple, rows)))
    with (
        PolicyServer(lambda _: {"actions": np.zeros((15, 3))}) as policy,
        Served(tmp_path, policy, [own], serve__rows=8) as served,
    ):
        client = served.client()
        assert np.array_equal(np.vstack([client.infer(plain())["actions"] for _ in range(2)]), rows)
