"""What a language model is shown, and the tokens that are estimated from it."""

import re
from dataclasses import fields, replace

import numpy as np
import pytest

from arm_harness.action_space import ActionSpace
from arm_harness.control.chunk import Refusal
from arm_harness.errors import BadInput
from arm_harness.geometry import Pose
from arm_harness.observation import CameraImage
from arm_harness.settings.teacher import TeacherSettings
from arm_harness.teacher.codec import KINDS
from arm_harness.teacher.overlay import draw_path
from arm_harness.teacher.pictures import as_sent, present
from arm_harness.teacher.prompt import render
from arm_harness.teacher.request import Checkpoint, Entry, Hint, Request
from arm_harness.teacher.usage import estimate_usage
from arm_harness.util.images import shrink
from one_arm import setpoint, with_path
from teacher.sample_requests import (
    APPROVAL,
    DECISIONS,
    TOOL,
    brief,
    observation,
    opaque_request,
    picture,
    proposal,
    request,
)


def words(asked):
    prompt = render(asked)
    return "\n".join([prompt.prefix.text, *(part for part in prompt.parts if isinstance(part, str))])


SHOWN = {
    "close_ups": ((picture("sharp_zoom"),), "sharp_zoom"),
    "brief": (replace(brief(), instruction="Juggle."), "Juggle."),
    "observation": (observation(tool=Pose.down((0.3, -0.2, 0.1), 0.5)), "(0.300, -0.200, 0.100), yaw 0.50"),
    "accepts": (("program",), "# Kind program"),
    "proposal": (replace(proposal(95), done=True), "95: 0.550 0.050 0.200"),
    "last": (replace(request().last, refusal=Refusal(3, "tool z (m)", 0.9, 0.6)), "waypoint 3: tool z"),
    "before": ((picture("old"),), "Before the last chunk: old"),
    "stage_names": (("hover",), "hover"),
    "fault": ("it slipped", "it slipped"),
    "checkpoints": ((Checkpoint(5, "carry", setpoint(TOOL, 0.04).arms),), "5: carry, tool (0.450"),
    "failures": (("missed by 2 cm",), "- missed by 2 cm"),
    "hints": ((Hint("avoid", "Wet paint.", (1, 2, 3, 4, 5, 6)),), "to (4.000, 5.000, 6.000). Wet paint."),
    "turns": (("line 2:\nNameError",), "- line 2:\n  NameError"),
    "decisions": (DECISIONS, "- unsure:"),
    "correction_steps": (35, "cut after 1.75 s"),
    "error_m": (0.004, "about 4 mm off"),
    "workspace_ops": (("recall",), "- recall:"),
    "workspace": (
        (Entry("belief", "cube", "hidden", (1, 2, 3), 4),),
        "hidden at (1.000, 2.000, 3.000) (4.0 s",
    ),
}


@pytest.mark.parametrize(
    "name", [field.name for field in fields(Request) if field.name not in ("id", "max_cost_usd")]
)
def test_all_that_the_built_in_teacher_can_read_is_in_the_prompt(name):
    value, text = SHOWN[name]
    assert text in words(request(**{name: value})) and text not in words(request())


def test_the_prefix_does_not_change_from_call_to_call():
    moment = {name: value for name, (value, _) in SHOWN.items()}
    for name in (
        "brief",
        "accepts",
        "workspace_ops",
        "checkpoints",
        "decisions",
        "correction_steps",
        "error_m",
    ):
        del moment[name]
    assert render(request(id=99, **moment)).prefix is render(request()).prefix


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"graph"}))
def test_only_the_kinds_on_offer_are_explained(kind):
    text = render(request(accepts=(kind,), workspace_ops=("note",) * (kind == "workspace"))).prefix.text
    assert [each for each in KINDS if f"# Kind {each}" in text] == [kind]


