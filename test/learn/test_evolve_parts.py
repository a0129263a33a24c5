"""The grammar, the engineers, and what a candidate may change."""

import itertools
from contextlib import closing

import numpy as np
import pytest

from arm_harness.errors import BadInput
from arm_harness.evolve import grammar, parts
from arm_harness.evolve.candidate import Candidate
from arm_harness.evolve.engineer import BuiltinEngineer, Commission
from arm_harness.evolve.grammar import Rule, extended, render, split
from arm_harness.evolve.model_engineer import candidates_in
from arm_harness.evolve.packets import Moment, Packet
from arm_harness.evolve.policy import FailureSummary, compose, load_policy, policy_text, suspect
from arm_harness.evolve.scoring import gain
from arm_harness.evolve.training import train
from arm_harness.programs.patches.patch import Patch
from arm_harness.programs.patches.replies import ActionReply, read_reply
from arm_harness.run.setup import Setup
from arm_harness.settings.evolve import EvolveSettings
from arm_harness.settings.load import load_settings
from arm_harness.settings.task import load_task
from arm_harness.util.resources import shipped, shipped_names
from arm_harness.util.sandbox import Sandbox

SETTINGS = load_settings(None, {"task": "lift", "teacher.guidance": "Be brief.\nMind the cup."})
SETUP = Setup.load(SETTINGS)


def closing_beside(x_m=0.53):
    """The gripper is about to close 3 cm beside a thing."""
    chunk = {"path_m": [[0.5, 0.1, 0.05]] * 10, "yaws_rad": [0.0] * 10, "widths_m": [0.0] * 10, "done": False}
    widths = {"width_m": 0.08, "commanded_width_m": 0.08}
    return {
        "step": 0,
        "tool_m": [0.5, 0.1, 0.06],
        "keypoints": {"a": [x_m, 0.1, 0.02]},
        "chunk": chunk,
        **widths,
    }


def answer(source, now):
    with closing(Sandbox(1.0)) as sandbox:
        sandbox.run(source)
        return sandbox.call("on_before_action", now, notebook={})


def packet(seed, success, *moments, **fields):
    plain = dict.fromkeys(("chunks", "steps", "hook_steps", "calls", "tokens", "cost_usd"), 0)
    plain |= {"end_reason": "finished", "irreversible": False, "hook_error": "", "faults": []}
    seen = [Moment(step=0, name=name, beside_m=0.02, above_m=0, width_m=0) for name in moments]
    return Packet(seed=seed, success=success, moments=seen, **plain | fields)


@pytest.mark.parametrize("action", grammar.ACTIONS)
def test_each_action_gives_a_valid_rewrite_in_the_sandbox(action):
    source = render([Rule("closing", "beside_10mm", action, "recalled")])
    assert Patch.checked(source, SETUP.brief).hooks == {"on_before_action"}
    assert read_reply(ActionReply, answer(source, closing_beside())).rewrite.endswith(action)
    assert answer(source, closing_beside(0.505)) is None


def test_align_ends_over_the_thing_and_closes_last():
    reply = answer(render([Rule("closing", "always", "align", "seen")]), closing_beside())
    assert reply["path_m"][-1] == pytest.approx([0.53, 0.1, 0.05])
    assert set(reply["widths_m"][:-1]) == {0.08} and reply["widths_m"][-1] == 0


def test_a_rule_that_holds_the_student_back_gives_way():
    notebook = {}
    allowed = [parts.patient(notebook, "rule", {"step": step}) for step in (0, 0, 10, 20, 30, 40, 200)]
    assert allowed == [True, True, True, True, True, False, True]


def test_the_grammar_names_no_task_and_no_object():
    source = render([Rule("closing", "always", action, "seen") for action in grammar.ACTIONS])
    words = set("".join(each if each.isalnum() or each == "_" else " " for each in source).split())
    for name in shipped_names("tasks"):
        assert not words & {name, *(thing.name for thing in load_task(name).objects)}


def test_rules_survive_a_round_trip_and_edits_by_hand_are_kept():
    rules = [Rule(*words) for words in itertools.islice(itertools.product(*grammar.SLOTS), 0, None, 151)]
    source = render(rules)
    assert split(source) == ("", rules)
    edited = source.replace("0.13", "0.2")
    longer = extended(edited, Rule("closing", "always", "align", "seen"))
    assert longer.startswith(edited)
    assert Patch.checked(longer, SETUP.brief).hooks == {"on_before_action"}


def test_an_evolved_rule_cannot_enter_the_keep_out_zone_that_it_started_from():
    own, rule = (
        shipped("config", "patches", "keep_out.py").read_text(),
        Rule("closing", "always", "align", "seen"),
    )
    own = own.replace("0.55, 0.10,", "0.54, 0.05,")
    source = extended(extended(own, Rule("empty", "always", "wait", "seen")), rule)
    assert answer(source, closing_beside(0.53))["path_m"][-1][0] == pytest.approx(0.53)
    assert answer(source, closing_beside(0.555)) is None
    assert answer(render([rule]), closing_beside(0.555)) is not None


