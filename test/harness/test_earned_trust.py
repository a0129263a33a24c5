"""The loop gives trust only to what the teacher saw and what then ran, and keeps the cap on the rest."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from arm_harness.arbiter.store import Store
from arm_harness.control.primitives import Grip, MoveBy
from arm_harness.geometry import Pose
from arm_harness.harness.events import Command, Decision, Reuse
from arm_harness.harness.recovery import way_back
from arm_harness.teacher.replies import Graph, Guard, Node
from arm_harness.teacher.request import Checkpoint
from harness.toy import BY_TRUST, PLAIN, START, approve, correct
from one_arm import setpoint

NO_AUDITS = {"gates.audit_rate": 0.0}
BOTH_MODES = pytest.mark.parametrize("mode", [PLAIN, {}], ids=["plain", "learned"])


def stored(toy):
    store = Store(toy.store)
    return store.load(store.keys()[0])


def altered(toy, change):
    walk = toy.student.infer
    toy.student.infer = lambda seen: replace(walk(seen), offsets=change(walk(seen).offsets))


def turning(axis, angle_rad):
    return np.outer(np.arange(1, 11) / 10, np.eye(6)[3 + axis] * angle_rad)


def test_a_correction_from_a_background_review_never_ran_and_is_never_proven(toy):
    def lift_in_the_background(request):
        in_background = toy.seen(Decision)[-1].route == "background"
        return correct(request, MoveBy(dz_m=0.03)) if in_background else approve(request)

    toy.learn(**BY_TRUST).teacher.rule = lift_in_the_background
    toy.run(100, 3, **BY_TRUST, **{"gates.audit_rate": 0.3, "teacher.latency_s": 0.1})
    assert stored(toy).failures
    assert not any(failure.mended_by for failure in stored(toy).failures)


def test_a_correction_that_ran_whole_and_helped_is_proven_and_a_cut_one_is_not(toy):
    corrections = {1: MoveBy(dy_m=0.01), 2: MoveBy(dy_m=0.01), 5: MoveBy(dy_m=0.2, speed_m_s=0.05)}
    toy.teacher.rule = lambda request: (
        correct(request, corrections[request.id]) if request.id in corrections else approve(request)
    )
    toy.run()
    assert [bool(failure.mended_by) for failure in stored(toy).failures] == [True, False]


def test_an_error_after_a_released_chunk_is_not_charged_to_the_last_reviewed_one(toy):
    toy.teacher.rule = lambda request: replace(
        approve(request), last_outcome="error" if request.id == 2 else "ok"
    )
    toy.run(review="interval:4")
    assert not stored(toy).failures


def test_approved_chunks_that_the_limit_gate_refuses_earn_nothing(toy):
    toy.arm.refuse = lambda chunk: True
    assert toy.run(review="always").teacher_calls > 5
    assert not stored(toy).cases
    assert all(stage.record.good == 0 for stage in stored(toy).stages.values())


def test_approved_chunks_that_a_patch_blocks_earn_nothing(toy, tmp_path):
    patch = tmp_path / "block.py"
    patch.write_text('def on_before_action(now, notebook):\n    return {"block": "never"}\n')
    result = toy.run(review="always", patch=str(patch), **{"teacher.max_calls": 6})
    assert (result.steps, result.teacher_calls) == (0, 6)
    assert all(stage.record.good == 0 for stage in stored(toy).stages.values())


@BOTH_MODES
def test_a_dive_that_the_teacher_never_saw_is_never_released(toy, mode):
    dive = np.outer(np.arange(1, 11) / 10, (0, 0, -0.04, 0, 0, 0))
    altered(toy, lambda offsets: offsets + dive if toy.arm.at.moving and offsets[-1, 1] else offsets)
    toy.learn().run(**mode)
    crossing = [each.chunk for each in toy.seen(Command) if each.chunk.positions_m[-1, 1] < 0.29]
    assert crossing
    assert all(chunk.positions_m[-1, 2] == pytest.approx(START[2]) for chunk in crossing)


@pytest.mark.parametrize(
    ("mode", "cap"),
    [
        (BY_TRUST, 60),
        ({}, 120),
        ({"gates.max_unreviewed_steps": 30}, 30),
        (BY_TRUST | {"gates.max_unreviewed_steps": 90}, 90),
    ],
)
def test_nothing_but_a_look_of_the_teacher_resets_the_cap(toy, mode, cap):
    result = toy.learn().run(**mode, **NO_AUDITS, **{"trust.tolerance": 1.0})
    unseen = longest = 0
    for command in toy.seen(Command):
        unseen = 0 if command.basis == "approved" else unseen + command.chunk.steps
        longest = max(longest, unseen)
    assert result.longest_unseen_steps == longest == cap


def test_with_a_gap_of_one_nothing_is_reused(toy):
    result = toy.learn().run(**BY_TRUST, **{"trust.tolerance": 1e-6})
    assert not toy.seen(Reuse)
    assert result.teacher_calls == result.chunks


@BOTH_MODES
def test_circling_in_the_last_stage_is_a_stall(toy, mode):
    toy.teacher.rule = lambda request: replace(approve(request), stage="only", contact=False)
    toy.learn()
    altered(toy, lambda offsets: offsets * (1, -1 if toy.arm.at.tick % 20 else 1, 1, 1, 1, 1))
    toy.run(**mode, **NO_AUDITS)
    # `learned` calls it a stall only where no other reason has brought a look for five chunks.
    late = "".join("s" if "stall" in each else "r" if each else "." for each in toy.reasons()[30:])
    assert "s" in late or (mode != PLAIN and len(late) > 30 and "......" not in late)


@BOTH_MODES
@pytest.mark.parametrize("axis", [0, 2], ids=["roll", "yaw"])
def test_a_chunk_that_also_turns_is_unfamiliar(toy, mode, axis):
    toy.learn()
    altered(toy, lambda offsets: offsets + turning(axis, 0.15))
    toy.run(**mode, **{"teacher.max_calls": 3})
    assert all("unfamiliar" in reasons for reasons in toy.reasons())


def test_turning_on_the_spot_is_progress(toy):
    altered(toy, lambda offsets: turning(2, 0.25))
    toy.run(**{"teacher.max_calls": 5})
    assert not any("stall" in reasons for reasons in toy.reasons())


def test_the_way_back_ends_at_the_checkpoints_whole_pose():
    tilted = Pose(
        np.array(START), (Rotation.from_euler("y", 30, True) * Rotation.from_quat([1, 0, 0, 0])).as_quat()
    )
    *_, (above,), (end,) = way_back(
        setpoint(Pose.down((0.5, 0.1, 0.1))).arms, Checkpoint(0, "s", setpoint(tilted).arms)
    )
    assert np.allclose([above.quat, end.quat], tilted.quat)
    assert np.allclose(end.position_m, START)


def test_a_node_that_grips_is_contact_whatever_the_proposal_does(toy):
    gripping = Node("shut", (Guard("width_m", 0, 1),), (Grip(0.0),))
    toy.learn(**BY_TRUST).teacher.rule = lambda request: Graph(approve(request), (gripping,))
    common = BY_TRUST | NO_AUDITS | {"frozen": True, "trust.tolerance": 0.1, "background.enabled": False}
    toy.run(**common, **{"reuse.at_contact": True})
    assert "shut" in [each.node for each in toy.seen(Reuse)]
    toy.run(**common, **{"reuse.at_contact": False})
    assert "shut" not in [each.node for each in toy.seen(Reuse)]


def test_contact_is_left_to_the_risk_model_unless_that_is_turned_off(toy):
    def contact_reviews(**changes):
        toy.run(frozen=True, **changes)
        assert toy.seen(Decision)[0].risk is not None
        return sum("contact" in reasons for reasons in toy.reasons())

    toy.learn()
    assert contact_reviews() == 0 < contact_reviews(**{"reuse.at_contact": False})


def test_plug_ins_cannot_change_what_runs_or_what_the_teacher_sees(toy):
    honest = toy.run(frozen=True).trajectory_sha256
    walk = toy.student.infer

    def scribbling_student(observation):
        observation.images[0].rgb[:] = 255
        return walk(observation)

    def scribbling_teacher(request):
        assert not request.observation.images[0].rgb.any()
        verdict = approve(request)
        request.proposal.positions_m[:, 2] += 0.04
        return verdict

    toy.student.infer, toy.teacher.rule = scribbling_student, scribbling_teacher
    assert toy.run(frozen=True).trajectory_sha256 == honest


def test_a_store_that_fails_later_still_leaves_the_episodes_result(toy):
    toy.arm.stop = toy.store.touch
    result = toy.run()
    assert (result.success, result.end_reason) == (True, "finished")
    assert "was not stored" in result.error
