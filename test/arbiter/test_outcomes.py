"""What a missed fault costs, the account against the margin, and where outcomes may relax the arbiter."""

import json
import shutil
import sqlite3
from base64 import b64decode, b64encode
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arbiter.made_up_world import CHUNKS
from arm_harness import ActionSpace, Arbiter, BadInput
from arm_harness.arbiter.generic_features import GenericFeaturizer
from arm_harness.arbiter.outcomes import MAX_ENDINGS, EpisodeEnding, FaultCosts, debt
from arm_harness.arbiter.proposal import ProposedArrays
from arm_harness.arbiter.store import FILE_NAME

SIMULATED = {"simulated": True}


def play(arbiter, seed, score=lambda missed: True):
    """The teacher refuses most swerves and a few other chunks. `score` gets the missed faults' steps."""
    rng, episode, calls, faults = np.random.default_rng(seed), arbiter.begin(seed), 0, {}
    for step in range(CHUNKS):
        swerve = step % 3 == 1
        decision = episode.decide(
            [step, rng.normal()], np.tile((1.0, swerve), (5, 1)) + rng.normal(scale=0.02)
        )
        is_fault = rng.random() < (0.5 if swerve else 0.1)
        if decision.reasons:
            calls += 1
            episode.judge(decision, not is_fault)
        elif is_fault:
            faults[decision.id] = step
        if not (decision.reasons and is_fault):
            episode.ran(decision)
    success = score(list(faults.values()))
    for suspect in episode.suspects() if success is False else ():
        episode.judge(suspect, suspect.id not in faults, last_outcome="unknown")
        if suspect.id in faults:
            break
    episode.end(success)
    return calls, success


def spent(arbiter, seeds=range(500, 510), score=lambda missed: None):
    return [play(arbiter, seed, score)[0] for seed in seeds]


@pytest.fixture(scope="module")
def _harmless(tmp_path_factory):
    store = tmp_path_factory.mktemp("harmless")
    spent(Arbiter(store, "s", settings=SIMULATED), range(60), lambda missed: True)
    return store


@pytest.fixture
def harmless(_harmless, tmp_path):
    return shutil.copytree(_harmless, tmp_path / "store")


def test_harmless_faults_are_released_only_in_a_simulated_world(harmless):
    bold, careful = (
        spent(Arbiter(harmless, "s", settings={"frozen": True, "simulated": each}))[2:]
        for each in (True, False)
    )
    assert np.mean(bold) < 2 < 4 <= min(careful)


def test_successes_in_a_physical_world_teach_no_more_than_unscored_episodes():
    scored, unscored = (spent(Arbiter(None, "s"), range(16), lambda _, s=each: s) for each in (True, None))
    assert scored == unscored == spent(Arbiter(None, "s", settings=SIMULATED), range(16))


@pytest.mark.parametrize("frozen", [False, True])
def test_faults_that_begin_to_lose_episodes_bring_reviews_back(harmless, frozen):
    arbiter = Arbiter(harmless, "s", settings=SIMULATED | {"frozen": frozen})
    played = [play(arbiter, seed, lambda missed: not {1, 4, 7, 10} & {*missed}) for seed in range(100, 116)]
    assert not all(success for _, success in played[:4])
    assert all(success and calls >= 4 for calls, success in played[-6:])


def test_a_smaller_margin_costs_calls_and_none_reviews_everything(harmless):
    none, small, large = (
        sum(spent(Arbiter(harmless, "s", settings={"frozen": True, "max_loss": each}))) for each in (0, 2, 20)
    )
    assert 10 * CHUNKS == none > small > large


def test_a_failure_with_nothing_released_is_not_blamed_and_an_irreversible_success_is(harmless):
    play(Arbiter(harmless, "s", settings={"review": "always"}), 100, lambda missed: False)
    arbiter = Arbiter(harmless, "s", settings=SIMULATED)
    episode = arbiter.begin(101)
    episode.ran(episode.decide([1, 0], np.ones((5, 2))))
    with pytest.raises(BadInput, match="irreversible"):
        episode.end(True, irreversible="yes")
    episode.end(True, irreversible=True)
    reviewed, broken = arbiter.begin().experience.endings[-2:]
    assert (reviewed.solved, reviewed.blame, broken.vouches) == (False, 0, False)
    assert broken.blame > 0


def ending(rng, *, solved, blame=0.0):
    signals, faults, shares = rng.normal(size=(4, 3)), rng.random(4), blame * rng.dirichlet(np.ones(4))
    return EpisodeEnding(solved, False, bool(solved), blame, signals, faults, shares)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(seed=st.integers(0, 10_000), blame=st.floats(0, 1), simulated=st.booleans())
