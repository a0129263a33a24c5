import errno
import json
import re
import signal
import subprocess
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from arm_harness.control.chunk import Receipt
from arm_harness.errors import BadInput
from arm_harness.evidence import bag, messages, ros_types
from arm_harness.evidence.reader import Recording
from arm_harness.geometry import Pose
from arm_harness.harness.events import Braked, Command, Decision, Result, Started
from arm_harness.observation import Observation
from arm_harness.robot.profile import load_robot
from arm_harness.teacher.contract import Answer
from arm_harness.teacher.request import Request
from evidence.recorded import (
    EAGER,
    contents,
    edit_summary,
    first,
    foreign_events,
    record,
    record_foreign,
    run,
)

JAZZY = get_typestore(Stores.ROS2_JAZZY)


def independently(folder):
    topics = defaultdict(list)
    with AnyReader([Path(folder) / "episode.mcap"]) as reader:
        for connection, _, raw in reader.messages():
            topics[connection.topic].append(reader.deserialize(raw, connection.msgtype))
    return topics


def assert_reads_back(events):
    read = Recording.open(Path(events[-1].dir)).events()
    for old, new in zip(events, read, strict=True):
        assert type(old) is type(new)
        assert messages.to_fields(old) == messages.to_fields(new)


def test_every_event_reads_back_bit_for_bit_with_its_images(runs):
    assert_reads_back(runs[1][-1])


def test_an_independent_reader_finds_each_image_once_and_every_joint_position(runs):
    events = runs[1][0]
    topics = independently(events[-1].dir)
    seen = [event for event in events if isinstance(event, Observation)]
    for camera in ("front", "side", "wrist"):
        images, infos = (topics[f"/cameras/{camera}/{name}"] for name in ("image_raw", "camera_info"))
        for observation, image, info in zip(seen, images, infos, strict=True):
            assert image.data.tobytes() == observation.image(camera).rgb.tobytes()
            assert info.k.tolist() == observation.image(camera).intrinsics.ravel().tolist()
            assert image.header == info.header
    assert not any(topic.startswith("/sent") for topic in topics)
    assert {
        image.rgb.data.size for each in topics["/arbiter/request"] for image in each.observation.images
    } == {0}
    receipts = [getattr(each, "receipt", each) for each in events if isinstance(each, Receipt | Braked)]
    recorded = [each.position[:7] for each in topics["/joint_states"][1:]]
    assert np.array_equal(recorded, np.concatenate([each.joints_rad for each in receipts]))
    assert topics["/arbiter/result"][0].trajectory_sha256 == events[-1].trajectory_sha256
    assert any(marker.points for each in topics["/rviz/markers"] for marker in each.markers)


def test_ros_itself_deserialises_every_topic(runs):
    serialization = pytest.importorskip("rclpy.serialization", reason="ROS 2 is not installed")
    events, latest = runs[1][-1], {}
    with AnyReader([Path(events[-1].dir, "episode.mcap")]) as reader:
        for connection, _, raw in reader.messages():
            module, _, name = connection.msgtype.replace("/", ".").rpartition(".")
            latest[connection.topic] = serialization.deserialize_message(
                raw, getattr(import_module(module), name)
            )
    result = messages.from_fields(Result, latest["/arbiter/result"])
    assert result == events[-1]
    assert (
        bytes(latest["/cameras/side/image_raw"].data)
        == first(events[::-1], Observation).image("side").rgb.tobytes()
    )


def test_the_transforms_lead_from_the_base_to_the_measured_tool(runs):
    events, robot = runs[1][0], load_robot("panda")
    topics = independently(events[-1].dir)
    edges = {
        edge.child_frame_id: edge for each in topics["/tf_static"] + topics["/tf"] for edge in each.transforms
    }
    frame, pose = robot.tool_frame, Pose(np.zeros(3), np.array([0.0, 0, 0, 1]))
    while frame != robot.base_frame:
        at, turn = edges[frame].transform.translation, edges[frame].transform.rotation
        pose = Pose(np.array([at.x, at.y, at.z]), np.array([turn.x, turn.y, turn.z, turn.w])) @ pose
        frame = edges[frame].header.frame_id
    assert pose.position_m == pytest.approx(first(events[::-1], Braked).receipt.arm.tool.position_m, abs=1e-9)


