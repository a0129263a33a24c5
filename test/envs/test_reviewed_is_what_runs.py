"""What was reviewed is what runs, judged by what the world itself received."""

from itertools import pairwise

import numpy as np
import pytest

from arm_harness.harness.events import Command
from arm_harness.run import run_episodes
from arm_harness.settings.load import load_settings
from arm_harness.teacher.prompt import render
from envs.fickle import FICKLE

OWN = "envs.fickle:FICKLE"
LEDGER = {"env": "gym:toy_worlds:Ledger-v0", "student.backend": "python", "student.path": OWN}
MOSTLY_APPROVES = ("approve",) * 4 + ("approve_prefix", "resample")


def run(folder, seed, decisions, flags, listeners=()):
    FICKLE.start(seed, decisions)
    usual = {"episodes": 1, "seed": seed, "review": "always", "transport": "local", "evidence.enabled": False}
    places = {"store": str(folder / "store"), "out": str(folder / "out")}
    teacher = {"teacher.provider": "python", "teacher.model": OWN}
    (result,) = run_episodes(load_settings(flags=usual | places | teacher | flags), listeners)
    assert not result.error and len(FICKLE.reviews) > 2
    return result


def approved_steps(request, verdict):
    return {"approve": request.proposal.steps, "approve_prefix": verdict.prefix_steps}.get(
        verdict.decision, 0
    )


def received(request, later):
    """The actions that the world took between two reviews."""
    return later.observation.state[4:].reshape(-1, 4)[request.observation.tick : later.observation.tick]


@pytest.mark.parametrize("profile", ["", "metaworld"])
@pytest.mark.parametrize("seed", range(3))
def test_a_foreign_world_gets_the_approved_rows_and_the_teacher_the_students_words(tmp_path, seed, profile):
    flags = LEDGER | {"student.profile": profile, "envs.instruction": "Wander."}
    result = run(tmp_path, seed, (*MOSTLY_APPROVES, "reword"), flags)
    assert result.success is False
    for index, ((request, verdict), (later, _)) in enumerate(pairwise(FICKLE.reviews)):
        if later.fault and verdict.decision != "approve" and profile:
            continue  # Recovery may have moved the tool back since.
        assert np.array_equal(
            received(request, later), request.proposal.rows[: approved_steps(request, verdict)]
        )
        prompt = render(request)
        assert (FICKLE.told[index] or "Wander.") in prompt.prefix.text + prompt.parts[-1]


def test_a_picture_in_floats_keeps_its_colours(tmp_path):
    run(tmp_path, 0, ("approve",), LEDGER)
    assert FICKLE.reviews[0][0].observation.images[0].rgb[0, 0].tolist() == [204, 102, 0]


def test_a_correction_keeps_to_the_worlds_bounds_and_the_teacher_is_told_what_was_not_made(tmp_path):
    run(tmp_path, 0, ("correct",), LEDGER | {"student.profile": "metaworld"})
    rows = FICKLE.reviews[-1][0].observation.state[4:].reshape(-1, 4)
    assert -0.5 <= rows.min() < 0 and rows[:, 0].min() < -0.3
    told = " ".join(turn for request, _ in FICKLE.reviews for turn in request.turns)
    assert "leaves the workspace" in told and "ran whole" not in told


@pytest.mark.parametrize("seed", range(2))
def test_our_own_arm_runs_the_approved_waypoints_and_ends_where_they_do(tmp_path, seed):
    events = []
    run(tmp_path, seed, MOSTLY_APPROVES, {"task": "lift", "teacher.max_calls": 8}, [events.append])
    ran = [each.chunk for each in events if isinstance(each, Command) and each.chunk.source == "student"]
    approved = [
        request.proposal.prefix(n) for request, v in FICKLE.reviews if (n := approved_steps(request, v))
    ]
    assert len(ran) == len(approved) > 2
    for sent, shown in zip(ran, approved, strict=True):
        for name in ("positions_m", "quats", "widths_m"):
            assert np.array_equal(getattr(sent, name), getattr(shown, name))
    misses_m = [
        np.linalg.norm(later.observation.arm.tool.position_m - request.proposal.positions_m[steps - 1])
        for (request, verdict), (later, _) in pairwise(FICKLE.reviews)
        if (steps := approved_steps(request, verdict))
    ]
    assert np.median(misses_m) < 0.001  # Now and then an object is in the way.