def test_a_failure_never_leaves_it_bolder_than_a_success_or_no_score_would(seed, blame, simulated):
    rng = np.random.default_rng(seed)
    past = [
        ending(rng, solved=bool(each), blame=0.0 if each else rng.random()) for each in rng.random(9) < 0.8
    ]
    failed, *others = (
        [*past, ending(np.random.default_rng(seed), solved=solved, blame=blame * (solved is False))]
        for solved in (False, None, True)
    )
    for other in others:
        assert debt(failed, 0.02, simulated=simulated) >= debt(other, 0.02, simulated=simulated)
        worse, better = (FaultCosts(each, np.ones(3), simulated=simulated) for each in (failed, other))
        assert all(worse.at(at) >= better.at(at) for at in rng.normal(size=(5, 3)))


def test_a_fault_costs_most_where_it_was_blamed():
    rng = np.random.default_rng(0)
    lost = replace(ending(rng, solved=False, blame=1.0), signals=np.full((4, 3), 2.0))
    costs = FaultCosts([*(ending(rng, solved=True) for _ in range(20)), lost], np.ones(3), simulated=True)
    assert costs.at(np.full(3, 2.0)) > 2 * costs.at(np.full(3, -2.0))


def test_outcomes_are_bounded_and_a_repeated_success_vouches_once():
    arbiter = Arbiter(None, "s", settings=SIMULATED)
    for count, seeds in ((1, [0, 0, 0]), (MAX_ENDINGS, range(MAX_ENDINGS + 5))):
        for seed in seeds:
            episode = arbiter.begin(seed)
            episode.ran(episode.decide([0.0], np.ones((2, 1))))
            episode.end(True)
        assert len(arbiter.begin().experience.endings) == count


def test_cases_of_format_3_still_save_calls_frozen_or_learning(harmless):
    def shorter(packed):
        return b64encode(b64decode(packed)[: -4 * GenericFeaturizer.newer_signals]).decode()

    with closing(sqlite3.connect(harmless / FILE_NAME)) as database, database:
        body = json.loads(database.execute("SELECT body FROM experience").fetchone()[0])
        body["cases"] = [[shorter(packed), *rest, ["contact"]] for packed, *rest in body["cases"]]
        del body["endings"]
        body |= {"risk_audits": body["audits"], "mean_signals": [], "suspicious_since": None}
        database.execute("UPDATE experience SET body = ?", [json.dumps(body)])
    for frozen in (True, False):
        assert np.mean(spent(Arbiter(harmless, "s", settings={"frozen": frozen}))[2:]) < 0.85 * CHUNKS


def test_overdue_reviews_nothing_until_the_usual_success_is_past(harmless):
    episode, found = Arbiter(harmless, "s", settings={"review": "overdue"}).begin(), []
    for step in range(20):
        found.append(episode.decide([step, 0], np.ones((5, 2))))
        episode.ran(found[-1])
    first = next(each.id for each in found if each.reasons)
    assert CHUNKS - 2 <= first <= CHUNKS + 2
    assert {each.reasons for each in found[first:]} == {("overdue",)}


def test_a_late_episode_gets_a_look_now_and_then_however_harmless_its_faults(harmless):
    arbiter = Arbiter(harmless, "s", settings=SIMULATED | {"gates": {"audit_rate": 0}})
    spent(arbiter, [99])
    episode, stalls = arbiter.begin(100), []
    for number in range(30):
        decision = episode.decide([number % 2, 0], np.tile((1.0, 0.0), (5, 1)))
        stalls += [number] * ("stall" in decision.reasons)
        if decision.reasons:
            episode.judge(decision, True)
        episode.ran(decision)
    assert 0.75 * CHUNKS <= stalls[0] <= 1.5 * CHUNKS
    assert 2 <= min(np.diff(stalls)) <= max(np.diff(stalls)) <= 4


def test_a_reversal_and_a_disagreement_with_unrun_rows_are_signals():
    featurizer, rows = GenericFeaturizer(ActionSpace()), np.ones((4, 1))
    before = ProposedArrays(np.zeros(1), rows, {}, np.zeros((0, 3)), unrun=rows)
    same, back = (
        featurizer(ProposedArrays(np.zeros(1), each, {}, before.keypoints), before) for each in (rows, -rows)
    )
    assert (same.signals[-2:].tolist(), back.signals[-2:].tolist()) == ([0, 0], [2, 4])
