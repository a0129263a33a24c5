from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from marker_picture import colour_of, draw, project, recorded, scene_after, xyz

from arm_harness.control.chunk import Receipt, Refusal
from arm_harness.harness import events
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import load_robot
from arm_harness.ros.rviz_layout import layout_file
from arm_harness.run import run_episodes
from arm_harness.settings.load import load_settings
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.replies import Verdict
from arm_harness.teacher.request import Request
from arm_harness.views.markers import COLOURS, DELETE, LINE_CHARACTERS, MAX_SEGMENTS, Markers
from one_arm import with_path

ROBOT = load_robot("panda")


@pytest.fixture(scope="module")
def episode(tmp_path_factory):
    folder, heard = tmp_path_factory.mktemp("markers"), []
    flags = {
        "task": "lift",
        "review": "interval:2",
        "episodes": 1,
        "store": f"{folder}/s",
        "out": str(folder),
    }
    (result,) = run_episodes(load_settings(flags=flags), [heard.append])
    return heard, Path(result.dir) / "episode.mcap"


@pytest.fixture
def first(episode):
    return lambda kind: next(event for event in episode[0] if isinstance(event, kind))


def after(*heard, robot=ROBOT):
    markers = Markers(robot)
    for event in heard:
        markers(event)
    return markers


def label(markers):
    return markers.shapes["label", 0].text


def test_the_recording_holds_the_measured_path_coloured_by_decision(episode):
    heard, bag = episode
    scene = scene_after(recorded(bag, "/rviz/markers"))
    basis, wanted = None, []
    for event in heard:
        basis = event.basis if isinstance(event, events.Command) else basis
        receipt = event.receipt if isinstance(event, events.Braked) else event
        if isinstance(receipt, Receipt) and len(receipt.joints_rad):
            wanted.append((basis, Kinematics(ROBOT).tool_positions(receipt.joints_rad)))
    assert {"released", "approved"} <= {basis for basis, _ in wanted}
    canvas = draw(scene)
    for i, (basis, path_m) in enumerate(wanted):
        marker = scene["executed", i]
        assert (marker.header.frame_id, colour_of(marker)) == (ROBOT.base_frame, COLOURS[basis])
        np.testing.assert_allclose([xyz(point) for point in marker.points[-len(path_m) :]], path_m)
        assert all(canvas[v, u].max() > 150 for u, v in project(path_m)[0])
    assert "end: " in scene["label", 0].text


def test_the_review_picture_is_what_the_teacher_saw_with_the_path_on_it(episode, first):
    request, picture = first(Request), recorded(episode[1], "/rviz/review_image")[0]
    front = request.observation.images[0]
    drawn = np.frombuffer(picture.data, np.uint8).reshape(picture.height, picture.width, 3)[:224, :224]
    changed = np.argwhere((drawn != front.rgb).any(axis=2))[:, ::-1]
    pixels = front.project(request.proposal.positions_m)[0]
    assert len(changed) > 20
    assert np.linalg.norm(changed[:, None] - pixels, axis=2).min(axis=1).max() < 8


def test_a_correction_shows_beside_the_proposal_that_it_replaces(first):
    proposal, request = first(events.Proposal), first(Request)
    answer = Answer(1, Verdict("grasp", True, "ok", False, "2 cm to the left", "correct"), Usage())
    correction = events.Command(replace(proposal.chunk, source="correction"), "corrected")
    markers = after(proposal, request, answer, correction)
    shown = [markers.shapes[name, 0].colour for name in ("proposal", "correction")]
    assert (
        shown
        == [COLOURS[each.kind] for each in markers.picture.traces]
        == [COLOURS["blocked"], COLOURS["corrected"]]
    )
    said = "stage: grasp verdict: refuse and correct: 2 cm to the left"
    assert said in " ".join(label(markers).split())
    markers(first(events.Decision))
    assert markers.shapes["correction", 0].fields({})["action"] == DELETE


