"""The teacher points, and geometry measures."""

import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arm_harness.control.primitives import Grip, MoveBy, MoveTo, RotateDown
from arm_harness.robot.profile import load_robot
from arm_harness.teacher.codec import parse_reply, to_plain
from arm_harness.teacher.contract import InvalidReply
from arm_harness.teacher.pictures import present
from arm_harness.teacher.pointing import Move, check_units, locate
from arm_harness.teacher.replies import Pixel
from arm_harness.teacher.validity import checked
from arm_harness.util.images import resize, shrink
from arm_harness.worlds.sim.mounts import true_mounts
from teacher.sample_requests import APPROVAL, TOOL, brief, observation, picture, request

IMAGES = tuple(mount.image(picture().rgb, [TOOL]) for mount in true_mounts(load_robot("panda")))
ASKED = request(observation=replace(observation(), images=IMAGES))
SPOTS = st.tuples(st.floats(0.46, 0.52), st.floats(-0.03, 0.03), st.floats(0.15, 0.2)).map(np.array)
CAMERAS = st.sampled_from(["front", "side", "wrist", "front_zoom", "side_zoom"])
quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)


def pixel(camera, spot_m):
    (image,) = (each.image for each in present(ASKED) if each.image.name == camera)
    return Pixel(camera, *image.project(np.array([spot_m]))[0][0].tolist())


def corrected(*steps, asked=ASKED):
    written = to_plain(replace(APPROVAL, decision="correct")) | {"correction": list(steps)}
    return checked(asked, parse_reply(json.dumps(written)))


@quick
@given(SPOTS, CAMERAS)
def test_one_pixel_and_a_height_give_the_spot(spot_m, camera):
    assert locate(ASKED, [pixel(camera, spot_m)], spot_m[2]) == pytest.approx(spot_m, abs=1e-9)


@quick
@given(SPOTS, st.sampled_from([("front", "side"), ("side_zoom", "wrist"), ("front_zoom", "side", "wrist")]))
def test_two_views_give_the_spot(spot_m, cameras):
    assert locate(ASKED, [pixel(camera, spot_m) for camera in cameras]) == pytest.approx(spot_m, abs=1e-9)


def test_the_nearer_camera_counts_for_more():
    spot_m = np.array([0.45, 0.0, 0.15])
    front, wrist = pixel("front", spot_m + np.array([0, 0.01, 0])), pixel("wrist", spot_m)
    assert 0 < locate(ASKED, [front, wrist])[1] < 0.002


@pytest.mark.parametrize("table_z_m", [0.0, -0.1])
def test_one_pixel_alone_is_on_the_table(table_z_m):
    spot_m = (0.5, 0.1, table_z_m)
    asked = replace(ASKED, brief=replace(brief(), table_z_m=table_z_m))
    assert locate(asked, [pixel("front", spot_m)]) == pytest.approx(spot_m)


def test_depth_is_used_where_there_is_a_reading_also_in_a_shrunk_picture_and_a_close_up():
    depth_m = np.full((448, 448), 0.7)
    depth_m[:, :100] = np.nan
    image = shrink(replace(picture(width=448, height=448), depth_m=depth_m), 224)
    asked = request(observation=replace(observation(), images=(image,)))
    assert locate(asked, [Pixel("front", 150, 60)])[2] == pytest.approx(0.1)
    assert locate(asked, [Pixel("front_zoom", 20, 60)])[2] == pytest.approx(0.1)
    assert locate(asked, [Pixel("front", 10, 60)])[2] == pytest.approx(0.0)


