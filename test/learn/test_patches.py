"""Patches on the real loop, simulator and sandbox."""

from dataclasses import replace

import numpy as np
import pytest

from arm_harness.control.generator import MotionGenerator
from arm_harness.control.primitives import Grip, MoveTo
from arm_harness.errors import BadInput
from arm_harness.harness.events import Command, Decision, Intervention, Proposal, Recovery
from arm_harness.programs.patches.patch import Patch
from arm_harness.run.local import local_parts
from arm_harness.run.runner import Runner
from arm_harness.run.setup import Setup
from arm_harness.settings.load import changed, load_settings
from arm_harness.student.contract import Action, Keypoint
from arm_harness.teacher.builtin.hints import detour
from arm_harness.teacher.contract import Answer
from arm_harness.teacher.prompt import render
from arm_harness.teacher.request import Hint, Request
from arm_harness.util.resources import shipped

SETTINGS = load_settings(None, {"task": "lift", "transport": "local", "evidence.enabled": False})
SETUP = Setup.load(SETTINGS)


@pytest.fixture(scope="module")
def parts():
    with local_parts(SETUP) as parts:
        yield parts


@pytest.fixture
def play(parts, tmp_path):
    def play(source, review="never", steps=40, student=None):
        (tmp_path / "patch.py").write_text(source)
        changes = {"patch": str(tmp_path / "patch.py") if source else "", "store": str(tmp_path)}
        task = SETUP.task.model_copy(
            update={"budgets": SETUP.task.budgets.model_copy(update={"steps": steps})}
        )
        setup = Setup(changed(SETTINGS, changes | {"review": review, "frozen": True}), task, SETUP.robot)
        events = []
        result = Runner(setup, replace(parts, student=student or parts.student)).run(100, [events.append])
        return result, lambda kind: [each for each in events if isinstance(each, kind)]

    return play


def hook(name, *lines):
    return f"def {name}(now, notebook):\n" + "".join(f"    {line}\n" for line in lines)


def steps_of(result, source):
    return result.as_json()["steps_by_source"][source]


def test_a_patch_that_allows_everything_changes_no_bit(play):
    patched, _ = play(hook("on_before_action", "return {'allow': ''}") + hook("on_post_step", "pass"))
    assert patched.trajectory_sha256 == play("")[0].trajectory_sha256


def test_a_hook_sees_the_documented_keys_and_no_others(play):
    source = hook("on_post_step", "return {'hint': {'text': ' '.join(sorted(now) + list(now['keypoints']))}}")
    assert play(source)[1](Intervention)[0].detail == (
        "note: chunk commanded_width_m keypoints receipt stage step tool_m width_m yaw_rad cup"
    )


def test_a_rewrite_runs_as_the_hooks_chunk(play):
    path = "[[now['tool_m'][0], now['tool_m'][1], now['tool_m'][2] + 0.001 * i] for i in range(1, 6)]"
    reply = f"return {{'rewrite': 'up', 'path_m': {path}, 'yaws_rad': [0.002 * i for i in range(1, 6)]}}"
    result, of = play(hook("on_before_action", reply), steps=5)
    chunk = of(Command)[0].chunk
    assert (chunk.source, chunk.steps, chunk.id) == ("hook", 5, of(Proposal)[0].chunk.id)
    assert chunk.path.end.yaw_rad == pytest.approx(0.01)
    assert steps_of(result, "hook") == 5
    assert of(Intervention)[0] == Intervention(chunk.id, "on_before_action", "rewrite", "up")


@pytest.mark.parametrize(
    "reply",
    [
        "{'rewrite': 'too fast', 'path_m': [[0.7, 0.4, 0.5]]}",
        "{'rewrite': 'too wide', 'widths_m': [0.5] * 10}",
        "{'force': 'under the table', 'motions': [{'name': 'move_to', 'x_m': 0.5, 'y_m': 0, 'z_m': -0.1}]}",
    ],
)
def test_what_a_hook_returns_passes_the_limit_gate(play, reply):
    result, _ = play(hook("on_before_action", f"return {reply}"), steps=10)
    assert result.steps == 0
    assert result.as_json()["refused_chunks"] >= 1


