"""A space of two arms takes the same path as one of a single arm, from the loop to the views."""

from pathlib import Path

import numpy as np
import pytest

from arm_harness.evidence.reader import Recording
from arm_harness.harness.events import Command
from arm_harness.teacher.prompt import render
from arm_harness.teacher.request import Request
from arm_harness.views.failure import Diagnosis
from arm_harness.views.markers import Markers
from arm_harness.views.pictures import picture
from arm_harness.views.traces import arm_colour
from arm_harness.views.video import Film
from evidence.recorded import first, settings_in
from harness.two_arms import CAMERA, SHIFT_M, STARTS, run_two_arms


@pytest.fixture(scope="module")
def heard(tmp_path_factory):
    """The third episode on one store, so that the arbiter has judged it by what two arms taught it."""
    settings = settings_in(tmp_path_factory.mktemp("two"))
    return [run_two_arms(settings, seed) for seed in range(3)][-1]


@pytest.fixture(scope="module")
def recording(heard):
    return Recording.open(Path(heard[-1].dir))


def commands(events):
    return [each for each in events if isinstance(each, Command)]


def test_the_loop_moves_both_arms_and_corrects_the_one_that_the_teacher_names(heard):
    assert (heard[-1].success, heard[-1].error) == (True, "")
    ends_y_m = [path.positions_m[-1, 1] for path in commands(heard)[-1].chunk.paths]
    assert ends_y_m == pytest.approx([STARTS["left"][1], STARTS["right"][1] + SHIFT_M])


def test_the_teacher_reads_of_both_arms_and_sees_both_paths(heard):
    request = first(heard, Request)
    parts = render(request).parts
    drawn = next(part for part in parts if not isinstance(part, str)).pixels()
    for index, path in enumerate(request.proposal.paths):
        assert path.name in parts[-1]
        u, v = CAMERA.project(path.positions_m)[0][3].round().astype(int)
        assert drawn[v, u].tolist() == pytest.approx(arm_colour(index), abs=80)


def test_the_recording_gives_back_every_arm(heard, recording):
    read = list(recording.events())
    assert list(map(type, read)) == list(map(type, heard))
    assert [arm.name for arm in first(read, Request).observation.arms] == list(STARTS)
    for ours, theirs in zip(commands(heard), commands(read), strict=True):
        assert theirs.chunk.space == ours.chunk.space
        assert [path.name for path in theirs.chunk.paths] == list(STARTS)
        np.testing.assert_array_equal(theirs.chunk.paths[1].tool_rows, ours.chunk.paths[1].tool_rows)


def test_every_view_names_and_colours_each_arm(recording):
    frames = []
    diagnosis, markers = Diagnosis(), Markers(None)
    film = Film(lambda rgb, _: frames.append(rgb), recording.summary)
    for event in recording.events():
        for view in (diagnosis, markers, film):
            view(event)
    cell = next(each for each in diagnosis.timeline.cells if each.kind == "corrected")
    assert "right arm: to (0.345, -0.110, 0.100) m" in dict(cell.facts)["Command"]
    assert "Cut" not in dict(cell.facts)
    shown = picture(CAMERA, cell.traces)
    assert [each["kind"] for each in shown["paths"]] == ["proposed"] * 2 + ["corrected"] * 2
    assert [each["text"] for each in shown["tags"]] == list(STARTS)
    for index, name in enumerate(STARTS):
        assert (markers.shapes["arms", index].text, len(markers.shapes["proposal", index].points_m)) == (
            name,
            10,
        )
        for rgb in (markers.picture.draw(), frames[0]):
            assert (rgb == arm_colour(index)).all(axis=2).sum() > 50
    lines_m = [shape.points_m for (name, _), shape in markers.shapes.items() if name == "executed"]
    assert all(len(set(np.sign(points_m[:, 1]))) == 1 for points_m in lines_m)
