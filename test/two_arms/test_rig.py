"""A rig of two arms in this process: its profile, its gate, its motions, and what is recorded of them."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from arm_harness.control.chunk import Refusal, Setpoint
from arm_harness.control.generator import MotionGenerator
from arm_harness.control.planner import Planner
from arm_harness.control.primitives import Grip, MoveBy, MoveTo
from arm_harness.control.shaper import Shaper
from arm_harness.errors import BadInput, StudentError
from arm_harness.evidence.reader import Recording
from arm_harness.harness.events import Command, Proposal
from arm_harness.observation import ArmState
from arm_harness.replay.commands import replay_commands
from arm_harness.replay.episode_steps import episode_steps
from arm_harness.robot.chain import Chain
from arm_harness.robot.collision import Clearance
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import load_robot
from arm_harness.run.setup import Setup
from arm_harness.settings.envs import EnvSettings
from arm_harness.settings.load import changed, load_settings
from arm_harness.settings.student import MendSettings
from arm_harness.student.checked import CheckedPolicy
from arm_harness.student.contract import Action
from programs.driven_runs import play

RIG = load_robot("two_pandas")
HOME = np.array(RIG.home_rad)
START = Setpoint(
    0,
    tuple(
        ArmState(Kinematics(arm).tool_pose(HOME[own]), 0.08, HOME[own], name=name)
        for (name, arm), own in zip(RIG.by_arm.items(), RIG.columns(), strict=True)
    ),
)


def plan(chunk, robot=RIG):
    return Planner(robot).plan(chunk, np.array([HOME, HOME]), [arm.tool for arm in START.arms])


def chunk_of(*motions):
    return MotionGenerator(RIG).from_motions(motions, START, START.arms)


def profile(tmp_path, text):
    (tmp_path / "rig.yaml").write_text(text)
    return load_robot(str(tmp_path / "rig.yaml"))


def test_a_task_picks_its_robot_unless_one_is_named():
    settings = load_settings(flags={"task": "handover"})
    assert (settings.robot, changed(settings, {"task": "lift"}).robot) == ("two_pandas", "panda")
    assert changed(load_settings(), {"task": "handover"}).robot == "two_pandas"
    with pytest.raises(BadInput, match=r"panda cannot do the task handover.*--robot two_pandas"):
        assert Setup.load(load_settings(flags={"task": "handover", "robot": "panda"})).brief


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("arms: [left, right]", "must name 2 to 4 arms"),
        ("arms: {right: {prefix: left_}}", "left_panda_joint1 is named twice"),
        ("arms: {right: {urdf: fr3.urdf}}", "arms.right: unknown key of an arm 'urdf'"),
        ("arms: {right: {limits: {table_z_m: 0.1}}}", "limits.table_z_m is the whole rig's"),
        ("arms: {right: {home_rad: [9, 0, 0, -1, 0, 1, 0]}}", "arms.right.home_rad: right_panda_joint1 is 9"),
        ("arms: {third: {prefix: c_}}", "give every arm a stand"),
        ("stand: {xyz_m: [0, 1, 0]}", "stand is for each of several arms"),
    ],
)
def test_a_wrong_rig_is_refused_in_one_line(tmp_path, text, words):
    with pytest.raises(BadInput, match=rf"rig.yaml.*{words}"):
        profile(tmp_path, f"extends: two_pandas\n{text}")


def test_a_urdf_that_describes_both_arms_gives_the_same_motion(tmp_path):
    (tmp_path / "both.urdf").write_text(RIG.urdf_text())
    arms = {
        name: {
            "prefix": arm.prefix,
            "home_rad": list(arm.home_rad),
            "ros": {"gripper_action": f"{name}/grip"},
        }
        for name, arm in RIG.by_arm.items()
    }
    limits = {"workspace_high_m": list(RIG.limits.workspace_high_m)}
    both = profile(
        tmp_path, f"extends: panda\nurdf: both.urdf\nbase_frame: rig\nlimits: {limits}\narms: {arms}"
    )
    assert list(both.controllers().values()) == [[0, 1]]
    chunk = chunk_of(MoveBy(dz_m=0.05, arm="right"))
    assert np.array_equal(plan(chunk, both).joints_rad, plan(chunk).joints_rad)


def test_a_motion_moves_the_arm_that_it_names_and_no_other():
    left, right = chunk_of(MoveBy(dz_m=0.03, arm="right"), Grip(0.0, "left")).paths
    assert (left.positions_m == START.arms[0].tool.position_m).all() and (right.widths_m == 0.08).all()
    assert right.end.position_m - START.arms[1].tool.position_m == pytest.approx([0, 0, 0.03])
    assert (left.widths_m[0], left.widths_m[-1]) == (0.08, 0.0)


def test_the_gate_keeps_each_arm_to_its_own_limits_and_off_the_other():
    assert "the right arm's tool y (m)" in str(plan(chunk_of(MoveTo(0.4, 0.2, 0.2, arm="right"))))
    left, right = MoveTo(0.42, 0.03, 0.2, arm="left"), MoveTo(0.42, -0.03, 0.2, arm="right")
    assert not isinstance(plan(chunk_of(left)), Refusal) and not isinstance(plan(chunk_of(right)), Refusal)
    refusal = plan(chunk_of(left, right))
    assert "of right_panda" in refusal.quantity and "from left_panda" in refusal.quantity
    chunk = chunk_of(left)
    assert "['left', 'right'] in that order" in str(plan(chunk.along(chunk.paths[::-1])))


def test_skipping_distances_misses_no_collision_when_both_arms_move():
    rng, skipping, thorough = np.random.default_rng(0), Clearance(RIG, Chain(RIG)), Clearance(RIG, Chain(RIG))
    lazy = thorough._links.unsure
    thorough._links.unsure = lambda rows: np.ones_like(lazy(rows))
    inwards, between_arms = 0.6 * np.eye(14)[7] - np.eye(14)[0], 0
    for _ in range(8):
        path = HOME + np.outer(np.linspace(0, 1, 41), inwards + rng.normal(scale=0.05, size=14))
        for first in range(0, 40, 5):
            refusal = skipping.check(path[first], path[first + 1 : first + 6])
            assert refusal == thorough.check(path[first], path[first + 1 : first + 6])
            between_arms += bool(refusal and "left_" in refusal.quantity and "right_" in refusal.quantity)
    assert between_arms >= 3


def test_an_arm_that_is_too_fast_slows_both_on_one_clock():
    steps = np.arange(1, 11)[:, None]
    fast, slow = (Action(steps * [0, 0, step_m, 0, 0, 0], np.full(10, 0.08)) for step_m in (0.015, 0.003))
    shaped = Shaper(RIG, MendSettings()).shape(
        Action.of_arms(fast, slow), START, SimpleNamespace(id=1, tick=0), 1
    )
    left, right = (
        path.positions_m[:, 2] - arm.tool.position_m[2]
        for path, arm in zip(shaped.chunk.paths, START.arms, strict=True)
    )
    assert shaped.mended and shaped.chunk.steps > 10 and not isinstance(plan(shaped.chunk), Refusal)
    assert left == pytest.approx(5 * right) and left[-1] == pytest.approx(0.15, abs=1e-3)


def test_a_student_that_answers_for_one_arm_is_told_what_two_need():
    student = SimpleNamespace(infer=lambda seen: Action(np.zeros((5, 6)), np.zeros(5)))
    with pytest.raises(StudentError, match=r"need \(N, 14\): return Action.of_arms"):
        CheckedPolicy(student, [7, 7]).infer(None)


def run_program(tmp_path, source, **changes):
    (tmp_path / "program.py").write_text(source)
    return play(tmp_path, task="handover", program=str(tmp_path / "program.py"), **changes)[0]


@pytest.mark.parametrize("line", ["grip(0)", "move_by(dz_m=0.01, arm='middle')", "pose()"])
def test_a_program_that_names_no_arm_of_the_rig_is_told_the_names(tmp_path, line):
    result = run_program(tmp_path, line)
    assert (result.end_reason, result.steps) == ("program_error", 0) and "left, right" in result.error


def test_a_program_replays_and_exports_each_arm_in_its_own_columns(tmp_path):
    source = (
        "assert grip(0.02, arm='right').width_m < 0.03 < pose('left').width_m\nmove_by(dz_m=0.01, arm='left')"
    )
    result = run_program(tmp_path, source, evidence__enabled=True)
    assert not result.error and "baton was not handed from left to right" in result.detail
    recording = Recording.open(Path(result.dir))
    assert replay_commands(recording).verdict == "identical"
    first, *_, last = episode_steps(recording, EnvSettings())
    assert last.state[[7, 15]] == pytest.approx([100, 25], abs=1)
    moved_deg = np.abs(last.state - first.state)
    assert moved_deg[:7].max() > 0.5 > 0.05 > moved_deg[8:15].max()


def test_a_patch_sees_both_arms_and_rewrites_the_one_that_it_names(tmp_path):
    (tmp_path / "patch.py").write_text(
        "def on_before_action(now, notebook):\n"
        "    steps = len(now['arms']['right']['chunk']['widths_m'])\n"
        "    return {'rewrite': 'shut', 'arm': 'right', 'widths_m': [0.0] * steps, 'done': True}\n"
    )
    events = []
    play(
        tmp_path, listeners=[events.append], task="handover", review="never", patch=str(tmp_path / "patch.py")
    )
    proposed = next(each.chunk for each in events if isinstance(each, Proposal))
    left, right = next(each.chunk for each in events if isinstance(each, Command)).paths
    assert np.array_equal(left.tool_rows, proposed.paths[0].tool_rows) and not right.widths_m.any()
