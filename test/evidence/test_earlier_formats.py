"""Files that earlier versions wrote. Never regenerate one: add a folder when a format changes."""

import json
import shutil
import sqlite3
from base64 import b64decode
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from rosbags.highlevel import AnyReader

from arm_harness.arbiter.store import Store
from arm_harness.arbiter.stored import dump_experience
from arm_harness.evidence.reader import Recording
from arm_harness.harness.experience.exports import WholeStore
from arm_harness.observation import Observation
from arm_harness.replay.commands import recorded_setup

FIXTURES = Path(__file__).parents[1] / "released"


def each(pattern):
    return pytest.mark.parametrize(
        "path", sorted(FIXTURES.glob(pattern)), ids=lambda path: f"{path.parent.name}/{path.name}"
    )


def migrated(experience):
    """Format 3 also held working values of its own schedule, which nothing shows or reads."""
    gone = ("risk_audits", "mean_signals", "suspicious_since")
    kept = {key: value for key, value in experience.items() if key not in gone}
    return kept | {"cases": [case[:4] for case in kept["cases"]]} if "cases" in kept else kept


def contains(new, old):
    if isinstance(old, dict):
        return all(key in new and contains(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(contains, new, old))
    if isinstance(old, str) and new != old:
        # A situation has gained three zeros, for the rotations.
        return b64decode(new) == b64decode(old) + bytes(12)
    return new == old


@each("*/store")
def test_an_earlier_store_opens_whole_and_survives_its_upgrade(path, tmp_path, cli):
    store = Store(shutil.copytree(path, tmp_path / "store"))
    with closing(sqlite3.connect(store.path)) as database:
        rows = dict(database.execute("SELECT key, body FROM experience"))
    assert rows and all(json.loads(body)["stages"] for body in rows.values())
    assert cli("experience", "--store", store.path.parent)[0] == 0
    assert store.path.read_bytes() == (path / store.path.name).read_bytes()
    for key, body in rows.items():
        store.change(key, lambda experience: None)
        assert contains(json.loads(dump_experience(store.load(key))), migrated(json.loads(body)))


@each("*/export.json")
def test_an_earlier_export_imports_whole(path, tmp_path, cli):
    assert cli("experience", "import", path, "--store", tmp_path)[0] == 0
    rows = {key: json.loads(body) for key, body in WholeStore(tmp_path).rows().items()}
    assert contains(
        rows,
        {entry["key"]: entry["experience"] for entry in json.loads(path.read_text())["setups"]},
    )


@each("*/episode*")
def test_an_earlier_recording_opens_whole_and_reports(path, tmp_path, cli):
    recording = Recording.open(path)
    events = list(recording.events())
    with AnyReader([path / "episode.mcap"]) as reader:
        ours = [each for each in reader.connections if each.topic.startswith("/arbiter/")]
        written = {each.topic.rpartition("/")[2]: each.msgcount for each in ours}
    written.pop("additions", None)
    assert Counter(type(event).__name__.lower() for event in events) == written
    pictures = [image.rgb for event in events if isinstance(event, Observation) for image in event.images]
    assert pictures and all(each.any() for each in pictures)
    assert events[-1].trajectory_sha256 == recording.summary.result.trajectory_sha256

    if recording.summary.world == "lockstep":
        with recorded_setup(recording) as setup:
            assert setup.robot.tool_frame in setup.robot.description.links
    assert cli("report", path, "--out", tmp_path / "report.html")[::2] == (0, "")