def test_each_origin_becomes_plain_motions_and_the_pixels_are_kept():
    shown = pixel("side", (0.5, 0.1, 0.04))
    verdict = corrected(
        {"name": "move", "origin": "tool", "z_m": 0.03, "yaw_rad": 0.5},
        {"name": "move", "origin": "aim", "y_m": -0.01},
        {"name": "move", "origin": "base", "x_m": 0.3, "z_m": 0.2},
        {"name": "move", "origin": "pixels", "pixels": [to_plain(shown)], "spot_z_m": 0.04, "z_m": -0.02},
        {"name": "grip", "width_m": 0},
    )
    rise, turn, *moves, grip = verdict.correction
    assert (rise, turn, grip) == (MoveBy(dz_m=0.03), RotateDown(0.5), Grip(0.0))
    assert all(isinstance(move, MoveTo) and move.yaw_rad is None for move in moves)
    ends_m = np.array([(move.x_m, move.y_m, move.z_m) for move in moves])
    assert ends_m == pytest.approx(np.array([(0.55, 0.04, 0.2), (0.3, 0, 0.2), (0.5, 0.1, 0.02)]))
    assert verdict.pointed == (shown,) and checked(ASKED, verdict) == verdict


@pytest.mark.parametrize(
    ("pixels", "more", "cause"),
    [
        ([], {}, "pixels must be given"),
        ([("front", 5, 5)], {"origin": "aim"}, "with no other"),
        ([("frunt", 5, 5)], {}, "did you mean 'front'"),
        ([("front", 0.55, 0.45)], {"spot_z_m": 0}, "a share of the picture"),
        ([("front", 224, 5)], {}, "outside front"),
        ([("front", 100, 100)], {"spot_z_m": 2}, "steeply enough"),
        ([("front", 100, 20), ("side", 100, 200)], {}, "do not show one spot"),
        ([("front", 100, 100)], {}, "add a pixel in a second view"),
        ([("front", 100, 100), ("front", 101, 100)], {}, "add a pixel in a second view"),
    ],
)
def test_pointing_that_names_no_spot_is_an_invalid_reply(pixels, more, cause):
    step = {"name": "move", "origin": "pixels", "pixels": [to_plain(Pixel(*each)) for each in pixels]} | more
    with pytest.raises(InvalidReply, match=cause):
        corrected(step, asked=replace(ASKED, brief=replace(brief(), table_z_m=None)))


def pointing_errors_m(px, cameras, scale, spread_m, trials=150):
    """How far from the meant spot each accepted reply leads. Spots are within `spread_m` of the tool."""
    rng, errors_m = np.random.default_rng(px), []
    images = tuple(resize(image, px, px) for image in IMAGES)
    asked = request(observation=replace(observation(), images=images))
    for _ in range(trials):
        spot_m = TOOL.position_m + rng.uniform(-spread_m, spread_m, 3) * (1, 1, 0.5)
        seen = [(each.name, each.project(spot_m[None])[0][0]) for each in images if each.name in cameras]
        pixels = tuple(Pixel(name, *((uv + rng.normal(0, 1, 2)) * scale / px)) for name, uv in seen)
        written = replace(APPROVAL, decision="correct", correction=(Move("pixels", pixels, spot_m[2]),))
        with suppress(InvalidReply):
            (move,) = checked(asked, written).correction
            check_units(asked, written)
            errors_m.append(np.linalg.norm((move.x_m, move.y_m, move.z_m) - spot_m))
    return errors_m


@pytest.mark.parametrize("cameras", [("front",), ("side",), ("front", "side")])
def test_in_a_small_picture_pointing_near_the_tool_is_valid_only_in_pixels(cameras):
    for scale in (1, 1000):
        assert pointing_errors_m(224, cameras, scale, 0.025) == []
    errors_m = pointing_errors_m(224, cameras, 224, 0.025)
    assert len(errors_m) == 150 and max(errors_m) < 0.03


@pytest.mark.parametrize("px", [448, 672])
def test_in_a_large_picture_pointing_on_a_grid_is_invalid_and_two_views_in_pixels_are_not(px):
    for cameras in (("front",), ("side",), ("front", "side")):
        assert pointing_errors_m(px, cameras, 1000, 0.15) == []
    assert len(pointing_errors_m(px, ("front", "side"), px, 0.15)) > 140
