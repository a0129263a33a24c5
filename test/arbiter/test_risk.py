"""The fitted chance of a refusal, and noticing that the world has changed."""

import shutil

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor

from arbiter.made_up_world import CHUNKS, calls, is_good, play
from arm_harness import Arbiter
from arm_harness.arbiter import risk_model
from arm_harness.arbiter.experience import MAX_CASES, Experience, Lessons
from arm_harness.arbiter.risk_model import Case, RiskModel
from arm_harness.arbiter.stage_names import known_name
from arm_harness.settings.review import TrustSettings


def scene(brightness):
    return {"top": np.full((8, 8, 3), brightness, np.uint8)}


@pytest.fixture(scope="module")
def _learned(tmp_path_factory):
    store = tmp_path_factory.mktemp("learned")
    arbiter = Arbiter(store, "s")
    for seed in range(20):
        play(arbiter, seed, images=scene(118 + seed % 5))
    return store


@pytest.fixture
def store(_learned, tmp_path):
    return shutil.copytree(_learned, tmp_path / "store")


def test_the_quick_prediction_is_the_forests_own():
    rng = np.random.default_rng(0)
    signals, refused = rng.normal(size=(80, 5)).astype(np.float32), rng.random(80) < 0.3
    model = RiskModel([Case(row, bool(label), 0, 0) for row, label in zip(signals, refused, strict=True)])
    forest = ExtraTreesRegressor(**risk_model.FOREST).fit(signals, refused)
    asked = rng.normal(size=(10, 5))
    assert [model.risk(row) for row in asked] == pytest.approx(forest.predict(asked).clip(0.005))


def test_a_likely_fault_is_explained_by_its_risk_and_the_nearest_cases(store):
    _, decisions, _ = play(Arbiter(store, "s"), 103)
    risky = next(each for each in decisions if "likely_fault" in each.reasons)
    assert f"about {risky.risk:.1%}" in risky.explanation
    assert "The nearest past cases: episode" in risky.explanation
    assert "refused" in risky.explanation.partition("past cases")[2]


def test_a_value_that_no_teacher_has_seen_is_reviewed_and_named(store):
    decision = Arbiter(store, "s").begin().decide([0.5, 0.0, 40.0], np.tile((0.5, 0, 0), (10, 1)))
    assert "unfamiliar" in decision.reasons
    assert "differs from them most in" in decision.explanation


def test_with_no_confirmed_outcome_approvals_alone_fit_nothing():
    arbiter = Arbiter(None, "s")
    for seed in range(12):
        episode = arbiter.begin(seed)
        for step in range(CHUNKS):
            decision = episode.decide([step], np.ones((10, 1)))
            assert decision.reasons
            episode.judge(decision, True, last_outcome="unknown")
            episode.ran(decision)
        episode.end(True)


def test_the_share_of_faults_among_what_is_released_stays_within_its_bound():
    rng = np.random.default_rng(0)

    def fickle(state, chunk):
        return is_good(state, chunk) and rng.random() > (0.3 if state[0] > 0.7 else 0.0)

    arbiter = Arbiter(None, "s", settings={"risk": {"max_share": 0.05}})
    played = [play(arbiter, seed, fickle) for seed in range(45)]
    released = sum(CHUNKS - calls(decisions) for _, decisions, _ in played)
    assert released > 100
    assert sum(missed for *_, missed in played) <= 0.05 * released


@pytest.mark.parametrize("first_seed", [100, 200, 300])
def test_faults_that_no_signal_shows_bring_reviews_back_soon_after_a_review_meets_one(store, first_seed):
    def stricter(state, chunk):
        return is_good(state, chunk) and state[0] < 0.4

    arbiter, failures = Arbiter(store, "s", settings={"gates": {"audit_rate": 0.05}}), []
    play(arbiter, 99)  # A new run's check would meet the faults before any audit did.
    for seed in range(first_seed, first_seed + 15):
        episode, decisions, _ = play(arbiter, seed, stricter)
        failures.append(any(each.reasons and each.id >= 0.4 * CHUNKS for each in decisions))
        if episode.change:
            break
    assert "refuses far more" in episode.change
    assert len(failures) - failures.index(True) <= 3
    assert calls(play(arbiter, 999, stricter)[1]) == CHUNKS


def test_an_unchanged_world_raises_no_alarm(store):
    arbiter = Arbiter(store, "s")
    assert not any(play(arbiter, seed)[0].change for seed in range(100, 125))


def test_other_light_brings_reviews_back_at_once_and_the_usual_light_does_not(store):
    arbiter = Arbiter(store, "s")
    usual, dim = play(arbiter, 100, images=scene(124)), play(arbiter, 101, images=scene(70))
    assert (usual[0].change, calls(dim[1])) == ("", CHUNKS)
    assert "light or colours differ" in dim[1][0].explanation
    assert arbiter.begin().experience.change[1] == dim[0].change


def test_the_cases_are_bounded_and_keep_their_share_of_refusals():
    experience, rng = Experience(), np.random.default_rng(0)
    for _ in range(40):
        cases = [Case(np.zeros(2), bool(rng.random() < 0.2), 0, 0) for _ in range(50)]
        experience.learn(Lessons(cases=cases), TrustSettings())
    assert len(experience.cases) == MAX_CASES
    assert np.mean([case.refused for case in experience.cases]) == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("Approaching the red cube", "approach"),
        ("approach_phase", "approach"),
        ("gripping", "grip"),
        ("Placement", "place"),
        ("moving towards the bin", "move to bin"),
        ("move to cube", None),
        ("pre-grip", None),
        ("", None),
    ],
)
def test_a_reworded_stage_name_is_the_known_one(name, known):
    assert known_name(name, ["approach", "grip", "place", "move to bin"]) == known


def test_names_as_varied_as_a_models_save_as_many_calls_as_none():
    rng, spent = np.random.default_rng(0), []
    names = ["reach", "Reaching out", "go to it", "approach", "move closer", "advance", "head over"]
    for name in (lambda state: None, lambda state: f"{rng.choice(names)} {rng.integers(3)}"):
        arbiter = Arbiter(None, "s")
        spent.append(sum([calls(play(arbiter, seed, name=name)[1]) for seed in range(20)][10:]))
    assert spent[1] <= 1.25 * spent[0] < 0.5 * 10 * CHUNKS