def test_the_folder_opens_as_a_bag_whose_metadata_agrees_with_its_messages(runs):
    folder = Path(runs[1][0][-1].dir)
    with AnyReader([folder]) as reader:
        listed = {each.topic: each.msgcount for each in reader.connections}
        times_ns = [time_ns for _, time_ns, _ in reader.messages()]
        assert (reader.start_time, reader.end_time) == (min(times_ns), max(times_ns) + 1)
    assert listed == {topic: len(read) for topic, read in independently(folder).items()}
    information = yaml.safe_load((folder / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    described = [each["topic_metadata"] for each in information["topics_with_message_count"]]
    (static,) = (each for each in described if each["name"] == "/tf_static")
    assert static["offered_qos_profiles"][0]["durability"] == "transient_local"
    assert static["type_description_hash"].startswith("RIHS01_e369d0f05a23ae52508854b66f6aa043")


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.text(st.characters(codec="utf-8", min_codepoint=1)), st.lists(st.floats(allow_nan=False), max_size=4)
)
def test_text_and_numbers_of_any_length_stay_aligned(text, numbers):
    kind, fields = "sensor_msgs/msg/JointState", {"name": [text], "position": numbers, "effort": [1.5]}
    read = JAZZY.deserialize_cdr(ros_types.serialize(kind, fields), kind)
    assert (read.name, read.position.tolist(), read.effort.tolist()) == ([text], numbers, [1.5])


def test_images_resized_for_the_teacher_are_kept_as_sent_and_only_once(tmp_path):
    (events,) = run(tmp_path, review="always", **{"teacher.image_px": 128, "teacher.max_calls": 3})
    assert_reads_back(events)
    assert [each.width for each in independently(events[-1].dir)["/sent/wrist/image_raw"]] == [128] * 3


def test_the_summary_keeps_the_claim_apart_from_the_verdict(runs, tmp_path):
    events = runs[1][0]
    result = replace(events[-1], claimed=True, success=False)
    summary = json.loads((record(tmp_path, [events[0], result]) / "summary.json").read_text())
    assert summary["result"] == json.loads(json.dumps(result.as_json()))
    assert (summary["version"], summary["world"], summary["settings"]["task"]) == (3, "lockstep", "lift")
    assert {"arm-harness", "python", "mujoco"} <= summary["versions"].keys()


def test_review_always_counts_what_the_gates_would_have_skipped_and_missed(store, tmp_path):
    (events,) = run(tmp_path, review="always", frozen=True, seed=1, **EAGER)
    skips = Recording.open(Path(events[-1].dir)).summary.skips
    assert 0 < skips.would_skip < skips.reviewed == events[-1].teacher_calls

    script, answer = [events[0]], first(events, Answer)
    for skip, outcome in [(True, "error"), (True, "ok"), (True, "error"), (True, "ok"), (False, "error")]:
        verdict = replace(first(events[::-1], Answer).reply, decision="approve", last_outcome=outcome)
        decision = replace(first(events, Decision), would_skip=skip)
        script += [decision, first(events, Request), replace(answer, reply=verdict)]
    skips = Recording.open(record(tmp_path, [*script, events[-1]])).summary.skips
    assert (skips.reviewed, skips.would_skip, skips.faults, skips.would_miss) == (5, 4, 3, 2)


def test_runs_of_one_seed_never_share_a_folder(tmp_path):
    earlier = record(tmp_path, [Started("lift", 4)])
    before = contents(earlier)
    with ThreadPoolExecutor(4) as pool:
        folders = list(pool.map(lambda _: record(tmp_path, [Started("lift", 4)]).name, range(4)))
    assert sorted(folders) == [f"lift-0004-run{number}" for number in range(2, 6)]
    assert contents(earlier) == before


def test_turning_evidence_off_writes_nothing(tmp_path):
    (events,) = run(tmp_path, **{"evidence.enabled": False, "teacher.max_calls": 1})
    assert events[-1].dir == ""
    assert not (tmp_path / "episodes").exists()


def test_an_out_that_is_a_file_is_named(tmp_path):
    (tmp_path / "episodes").write_text("mine")
    with pytest.raises(BadInput, match="episodes: it is a file"):
        run(tmp_path)


def test_a_full_disk_stops_the_episode_before_an_unrecorded_move(tmp_path, monkeypatch):
    save, saves = bag.Bag._save, Counter()

    def fill_up(self, end):
        saves.update("n")
        if saves["n"] > 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        save(self, end)

    monkeypatch.setattr(bag.Bag, "_save", fill_up)
    (events,) = run(tmp_path)
    assert (events[-1].end_reason, events[-1].steps) == ("stopped", 0)
    assert "No space left" in events[-1].error


KILLED = """
import os, signal, sys
from pathlib import Path
from arm_harness.harness.events import Command
from arm_harness.run import run_episodes
from recorded import settings_in

commands = []

def kill(event):
    commands.extend([event] * isinstance(event, Command))
    if len(commands) == 4:
        os.kill(os.getpid(), signal.SIGKILL)

list(run_episodes(settings_in(Path(sys.argv[1])), [kill]))
"""


def test_a_kill_leaves_evidence_that_reads_replays_and_reports(tmp_path, cli):
    killed = subprocess.run(
        [sys.executable, "-c", KILLED, tmp_path], cwd=Path(__file__).parent, timeout=120, check=False
    )
    assert killed.returncode == -signal.SIGKILL
    folder = tmp_path / "episodes" / "lift-0000"
    recording = Recording.open(folder)
    assert recording.summary.result is None
    assert sum(isinstance(event, Command) for event in recording.events()) == 4
    assert len(independently(folder)["/arbiter/command"]) == 4
    assert cli("replay", folder)[1].startswith("identical: 3 chunks")
    assert cli("report", folder)[::2] == (0, "")


def test_a_crash_in_the_middle_of_a_write_loses_only_that_write(episode):
    edit_summary(episode, lambda summary: summary.update(result=None))
    path, whole = episode / "episode.mcap", (episode / "episode.mcap").read_bytes()
    counts = []
    for size in [0, 5, *range(1001, 100_000, 14_033)]:
        path.write_bytes(whole[:size])
        counts.append(len(list(Recording.open(episode).events())))
    assert counts == sorted(counts)
    assert counts[-1] > 5


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:50_000],
        lambda data: data[:30_000] + bytes(3000) + data[33_000:],
        lambda data: b"text" * 9,
    ],
)
def test_a_finished_recording_that_is_damaged_is_refused_by_name(episode, damage):
    path = episode / "episode.mcap"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(BadInput, match=r"episode\.mcap is damaged"):
        list(Recording.open(episode).events())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 99}, "newer than"),
        ({"seed": "x"}, "damaged: seed"),
        ({"format": "other"}, "not of the format"),
    ],
)
def test_a_newer_or_damaged_summary_is_refused_by_name(episode, change, cause):
    edit_summary(episode, lambda summary: summary.update(change))
    with pytest.raises(BadInput, match=rf"summary\.json.*{cause}"):
        Recording.open(episode)


@pytest.mark.parametrize(
    "cameras", [(), ("observation/image", "observation_image", "0", "é"), tuple(f"c{n}" for n in range(60))]
)
def test_a_foreign_episode_reads_back_whatever_its_cameras_and_its_task_are_called(cameras, tmp_path):
    events = foreign_events(cameras)
    folder = record_foreign(tmp_path, events)
    assert folder.parent == tmp_path
    for old, new in zip(events, Recording.open(folder).events(), strict=True):
        assert repr(messages.to_fields(old)) == repr(messages.to_fields(new))
    assert Recording.open(folder).summary.result.success is None
    assert all(re.fullmatch(r"(/[A-Za-z]\w*)+", topic, re.ASCII) for topic in independently(folder))
