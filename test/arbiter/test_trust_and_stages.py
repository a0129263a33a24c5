import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from arm_harness.arbiter.experience import MAX_STAGES, ChunkLesson, Experience, Lessons
from arm_harness.arbiter.stages import Example, Matcher, thinned
from arm_harness.arbiter.stored import dump_experience, parse_experience
from arm_harness.arbiter.tool_features import SIZE
from arm_harness.arbiter.trust import Record, wilson_interval
from arm_harness.settings.review import GateSettings, TrustSettings

TRUST, GATES = TrustSettings(), GateSettings()
quick = settings(max_examples=50, derandomize=True, deadline=None)


def record(outcomes):
    result = Record()
    for ok in outcomes:
        result = result.after(ok, TRUST)
    return result


def cloud(centre, rng, spread=0.1):
    return [Example(centre + rng.normal(size=SIZE) * spread, False, episode) for episode in range(30)]


@quick
@given(st.integers(1, 500), st.floats(0, 1))
def test_the_interval_is_wilsons(total, share):
    good = round(total * share)
    expected = binomtest(good, total).proportion_ci(method="wilson")
    assert wilson_interval(good, total, 1.959964) == pytest.approx(tuple(expected), abs=1e-6)


@quick
@given(st.lists(st.booleans(), max_size=200))
def test_a_failure_never_widens_the_gap_more_than_a_success(outcomes):
    assert record([*outcomes, False]).gap(TRUST) <= record([*outcomes, True]).gap(TRUST)


def test_a_few_successes_earn_little():
    assert [record([True] * n).gap(TRUST) for n in (0, 3, 5, 30)] == [1, 1, 1, 5]


def test_old_evidence_fades():
    assert (
        record([False] * 50 + [True] * 300).bound(TRUST)
        > 0.9
        > record([True] * 300 + [False] * 10).bound(TRUST)
    )


@pytest.mark.parametrize("spread", [0.05, 1.0])
def test_thresholds_follow_the_spread_of_the_examples(spread):
    rng = np.random.default_rng(0)
    matcher = Matcher({"a": cloud(np.zeros(SIZE), rng, spread)}, GATES)
    assert np.mean([matcher.match(each.features).stage == "a" for each in cloud(0, rng, spread)]) > 0.8
    assert not matcher.match(np.full(SIZE, 3 * spread)).stage


def test_between_two_stages_is_unfamiliar():
    rng = np.random.default_rng(0)
    first = cloud(np.zeros(SIZE), rng)
    second = [Example(each.features + 0.01, False, each.episode) for each in first]
    stages, between = {"a": first, "b": second}, first[0].features + 0.0049
    match = Matcher(stages, GATES).match(between)
    assert match.distance < 1
    assert not match.stage
    assert Matcher(stages, GateSettings(stage_margin=1)).match(between).stage == "a"


def test_reach_scales_the_unfamiliar_distance():
    stages = {"a": cloud(np.zeros(SIZE), np.random.default_rng(0))}
    near = stages["a"][0].features + 0.005
    usual = Matcher(stages, GATES).match(near)
    tight = Matcher(stages, GateSettings(reach=usual.distance / 2)).match(near)
    assert (usual.stage, tight.stage, tight.distance) == ("a", "", pytest.approx(2))


def test_one_episode_alone_makes_nothing_familiar():
    examples = [Example(np.zeros(SIZE), False, 0)] * 20
    assert not Matcher({"a": examples}, GATES).match(np.zeros(SIZE)).stage


def test_thinning_keeps_the_rare_example():
    rare = Example(np.full(SIZE, 5.0), True, 0)
    kept = thinned([rare, *cloud(np.zeros(SIZE), np.random.default_rng(0))], 8)
    assert len(kept) == 8
    assert rare in kept


def test_experience_is_bounded_and_survives_its_text_form():
    rng, experience = np.random.default_rng(0), Experience()
    for episode in range(60):
        names = ["usual"] * 8 + [f"'; DROP TABLE -- {episode}"]
        judged = [ChunkLesson(name, rng.normal(size=SIZE), ok=bool(i % 3)) for i, name in enumerate(names)]
        experience.learn(Lessons(judged, lengths=[("usual", 30)]), TRUST)
    assert (len(experience.stages), len(experience.failures)) == (MAX_STAGES, TRUST.failures)
    assert len(experience.stages["usual"].examples) == TRUST.examples
    text = dump_experience(experience)
    assert dump_experience(parse_experience(text)) == text