def test_the_notebook_lasts_one_episode(play):
    source = hook(
        "on_before_action",
        "notebook['n'] = notebook.get('n', 0) + 1",
        "return {'block': 'the second'} if notebook['n'] == 2 else None",
    )
    for _ in range(2):
        assert [each.route for each in play(source, steps=30)[1](Decision)] == ["release", "block", "release"]


FAILURES = {
    "return 1 / 0": "line 2: ZeroDivisionError",
    "while True: pass": "50 ms",
    "open('patch.py')": "not allowed",
    "return 'block'": "return None or a dict",
    "return {'blok': 'x'}": "did you mean 'block'",
    "return {'block': ''}": "block",
    "return {'block': 'a', 'review': 'b'}": "exactly one",
    "return {'rewrite': 'x', 'path_m': [[float('nan'), 0, 0]]}": "path_m",
    "return {'rewrite': 'x', 'widths_m': [0.0]}": "keeps the chunk's 10 steps",
    "return {'force': 'x', 'motions': 'wiggle'}": "unknown skill",
    "return {'force': 'x', 'motions': [{'name': 'finish'}]}": "motions must list",
    "return {'force': 'x', 'motions': [{'name': 'hold', 'steps': 500}]}": "limit of 400",
    "return {'force': 'x', 'motions': [{'name': 'move_by', 'speed_m_s': 9}]}": "at most 0.25",
}


@pytest.mark.parametrize("line", FAILURES)
def test_with_no_teacher_a_failed_hook_moves_nothing(play, line):
    result, of = play(hook("on_before_action", line), steps=10)
    assert (result.steps, of(Intervention)[0].effect) == (0, "failed")
    assert FAILURES[line] in of(Intervention)[0].detail


def test_forced_motions_that_a_world_can_make_only_in_part_fail_the_hook(play, monkeypatch):
    whole = MotionGenerator.from_motions
    monkeypatch.setattr(
        MotionGenerator, "from_motions", lambda *given: replace(whole(*given), unmade="is far")
    )
    result, of = play(
        hook("on_before_action", "return {'force': 'x', 'motions': [{'name': 'hold'}]}"), steps=10
    )
    assert (result.steps, of(Intervention)[0].detail) == (0, "one of the motions is far")


@pytest.mark.parametrize("name", ["make_pre_hint", "on_before_action", "on_post_step"])
def test_a_hook_that_fails_once_forces_one_review(play, name):
    source = hook(name, "if now['step'] == 10:", "    return 1 / 0")
    result, _ = play(source, review="random:0", steps=30)
    assert result.as_json()["reviews"] == {"hook": 1}


def test_a_recovery_runs_its_skill_once_even_across_a_review(play):
    source = hook("on_init", "return {'skills': {'rise': [{'name': 'move_by', 'dz_m': 0.02}]}}") + hook(
        "on_post_step", "return {'recover': 'it slipped', 'motions': 'rise'} if now['step'] == 10 else None"
    )
    _, of = play(source)
    assert [each.chunk.source for each in of(Command)][:3] == ["student", "hook", "student"]
    _, of = play(source, review="random:0")
    assert of(Recovery)[0] == Recovery("correct", "it slipped")
    assert of(Request)[0].proposal.source == "hook"


def test_rules_and_hints_reach_the_prompt(play):
    source = hook("on_init", "return {'rules': [{'kind': 'offset', 'values_m': [0.004, 0, 0]}]}") + hook(
        "make_pre_hint", "return {'kind': 'caution', 'text': 'before a ' + now['before']}"
    )
    request = play(source, review="always", steps=10)[1](Request)[0]
    assert [each.text for each in request.hints] == ["", "before a proposal", "before a review"]
    assert "tends to miss" in "".join(part for part in render(request, "").parts if isinstance(part, str))


def test_the_teacher_corrects_a_blocked_proposal(play):
    result, of = play(hook("on_before_action", "return {'block': 'no'}"), review="random:0", steps=20)
    assert of(Answer)[0].reply.decision == "correct"
    assert (steps_of(result, "student"), steps_of(result, "correction")) == (0, 20)


