"""A new instruction or checkpoint borrows its relatives' experience, and relies on none of it unchecked."""

import json
import shutil

import numpy as np
import pytest

from arbiter.made_up_world import CHUNKS, calls, play
from arm_harness import Arbiter
from arm_harness.arbiter.arbiter import SetupKey
from arm_harness.arbiter.store import Store

FIRST = {"task": "open", "world": "kitchen", "student": "onnx:a", "teacher": "t", "features": "generic-1"}


def arbiter(store, settings=None, **changes):
    key = SetupKey(json.dumps(FIRST | changes | {"details": {}}), names_weights=True)
    return Arbiter(store, key, settings=settings)


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    store = tmp_path_factory.mktemp("taught")
    for seed in range(14):
        play(arbiter(store, {"review": "always"}), seed)
    return store


@pytest.fixture
def store(taught, tmp_path):
    return shutil.copytree(taught, tmp_path / "store")


@pytest.mark.parametrize("changes", [{"task": "close"}, {"student": "onnx:b"}])
def test_a_relative_is_checked_and_then_saves_calls_and_the_lender_is_untouched(store, changes):
    (key,) = Store(store).keys()
    cases = len(Store(store).load(key).cases)
    decisions = play(arbiter(store, **changes), 100)[1]
    assert all(each.reasons for each in decisions[:6]) and "a related setup" in decisions[0].explanation
    later = [play(arbiter(store, **changes), seed)[1] for seed in (101, 102, 103)]
    assert sum(map(calls, later)) < CHUNKS
    (own,) = set(Store(store).keys()) - {key}
    assert len(Store(store).load(own).cases) < 2 * CHUNKS < cases == len(Store(store).load(key).cases)


@pytest.mark.parametrize(
    ("changes", "settings"),
    [
        ({"task": "close", "student": "onnx:b"}, {}),
        ({"task": "close", "teacher": "another"}, {}),
        ({"world": "hardware"}, {}),
        ({"student": "python:b"}, {}),
        ({"task": "close"}, {"review": "plain"}),
        ({"task": "close"}, {"trust": {"carry_over": False}}),
    ],
)
def test_nothing_else_borrows(store, changes, settings):
    assert all("first_episode" in each.reasons for each in play(arbiter(store, settings, **changes), 100)[1])


@pytest.mark.parametrize("frozen", [False, True])
def test_what_does_not_fit_releases_nothing_and_is_dropped_for_good(store, frozen):
    new = arbiter(store, {"frozen": frozen}, task="close")
    episode, decisions, missed = play(new, 100, teacher=lambda state, _: state[0] < 0.1)
    assert episode.change and calls(decisions) == CHUNKS and not missed
    for again in [new] if frozen else [new, arbiter(store, task="close")]:
        assert all(case.episode >= 0 for case in again.begin(101).experience.cases)


def test_a_check_that_was_not_finished_is_still_owed_in_the_next_run(store):
    episode = arbiter(store, task="close").begin(100)
    episode.end(success=False)
    assert all(each.reasons for each in play(arbiter(store, task="close"), 101)[1][:6])


def test_a_checkpoint_with_other_columns_starts_afresh(store):
    episode = arbiter(store, student="onnx:wider").begin(100)
    assert "first_episode" in episode.decide(np.zeros(3), np.zeros((10, 5))).reasons


def test_a_grade_of_failed_is_blamed_on_released_chunks_and_is_no_score(store):
    episode = arbiter(store).begin(100)
    for step in range(3):
        episode.ran(episode.decide(np.array([step / CHUNKS, 0, 0]), np.tile([0.5, 0, 0], (10, 1))))
    episode.graded_failed()
    episode.end(None)
    experience = Store(store).load(*Store(store).keys())
    assert experience.endings[-1].blame > 0 and experience.scored == 14


def test_a_relative_that_had_nothing_to_check_lends_nothing_later(tmp_path):
    for task in ("open", "close"):
        arbiter(tmp_path, task=task).begin(0).end(success=False)
    for seed in range(3):
        play(arbiter(tmp_path, {"review": "always"}), seed)
    assert not arbiter(tmp_path, task="close").begin(100).experience.cases