def test_a_review_that_ends_in_the_background_leaves_the_running_chunk_its_colour(first):
    proposal, answer = (
        first(events.Proposal),
        Answer(1, Verdict("lift", False, "ok", True, "", "approve"), Usage()),
    )
    markers = after(proposal, first(Request), events.Command(proposal.chunk, "released"), answer)
    assert markers.shapes["proposal", 0].colour == COLOURS["released"]
    assert "verdict: approve" in label(markers)


def test_a_refused_chunk_is_blocked_with_its_cause_and_sends_no_nan(first):
    chunk = first(events.Proposal).chunk
    chunk = with_path(chunk, positions_m=np.vstack([chunk.positions_m[:3], np.full((7, 3), np.nan)]))
    refused = replace(
        first(Receipt), joints_rad=np.zeros((0, 7)), refusal=Refusal(3, "tool x (m)", 0.8, 0.75)
    )
    markers = after(events.Proposal(chunk), events.Command(chunk, "released"), refused)
    assert markers.shapes["proposal", 0].colour == COLOURS["blocked"]
    assert len(markers.shapes["proposal", 0].fields({})["points"]) == 3
    assert "refused: waypoint 3: tool x (m) is 0.8, bound 0.75" in label(markers)


def test_reuse_and_hooks_show_in_colour_and_label_and_their_text_is_bounded(first):
    proposal, decision = first(events.Proposal), first(events.Decision)
    markers = after(proposal, decision, events.Reuse(1, "descend", "learned", "contact", ()))
    assert markers.shapes["proposal", 0].colour == markers.shapes["label", 0].colour == COLOURS["reused"]
    assert "reused learned node descend for contact" in label(markers)
    markers(events.Intervention(1, "keep_out", "block", "a\nb\0" + "c" * 9999))
    markers(replace(decision, route="block"))
    assert markers.shapes["proposal", 0].colour == COLOURS["blocked"]
    assert "hook: keep_out: block a b?c" in label(markers)
    assert max(map(len, label(markers).split("\n"))) == LINE_CHARACTERS
    markers(replace(decision, chunk_id=9))
    assert "hook:" not in label(markers)


def test_a_new_episode_clears_the_path_and_shows_failures_and_obstacles(first, tmp_path):
    (path := tmp_path / "cell.yaml").write_text(
        "extends: panda\nlimits:\n  obstacles: [{name: wall, centre_m: [1, 0, 0], size_m: [0.1, 1, 2]}]"
    )
    markers = after(first(events.Command), *[first(Receipt)] * 2 * MAX_SEGMENTS, robot=load_robot(str(path)))
    assert sum(name == "executed" for name, _ in markers.shapes) == MAX_SEGMENTS
    markers(events.Started("lift", 1, (0.5, 0.1, 0.02)))
    assert {name for name, _ in markers.shapes} == {"failures", "obstacles", "label"}
    assert markers.shapes["failures", 0].fields({})["points"] == [{"x": 0.5, "y": 0.1, "z": 0.02}]
    assert markers.shapes["obstacles", 0].fields({})["scale"] == {"x": 0.1, "y": 1, "z": 2}


def test_the_label_says_in_words_why_a_chunk_needs_a_review_or_none(first):
    why = "The chance of a refusal is 2%, and a review is due here from 4%, so it runs unreviewed."
    decision = replace(first(events.Decision), route="release", reasons=(), explanation=why)
    assert f"why: {why} verdict: released" in " ".join(label(after(decision)).split())


def test_every_display_hears_a_real_recording_that_is_played_back(episode):
    shown = yaml.safe_load(layout_file(ROBOT, recorded=True).read_text())["Visualization Manager"]
    bag = yaml.safe_load(episode[1].with_name("metadata.yaml").read_text())["rosbag2_bagfile_information"]
    topics = [each["topic_metadata"] for each in bag["topics_with_message_count"]]
    latched = {topic["name"]: bool(topic["offered_qos_profiles"]) for topic in topics}
    asked = [each[key] for each in shown["Displays"] for key in each if key.endswith("Topic")]
    assert len(asked) == 6
    for topic in asked:
        assert latched[topic["Value"]] == (topic["Durability Policy"] == "Transient Local"), topic
    frames = {each.header.frame_id for message in recorded(episode[1], "/tf") for each in message.transforms}
    assert shown["Global Options"]["Fixed Frame"] in frames
