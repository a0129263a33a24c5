"""What a language model is shown, and the tokens that are estimated from it."""

from dataclasses import fields, replace

import numpy as np
import pytest

from arm_harness.core.chunk import Refusal
from arm_harness.core.geometry import Pose
from arm_harness.core.request import Checkpoint, Entry, Hint, Request
from arm_harness.teacher.codec import KINDS
from arm_harness.teacher.overlay import draw_path
from arm_harness.teacher.prompt import Picture, render
from arm_harness.teacher.usage import estimate_usage
from arm_harness.util.images import shrink
from teacher.sample_requests import APPROVAL, TOOL, brief, observation, picture, proposal, request


def words(asked):
    prompt = render(asked)
    return "\n".join([prompt.prefix.text, *(part for part in prompt.parts if isinstance(part, str))])


SHOWN = {
    "brief": (replace(brief(), instruction="Juggle."), "Juggle."),
    "observation": (observation(tool=Pose.down((0.3, -0.2, 0.1), 0.5)), "(0.300, -0.200, 0.100), yaw 0.50"),
    "accepts": (("program",), "Reply with kind program"),
    "proposal": (replace(proposal(95), done=True), "95: 0.550 0.050 0.200"),
    "last": (replace(request().last, refusal=Refusal(3, "tool z (m)", 0.9, 0.6)), "waypoint 3: tool z"),
    "before": ((picture("old"),), "old camera, before"),
    "stage_names": (("hover",), "hover"),
    "fault": ("it slipped", "it slipped"),
    "checkpoints": ((Checkpoint(5, "carry", TOOL, 0.04),), "5: carry, tool (0.450"),
    "failures": (("missed by 2 cm",), "- missed by 2 cm"),
    "hints": ((Hint("avoid", "Wet paint.", (1, 2, 3, 4, 5, 6)),), "to (4.000, 5.000, 6.000). Wet paint."),
    "turns": (("line 2:\nNameError",), "- line 2:\n  NameError"),
    "workspace_ops": (("recall",), "- recall:"),
    "workspace": (
        (Entry("belief", "cube", "hidden", (1, 2, 3), 4),),
        "hidden at (1.000, 2.000, 3.000) (4.0 s",
    ),
}


@pytest.mark.parametrize("name", [field.name for field in fields(Request) if field.name != "id"])
def test_all_that_the_built_in_teacher_can_read_is_in_the_prompt(name):
    value, text = SHOWN[name]
    assert text in words(request(**{name: value})) and text not in words(request())


def test_the_prefix_does_not_change_from_call_to_call():
    moment = {name: value for name, (value, _) in SHOWN.items()}
    for name in ("brief", "accepts", "workspace_ops"):
        del moment[name]
    assert render(request(id=99, **moment)).prefix is render(request()).prefix


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"graph"}))
def test_only_the_kinds_on_offer_are_explained(kind):
    text = render(request(accepts=(kind,), workspace_ops=("note",) * (kind == "workspace"))).prefix.text
    assert [each for each in KINDS if f'# Reply kind "{each}"' in text] == [kind]


def test_the_proposal_is_drawn_where_it_projects_and_only_on_a_copy_of_the_present():
    asked = request()
    before, *_, now = [part.pixels() for part in render(asked).parts if isinstance(part, Picture)]
    assert np.array_equal(before, picture().rgb)
    assert np.array_equal(asked.observation.images[-1].rgb, picture().rgb)
    u, v = np.rint(picture().project(asked.proposal.positions_m)[0][4]).astype(int)
    assert now[v - 1 : v + 2, u].max() > 200
    rows, columns = np.nonzero((now != before).any(axis=2))
    assert columns.min() >= 108 and rows.max() <= 115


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
    assert usage.estimated and usage.cost_usd == 0
    assert usage.uncached - estimate_usage(request(before=()), APPROVAL).uncached > 3 * 64
    assert estimate_usage(request(failures=("word " * 100,)), APPROVAL).uncached > usage.uncached + 80
    assert estimate_usage(request(), APPROVAL, "word " * 100).cached > usage.cached + 80
    assert estimate_usage(request(accepts=("verdict", "graph")), APPROVAL).cached > usage.cached + 200
    assert estimate_usage(request(), replace(APPROVAL, evidence="word " * 100)).output > usage.output + 80