@pytest.mark.parametrize(
    "asked", [request(decisions=DECISIONS, accepts=("verdict", "graph")), opaque_request()]
)
def test_the_words_name_every_key_so_that_the_schema_need_not_go_twice(asked):
    prefix = render(replace(asked, workspace_ops=("track",))).prefix
    keys = {
        key for names in re.findall(r'"required":\[(.*?)\]', prefix.schema_text) for key in names.split(",")
    }
    assert len(keys) > 10 and [key for key in keys if key.strip('"') not in prefix.text] == []


@pytest.mark.parametrize("columns", [1, 14, 300])
def test_an_opaque_world_is_told_nothing_that_is_not_known_of_it(columns):
    asked = opaque_request(columns, decisions=DECISIONS)
    text = words(asked) + render(asked).prefix.schema_text
    assert "Fold the towel." in text and "50: 0.25" in text and "reword" in text
    assert len(text) < 2200 + 25 * columns
    assert not re.search(r"\bnan\b|table|finger|white line|correct|Metres|None", text)
    (picture,) = present(asked)
    assert np.array_equal(picture.pixels(), asked.observation.images[0].rgb)


def test_an_uncalibrated_camera_gets_no_overlay_and_cannot_be_pointed_in():
    seen = replace(observation(), images=(CameraImage.uncalibrated("webcam", picture().rgb),))
    asked = request(observation=seen)
    assert [each.pixels().tolist() for each in present(asked)] == [picture().rgb.tolist()]
    assert "move" in words(asked) and "pixels" not in words(asked) + render(asked).prefix.schema_text


@pytest.mark.parametrize(("table_z_m", "said"), [(0.0, ["0"]), (-0.72, ["-0.72"]), (None, [])])
def test_the_table_is_where_the_brief_says(table_z_m, said):
    text = words(request(brief=replace(brief(), table_z_m=table_z_m)))
    assert re.findall(r"table is at z (\S+)\.\s", text) == said


def test_the_fingers_size_and_the_tasks_tolerances_are_told():
    assert "open to 0.08. A finger is 0.018 wide and 0.012 thick" in words(request())
    assert "leave it on red_cube within 10 mm" in words(request())


def test_a_fault_from_another_layout_comes_without_its_positions_and_only_once():
    failures = ("grasp: cube at (0.41, -0.12) or pixel [88, 90], x=0.52, missed by 1.5 cm",) * 2
    assert "layouts:\n- grasp: cube at _ or pixel _, x=_, missed by 1.5 cm\nStages" in words(
        request(failures=failures)
    )


def test_a_long_proposal_is_summed_up_by_its_end_its_lowest_point_and_its_grip():
    chunk = proposal(100)
    chunk.widths_m[70:] = 0.0
    chunk.positions_m[20, 2] = 0.011
    assert re.findall(r"^(\d+): ", words(request(proposal=chunk)), re.MULTILINE) == ["21", "50", "71", "100"]


@pytest.mark.parametrize("kind", ["opaque", "described", "tool", "joint"])
def test_any_value_that_would_be_sent_can_change_the_prompt(kind):
    rng = np.random.default_rng(0)
    for _ in range(150):
        steps, columns = rng.choice([1, 2, 5, 6, 10, 50, 400]), rng.choice([1, 7, 21, 256])
        asked = opaque_request() if kind == "opaque" else request(proposal=proposal(steps))
        chunk, values = asked.proposal, rng.normal(0, 0.01, (steps, columns))
        if kind == "tool":
            values = getattr(chunk, rng.choice(["positions_m", "widths_m"]))
        else:
            space = with_path(chunk, joints_rad=values).space if kind == "joint" else ActionSpace()
            asked = replace(asked, proposal=replace(chunk, rows=values, space=space))
        before = words(asked)
        values.flat[rng.integers(values.size)] = wild = rng.choice([77, -77])
        assert str(wild) in words(asked).split(" steps")[-1] and words(asked) != before


def test_a_turn_about_any_axis_at_any_step_changes_the_prompt_in_its_own_way():
    for step in range(10):
        prompts = set()
        for turn_rad in (np.zeros(3), *(0.3 * np.eye(3)), *(-0.3 * np.eye(3))):
            chunk = proposal(10)
            chunk.quats[step] = TOOL.turned(turn_rad[None])[0]
            prompts.add(words(request(proposal=chunk)))
        assert len(prompts) == 7