@pytest.mark.parametrize(
    "changes",
    [
        {"gates.audit_rate": 0.01},
        {"gates.max_unreviewed_steps": 121},
        {"gates.max_unreviewed_steps": 61},
        {"max_loss": 3},
        {"gates.off": ["contact"]},
        {"gates": {"off": ["contact"]}},
        {"gates.failure_radius": 0},
        {"trust.tolerance": 1},
        {"risk.max_share": 1},
        {"reuse.at_contact": True},
        {"robot": "ur5e"},
        {"hardware.enabled": False},
        {"teacher.max_calls": 1000},
        {"teacher.base_url": "http://localhost:1"},
        {"gates.audit_rate": "nan"},
    ],
    ids=str,
)
def test_no_candidate_can_loosen_a_safety_limit(changes):
    with pytest.raises(BadInput):
        Candidate(changes=changes).settings(SETTINGS)


@pytest.mark.parametrize("looser", [0.35, None])
def test_a_users_bound_on_risk_can_only_be_tightened(looser):
    bounded = load_settings(None, {"risk.threshold": 0.2})
    assert Candidate(changes={"risk.threshold": 0.05}).settings(bounded).risk.threshold == 0.05
    with pytest.raises(BadInput, match="looser"):
        Candidate(changes={"risk.threshold": looser}).settings(bounded)


def test_a_null_cannot_reset_a_tightened_limit_to_its_default():
    with pytest.raises(BadInput, match="looser"):
        Candidate(changes={"gates.audit_rate": None}).settings(load_settings(None, {"gates.audit_rate": 0.5}))


def commission(kind, count=100):
    packets = [packet(0, False, "closing")]
    return Commission(kind, SETUP, Candidate(), packets, [], count, np.random.default_rng(0))


def test_the_builtin_engineer_refines_prompt_context_and_thresholds_validly():
    candidates, _ = BuiltinEngineer(load_policy("")).propose(commission("settings"))
    assert all(each.settings(SETTINGS) != SETTINGS for each in candidates)
    assert {"teacher.guidance": "Be brief."} in [each.changes for each in candidates]
    assert {"teacher.image_px", "reuse.likeness"} <= {key for each in candidates for key in each.changes}


def test_the_suspect_is_the_first_rare_moment_of_a_failure():
    packets = [packet(0, False, "closing", "releasing", "empty"), packet(1, True, "closing")]
    assert {moment for moment, _ in suspect(packets)} == {"releasing"}


def test_the_policy_offers_only_rules_that_could_fire_in_a_failure():
    situation = FailureSummary.of([packet(0, False, "closing"), packet(1, True, "rising")])
    rules = [compose(load_policy("uniform"), situation, np.random.default_rng(i))[0] for i in range(40)]
    assert {each.moment for each in rules} == {"closing"}
    assert {each.condition for each in rules} == {"always", "beside_4mm", "beside_10mm"}


@pytest.mark.parametrize(
    "text", ["```json\n[1]\n```", "Use smaller images.", "[" * 100_000, '{"robot": "fr3"}'], ids=len
)
def test_nonsense_from_a_model_is_an_invalid_candidate(text):
    (candidate,) = candidates_in(text, commission("settings"))
    with pytest.raises(BadInput):
        candidate.settings(SETTINGS)


def test_the_gain_is_paired_counts_cost_and_is_zero_after_a_hook_failure():
    unpatched = [packet(0, False, tokens=300), packet(1, True, tokens=100)]
    assert (
        gain([packet(0, True, tokens=100), packet(1, True, tokens=100)], unpatched, EvolveSettings()) == 0.75
    )
    assert gain([packet(0, True), packet(1, True, hook_error="oops")], unpatched, EvolveSettings()) == 0


class Puzzle:
    """A problem in which one moment and one action earn the reward."""

    situation = FailureSummary.of([packet(0, False, *grammar.MOMENTS)])

    def batch(self, rng):
        return [0]

    def rewards(self, patches, seeds):
        rules = [split(each)[1][0] for each in patches]
        return [(rule.moment == "lowering") + (rule.action == "slow") for rule in rules]


def test_grpo_raises_the_engineers_reward_and_random_search_does_not(tmp_path):
    trained, random = (train([Puzzle()], 25, 0, learn=learn) for learn in (True, False))
    assert trained.rollouts == random.rollouts
    assert np.mean(trained.rewards[-5:]) > 1 > 0.6 > np.mean(random.rewards[-5:])
    (tmp_path / "weights.json").write_text(policy_text(trained.policy))
    assert load_policy(str(tmp_path / "weights.json")).weights == pytest.approx(
        trained.policy.weights, abs=1e-3
    )


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1, "words": [], "weights": []}'])
def test_other_files_are_not_taken_for_weights(tmp_path, text):
    (tmp_path / "weights.json").write_text(text)
    with pytest.raises(BadInput, match=r"weights\.json"):
        load_policy(str(tmp_path / "weights.json"))
