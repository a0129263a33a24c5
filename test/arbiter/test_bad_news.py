"""Bad news never makes the arbiter bolder, and trust belongs to what earned it."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from arbiter.made_up_world import CHUNKS, calls, is_good, play, proposals
from arm_harness import Arbiter
from arm_harness.cli.main import main

SEEDED = settings(max_examples=4, derandomize=True, deadline=None, phases=[Phase.generate])
GOOD = np.tile((0.5, 0.0, 0.0), (10, 1))


def light(brightness):
    return {"top": np.full((8, 8, 3), brightness, np.uint8)}


def refuse_all(state, chunk):
    return False


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    store = tmp_path_factory.mktemp("learned")
    arbiter = Arbiter(store, "s", settings={"review": "always"})
    for seed in range(14):
        play(arbiter, seed, images=light(118 + seed % 5))
    return store


@pytest.fixture(
    scope="module",
    params=[(review, frozen) for review in ("learned", "plain") for frozen in (False, True)],
    ids=lambda each: f"{each[0]}-{'frozen' if each[1] else 'learning'}",
)
def reopen(request, learned, tmp_path_factory):
    """Opens a fresh copy of the experience. A `settled` arbiter has checked it, and saves calls."""
    review, frozen = request.param
    longer_gaps = {"trust": {"tolerance": 0.8}} if review == "plain" else {}

    def reopen(settled=True):
        store = shutil.copytree(learned, tmp_path_factory.mktemp("copy") / "store")
        arbiter = Arbiter(store, "s", settings={"review": review, "frozen": frozen} | longer_gaps)
        if settled:
            play(arbiter, 50, images=light(120))
            assert calls(play(arbiter, 51, images=light(120))[1]) < 0.75 * CHUNKS
        return arbiter

    return reopen


def released(arbiter, seed, chunk_for):
    """Which of these chunks would run unreviewed, each after an approved one. It teaches nothing."""
    episode, found = arbiter.begin(seed), []
    for state, chunk in proposals(seed):
        before = episode.decide(state, GOOD)
        episode.judge(before, True)
        episode.ran(before)
        found.append(not episode.decide(state, chunk_for(chunk)).reasons)
    return found


def tell(arbiter, seed, chunk, approved):
    """One episode, in which the teacher judges this chunk among good ones."""
    episode, state = arbiter.begin(seed), np.array([0.3, 0.0, 0.0])
    for each, verdict in ((GOOD, True), (chunk, approved), (GOOD, True), (GOOD, True)):
        decision = episode.decide(state, each)
        episode.judge(decision, verdict)
        if verdict:
            episode.ran(decision)
    episode.end(True)


@pytest.fixture(scope="module")
def faultless(tmp_path_factory):
    """Nothing was ever refused here, so only being unfamiliar can bring a wild chunk to review."""
    store = tmp_path_factory.mktemp("faultless")
    arbiter = Arbiter(store, "s", settings={"review": "always"})
    for seed in range(12):
        play(arbiter, seed, lambda state, chunk: True)
    return store


@pytest.mark.parametrize("review", ["learned", "plain"])
@pytest.mark.parametrize("approved", [False, True])
@settings(SEEDED, max_examples=2)
@given(power=st.integers(4, 9), seed=st.integers(100, 10_000))
def test_one_glitch_hides_no_smaller_one(faultless, tmp_path_factory, review, approved, power, seed):
    store = shutil.copytree(faultless, tmp_path_factory.mktemp("copy") / "store")
    arbiter = Arbiter(store, "s", settings={"review": review})
    play(arbiter, 50, lambda state, chunk: True)
    assert any(released(arbiter, seed, lambda chunk: chunk))
    tell(arbiter, 60, 10.0**power * np.random.default_rng(seed).normal(size=GOOD.shape), approved)
    assert not any(released(arbiter, seed, lambda chunk: 100 * chunk))


@SEEDED
@given(seed=st.integers(100, 10_000), script=st.lists(st.sampled_from("nnnnrrae"), min_size=20, max_size=40))
def test_reviews_go_on_until_one_approves_and_a_refused_chunk_is_never_released(reopen, seed, script):
    """The policy proposes a new chunk (n), one that is refused (r) or an earlier one again (a). e ends."""
    arbiter, rng, fresh = reopen(), np.random.default_rng(seed), proposals(seed, len(script))
    episode, refused, is_open = arbiter.begin(seed), [], False
    for number, move in enumerate(script):
        if move == "e":
            episode.end(bool(rng.integers(2)))
            episode = arbiter.begin(seed + number + 1)
            continue
        again = move == "a" and bool(refused)
        state, chunk = refused[rng.integers(len(refused))] if again else next(fresh)
        decision = episode.decide(state, chunk, forced=["mine"] if move == "r" else [])
        assert decision.reasons or not (again or is_open)
        if decision.reasons:
            is_open = again or move == "r"
            episode.judge(decision, not is_open)
        if is_open:
            refused.append((state, chunk))
        else:
            episode.ran(decision)


@settings(SEEDED, max_examples=2)
@given(seed=st.integers(100, 10_000))
def test_a_policy_that_breaks_raises_the_alarm_and_stays_under_review(reopen, seed):
    arbiter = reopen()
    played = [play(arbiter, seed + number, refuse_all) for number in range(5)]
    first = next(number for number, (_, decisions, _) in enumerate(played) if calls(decisions))
    assert not any(missed for *_, missed in played[first + 1 :])
    unforeseen = [each for _, decisions, _ in played[first + 1 :] for each in decisions if each.gap > 1]
    assert any(episode.change for episode, *_ in played) or len(unforeseen) < CHUNKS


@settings(SEEDED, max_examples=3)
@given(seed=st.integers(100, 10_000))
def test_a_new_run_checks_old_trust_before_it_uses_it(reopen, seed):
    arbiter = reopen(settled=False)
    assert not any(play(arbiter, seed + number, refuse_all)[2] for number in range(3))


def test_a_policy_that_may_have_been_exchanged_is_checked_again(reopen):
    arbiter = reopen()
    arbiter.recheck()
    assert play(arbiter, 100, lambda state, chunk: is_good(state, chunk) and state[1] < -0.5)[2] == 0


def test_an_alarm_suspends_experience_and_loses_none(reopen):
    def spent(brightness):
        arbiter = reopen()
        first = play(arbiter, 100, images=light(brightness))
        later = [play(arbiter, seed, images=light(120)) for seed in range(101, 106)]
        assert not any(episode.change for episode, *_ in later)
        return first, sum(calls(decisions) for _, decisions, _ in later), arbiter

    (_, usual, _), ((episode, decisions, _), after_dark, arbiter) = spent(120), spent(0)
    assert after_dark <= usual + 5
    if episode.change:
        assert calls(decisions) == CHUNKS
        assert play(arbiter, 110, images=light(70))[0].change


def test_a_refused_chunk_is_remembered_by_the_next_run(learned, tmp_path):
    store = shutil.copytree(learned, tmp_path / "store")
    odd = GOOD + np.random.default_rng(0).normal(scale=0.05, size=GOOD.shape)
    tell(Arbiter(store, "s"), 60, odd, approved=False)
    arbiter = Arbiter(store, "s")
    play(arbiter, 61)
    assert not any(released(arbiter, 62, lambda chunk: odd))
    state = np.array([0.9, 0.0, 0.0])
    remembered = [
        "refused_before" in arbiter.begin().decide(state, each).reasons for each in (odd, odd + 0.001)
    ]
    assert remembered == [True, False]


def test_a_frozen_run_writes_nothing_whatever_it_hears(learned):
    before = {path: path.read_bytes() for path in learned.iterdir()}
    arbiter = Arbiter(learned, "s", settings={"frozen": True})
    assert any(play(arbiter, seed, refuse_all)[0].change for seed in range(100, 103))
    assert {path: path.read_bytes() for path in learned.iterdir()} == before


def test_every_episode_is_counted_and_one_with_no_review_earns_nothing(tmp_path, capsys):
    blind = Arbiter(tmp_path, "s", settings={"review": "never"})
    for seed, success in ((0, True), (1, False), (1, False), (2, None)):
        episode = blind.begin(seed)
        episode.ran(episode.decide(*next(proposals(seed))))
        episode.end(success)
    assert calls(play(Arbiter(tmp_path, "s"), 0)[1]) == CHUNKS
    main(["experience", "--store", str(tmp_path), "--json"])
    shown = json.loads(capsys.readouterr().out)
    assert (shown["episodes"], shown["scored_episodes"], shown["solved_episodes"]) == (5, 4, 2)
    assert shown["cases"]["approved"]