def test_the_overlay_marks_the_path_and_the_fingers_at_its_end_on_a_copy():
    asked = request()
    now = present(asked)[0].pixels()
    assert np.array_equal(asked.observation.images[0].rgb, picture().rgb)

    def near(point_m):
        u, v = np.rint(picture().project(point_m[None])[0][0]).astype(int)
        return now[v - 1 : v + 2, u - 1 : u + 2].reshape(-1, 3).astype(int)

    assert near(asked.proposal.positions_m[4]).min(axis=1).max() > 200
    for side_m in (-0.04, 0.04):
        red, green, _ = near(asked.proposal.positions_m[-1] + (0, side_m, 0)).T
        assert (green - red).max() > 100
    axes, scale = now[-50:, :50], now[-25:, -30:]
    assert axes.max() > 200 and scale.max() > 200


def test_a_close_up_is_the_enlarged_scene_around_the_tool():
    image = picture(width=320, height=240)
    image.rgb[119:121, 159:161] = (0, 0, 255)
    _, close_up = (
        each.image for each in present(request(observation=replace(observation(), images=(image,))))
    )
    blue = close_up.rgb[..., 2] - 100.0
    centre = (np.indices(blue.shape)[::-1] * blue).sum(axis=(1, 2)) / blue.sum()
    assert close_up.name == "front_zoom" and close_up.intrinsics[0, 0] == pytest.approx(3 * 320, rel=0.01)
    assert close_up.project(TOOL.position_m[None])[0][0] == pytest.approx(centre, abs=0.1)


def test_every_camera_is_sent_unless_some_are_named():
    images = (picture("left"), picture("top"))
    assert as_sent(images, TeacherSettings()) == images
    assert as_sent(images, TeacherSettings(cameras=("top",))) == images[1:]
    with pytest.raises(BadInput, match="did you mean 'top'"):
        as_sent(images, TeacherSettings(cameras=("tip",)))


@pytest.mark.parametrize("points", [[], [[0.4, 0, 0.9], [0.5, 0, 0.95]], [[np.nan, 0, 0], [1e12, 0, 0]]])
def test_what_the_camera_cannot_see_is_not_drawn(points):
    assert np.array_equal(draw_path(picture(), np.array(points).reshape(-1, 3)), picture().rgb)


@pytest.mark.parametrize(("width", "height", "px"), [(640, 480, 224), (480, 641, 100), (224, 224, 112)])
def test_a_shrunk_picture_keeps_its_calibration(width, height, px):
    image = picture(width=width, height=height)
    image.rgb[:] = 0
    image.rgb[40:71, 150:181] = 255
    ray = np.linalg.solve(image.intrinsics, (165, 55, 1))
    point_m = image.base_from_camera.position_m + image.base_from_camera.rotation @ ray
    small = shrink(image, px)
    weights = small.rgb[..., 0] / small.rgb[..., 0].sum()
    centre = (np.indices(weights.shape)[::-1] * weights).sum(axis=(1, 2))
    assert max(small.rgb.shape) == px
    assert small.project(point_m[None])[0][0] == pytest.approx(centre, abs=0.05)
    assert shrink(small, px) is small


def test_the_estimate_pays_for_every_picture_word_and_reply():
    usage = estimate_usage(request(), APPROVAL)
    assert usage.estimated and usage.cost_usd == usage.cached == 0
    assert usage.uncached - estimate_usage(request(before=()), APPROVAL).uncached > 3 * 16
    assert estimate_usage(request(failures=("word " * 100,)), APPROVAL).uncached > usage.uncached + 80
    assert estimate_usage(request(), APPROVAL, "word " * 100).uncached > usage.uncached + 80
    assert estimate_usage(request(accepts=("verdict", "graph")), APPROVAL).uncached > usage.uncached + 200
    assert estimate_usage(request(), replace(APPROVAL, evidence="word " * 100)).output > usage.output + 80