@pytest.mark.parametrize("review", ["never", "always"])
def test_the_keep_out_example_keeps_student_and_teacher_out(play, review):
    text = shipped("config", "patches", "keep_out.py").read_text()
    source = text.replace("[0.55, 0.10, 0.0, 0.75, 0.30, 0.12]", "[0.2, -0.4, 0.0, 0.8, 0.4, 0.12]")

    def lowest_m(source):
        return min(each.chunk.positions_m[:, 2].min() for each in play(source, review, 100)[1](Command))

    assert lowest_m("") < 0.1
    assert lowest_m(source) >= 0.12


def test_a_correction_passes_over_a_box_to_avoid():
    wall = Hint("avoid", values_m=(0.45, -0.1, 0.0, 0.5, 0.1, 0.2))
    legs = detour([MoveTo(0.6, 0, 0.1), Grip(0)], np.array([0.4, 0, 0.1]), [wall])
    assert [(each.x_m, round(each.z_m, 3)) for each in legs[:3]] == [(0.4, 0.22), (0.6, 0.22), (0.6, 0.1)]


class Clumsy:
    """The real student, which lets go once the cup is 7 cm up."""

    def __init__(self, student):
        self.reset, self._student = student.reset, student

    def infer(self, observation):
        action, arm = self._student.infer(observation), observation.arm
        if 0.03 < arm.width_m < 0.07 and arm.tool.position_m[2] > 0.1:
            seen = (Keypoint("cup", *arm.tool.position_m),)
            return Action(np.zeros((10, 6)), np.full(10, 0.08), keypoints=seen)
        return action


def test_the_mid_air_example_keeps_the_gripper_shut(play, parts):
    source = shipped("config", "patches", "no_midair_release.py").read_text()

    def openings(source):
        widths_m = [
            each.chunk.widths_m[-1] for each in play(source, "never", 160, Clumsy(parts.student))[1](Command)
        ]
        assert min(widths_m) == 0
        return int((np.diff(widths_m) > 0).sum())

    assert openings("") >= 1
    assert openings(source) == 0


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def on_init(task, notebook:\n", "line 1"),
        ("def on_befor_action(now, notebook): pass", "did you mean 'on_before_action'"),
        ("\ndef on_post_step(now): pass", r"line 2: write def on_post_step\(now, notebook\)"),
        ("VERSION = 2\ndef on_future(now): pass", "line 1: this release reads patches of VERSION = 1"),
        ("import socket", "socket"),
        ("while True: pass", "50 ms"),
        (hook("on_init", "return {'rules': [{'kind': 'avoid', 'values_m': [1]}]}"), "has 6 values_m"),
        (
            "if True:\n    def on_before_action(now, notebook):\n        pass\n",
            "line 2: this hook",
        ),
        ("on_before_action = lambda now, notebook: {'block': 'no'}\n", "line 1: this hook would never run"),
        ("def _f(a, b):\n    pass\non_post_step = _f\n", "line 3: this hook would never run"),
        ("class Guard:\n    def on_init(task, notebook):\n        pass\n", "line 2: this hook"),
        ("on_befor_action = lambda now, notebook: None\n", "did you mean 'on_before_action'"),
        ("if True:\n    def on_post_stp(now, notebook):\n        pass\n", "did you mean 'on_post_step'"),
        (hook("on_init", "return {'skills': {'up': [{'name': 'move_by', 'dz': 1}]}}"), "dz_m"),
        ("x = " + "(" * 5000, "line 1"),
        ("#" * 30_000, "over the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_patch_is_refused_before_anything_moves(play, source, message):
    with pytest.raises(BadInput, match=message):
        play(source)


def test_an_empty_patch_is_pointed_out(tmp_path, caplog):
    (tmp_path / "patch.py").touch()
    Patch.load(tmp_path / "patch.py", SETUP.brief)
    assert "defines no hook" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_patch_saved_on_windows_loads(tmp_path, encoding):
    text = "# 5 µm\r\ndef on_post_step(now, notebook):\r\n\treturn None\r\n\x1a"
    (tmp_path / "patch.py").write_bytes(text.encode(encoding))
    assert Patch.load(tmp_path / "patch.py", SETUP.brief).hooks == {"on_post_step"}
