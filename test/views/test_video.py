import json
from itertools import pairwise

import av
import numpy as np
import pytest

from arm_harness.teacher.request import Request
from arm_harness.util.images import resize
from arm_harness.views.terms import KINDS
from arm_harness.views.video import ENDING_S, FRAMES_PER_S, REFUSAL_S, Film
from arm_harness.views.video_frame import CAMERAS_PX, HEADING_PX
from evidence.recorded import first, foreign_events, foreign_summary, record_foreign

RING_PX = 11
"""How far the ring at a path's end reaches, with its edge."""


def frames_of(path):
    with av.open(path) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def share_in(colour, rgb):
    return np.mean(np.abs(rgb.astype(int) - colour).max(axis=-1) < 45)


def test_sim_writes_a_video_of_every_step_that_a_browser_plays(cli, browser, tmp_path):
    (program := tmp_path / "sideways.py").write_text("move_by(dy_m=0.1)\n")
    places = ["--out", tmp_path, "--store", tmp_path / "store", "--program", program]
    status, out, _ = cli(
        "sim", "--transport", "local", "--task", "lift", "--episodes", 1, "--video", "--json", *places
    )
    result, path = json.loads(out), tmp_path / "lift-0000" / "episode.mp4"
    cameras = [
        each[HEADING_PX : HEADING_PX + CAMERAS_PX, :CAMERAS_PX].astype(int) for each in frames_of(path)
    ]
    assert (status, len(cameras) > result["steps"] + ENDING_S * FRAMES_PER_S) == (0, True)
    moving = [
        np.abs(cameras[step] - cameras[step - 1]).mean() > 0.1 for step in range(5, result["steps"] - 5)
    ]
    assert len(moving) > 3
    assert all(moving)
    assert share_in(KINDS["driven"].colour, cameras[5]) > 0

    page = browser.new_page()
    page.goto(path.as_uri())
    page.evaluate(
        "() => { const video = document.querySelector('video'); video.muted = true; video.play(); }"
    )
    page.wait_for_function("() => document.querySelector('video').currentTime > 0.2")
    assert page.evaluate("document.querySelector('video').duration") == pytest.approx(
        len(cameras) / 20, abs=0.2
    )
    page.close()


@pytest.mark.parametrize("cameras", [(), ("top",), tuple("abcdef")])
def test_any_recording_gives_a_video_that_pauses_on_a_correction(cameras, cli, tmp_path):
    folder = record_foreign(tmp_path, foreign_events(cameras))
    assert cli("replay", folder, "--video", "--out", tmp_path / "mine.mp4")[0] == 0
    frames = frames_of(tmp_path / "mine.mp4")
    assert len(frames) == 5 + 2 + (REFUSAL_S + ENDING_S) * FRAMES_PER_S
    captions = [each[HEADING_PX + CAMERAS_PX + 16 :] for each in frames]
    assert (
        share_in(KINDS["corrected"].colour, captions[2])
        == 0
        < share_in(KINDS["corrected"].colour, captions[10])
    )


def test_a_proposal_is_drawn_where_the_camera_sees_it(runs):
    frames = []
    film, request = Film(lambda rgb, _: frames.append(rgb), foreign_summary()), first(runs[1][0], Request)
    for event in runs[1][0][:6]:
        film(event)
    plain = resize(request.observation.images[0], CAMERAS_PX, CAMERAS_PX)
    drawn = frames[0][HEADING_PX : HEADING_PX + CAMERAS_PX, :CAMERAS_PX]
    changed = np.argwhere((drawn != plain.rgb).any(axis=2))[:, ::-1]
    pixels = plain.project(request.proposal.positions_m)[0]
    assert len(changed) > 20
    along = np.concatenate([np.linspace(start, end, 10) for start, end in pairwise(pixels)])
    assert np.linalg.norm(changed[:, None] - along, axis=2).min(axis=1).max() < RING_PX


def test_a_video_that_cannot_be_made_is_refused_before_anything_runs(cli, episode, tmp_path):
    for arguments, cause in [
        (["sim", "--video", "--set", "evidence.enabled=false", "--store", tmp_path], "evidence.enabled"),
        (["replay", episode, "--video", "--out", episode / "summary.json"], ".mp4"),
        (["replay", episode, "--video", "--programs"], "--video"),
    ]:
        status, _, err = cli(*arguments)
        assert (status, cause in err, err.count("\n")) == (2, True, 1)
