"""Carries out a verdict after which nothing of the proposal runs, by the gentlest remedy that works.

A student often aims better than a teacher can measure. So a correction is an offer: unless the teacher is
exact, gentler remedies are tried first, for as long as they have worked as well at this stage.
"""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from arm_harness.arbiter.advice import Advice
from arm_harness.arbiter.episode import Episode
from arm_harness.control.chunk import Chunk
from arm_harness.control.primitives import Grip, Hold, Motion, MoveBy
from arm_harness.errors import TeacherError
from arm_harness.geometry import Floats
from arm_harness.harness.episode import RunningEpisode
from arm_harness.harness.events import Intervention
from arm_harness.harness.learned_nodes import tool_relative
from arm_harness.harness.recovery import Ladder
from arm_harness.harness.second_look import ASSUMED_ERROR_M
from arm_harness.observation import arm_index
from arm_harness.teacher.replies import Verdict

Remedy: TypeAlias = Literal["resample", "back_off", "reword", "correct"]

BACK_OFF_M = 0.03
PROOF_CHUNKS = 4
"""A remedy has worked if the teacher has no further complaint within this many chunks."""
DISCREDITED = 0.15
"""A teacher that always gives the same answer is still inexact, if its chance of working is this low."""
REWORDED_CHUNKS = 6
ROW_CHUNKS, GROWTH, LONGEST_ROWS_S = 2, 4, 0.5
"""A correction in a world's own actions may last two chunks. Once one was needed, the next may be longer."""
MIN_CHUNK_STEPS = 10
DETERMINISTIC = "The policy proposes the same each time, so resample cannot help."


@dataclass(frozen=True)
class _Trial:
    stage: str
    remedy: Remedy
    proven_at_step: int


def teacher_error_m(episode: RunningEpisode, arbiter: Episode, stage: str) -> float:
    """As stated or measured. Asking again cannot show a constant error, but failing corrections do."""
    known_m = episode.config.teacher.error_m or arbiter.teacher_error_m
    return known_m or (ASSUMED_ERROR_M if _chance(arbiter, stage, "correct") <= DISCREDITED else 0.0)


def correction_steps(episode: RunningEpisode, chunk: Chunk) -> int:
    """What the teacher is told. Motions may take whole seconds from the start, so only rows need to grow."""
    config = episode.config
    return _row_steps(episode, chunk) if config.generator.opaque else config.teacher.correction_steps


def _row_steps(episode: RunningEpisode, chunk: Chunk) -> int:
    first = ROW_CHUNKS * max(chunk.steps, MIN_CHUNK_STEPS // 2)
    grown = min(GROWTH * first, round(LONGEST_ROWS_S / episode.config.step_s))
    return max(first, grown) if episode.steps_by_source["correction"] else first


def _chance(arbiter: Episode, stage: str, remedy: Remedy) -> float:
    """Laplace's rule of succession, which gives a remedy with no record one half."""
    record = arbiter.remedy_record(stage, remedy)
    return (record.good + 1) / (record.total + 2)


class Remedies:
    def __init__(self, episode: RunningEpisode, arbiter: Episode, ladder: Ladder) -> None:
        self._episode, self._arbiter, self._ladder = episode, arbiter, ladder
        self._trial: _Trial | None = None
        self._failed: set[Remedy] = set()
        """What has been tried in vain on the present fault."""
        self._resampled: Chunk | None = None
        self._is_deterministic = False

    def repeats(self, chunk: Chunk) -> bool:
        """Whether the student, asked to sample again, gave the same chunk. It is then not asked again."""
        refused, self._resampled = self._resampled, None
        same = refused is not None and np.array_equal(refused.rows, chunk.rows)
        self._is_deterministic |= same
        return same

    def heard(self, verdict: Verdict) -> None:
        """Every review may settle whether the last remedy worked."""
        trial = self._trial
        if trial is None:
            return
        if self._episode.steps >= trial.proven_at_step:
            self._settle(trial, worked=True)
        elif verdict.decision == "finish":
            self._settle(trial, worked=verdict.fits_goal)
        elif verdict.refuses:
            self._settle(trial, worked=False)

    def apply(self, verdict: Verdict, decision: Advice, chunk: Chunk) -> str:
        """Returns what really happened, in words for the teacher's next review."""
        chunk_steps = max(chunk.steps, MIN_CHUNK_STEPS)
        if verdict.decision == "wait" and not self._episode.config.generator.opaque:
            ticks = math.ceil(chunk.steps / chunk.space.rows_a_tick)
            return f"The arm waited for {self._move([Hold(ticks)])} steps."
        if verdict.decision in ("wait", "unsure"):
            return self._resample(chunk_steps)
        if verdict.decision == "resample" and self._is_deterministic:
            self._ladder.give_up_rung()
            return DETERMINISTIC
        remedy = self._choose(verdict)
        finished = True
        match remedy:
            case "resample":
                told, self._resampled = self._resample(chunk_steps), chunk
            case "back_off":
                told = self._back_off(verdict)
            case "reword":
                self._episode.reword(verdict.instruction, REWORDED_CHUNKS * chunk.steps)
                told = self._resample(chunk_steps)
            case "correct":
                told, finished = self._correct(verdict, decision, chunk)
        # A correction that was cut short has not had its chance.
        if finished:
            self._trial = _Trial(verdict.stage, remedy, self._episode.steps + PROOF_CHUNKS * chunk_steps)
        if remedy != verdict.decision:
            self._episode.tallies["gentler_remedies"] += 1
            self._episode.emit(Intervention(chunk.id, hook="remedy", effect=remedy, detail=told))
            return f"Your correction was held back. {told}"
        return told

    def _choose(self, verdict: Verdict) -> Remedy:
        if verdict.decision != "correct":
            return "reword" if verdict.decision == "reword" else "resample"
        names_no_position = all(isinstance(motion, Grip | Hold) for motion in verdict.correction)
        if names_no_position or not teacher_error_m(self._episode, self._arbiter, verdict.stage):
            return "correct"
        gentler: list[Remedy] = ["back_off"] if self._is_deterministic else ["resample", "back_off"]
        if verdict.instruction:
            gentler.append("reword")
        untried = [remedy for remedy in gentler if remedy not in self._failed]
        # Of equals, max takes the first, which is the gentlest.
        return max([*untried, "correct"], key=lambda remedy: _chance(self._arbiter, verdict.stage, remedy))

    def _settle(self, trial: _Trial, *, worked: bool) -> None:
        self._arbiter.remedy_outcome(trial.stage, trial.remedy, worked)
        self._failed = set() if worked else self._failed | {trial.remedy}
        self._trial = None

    def _resample(self, chunk_steps: int) -> str:
        self._ladder.spend(chunk_steps)
        return "Nothing ran, and the policy has proposed again."

    def _back_off(self, verdict: Verdict) -> str:
        """Each arm that was to move, away from what it points at. A grip that was to come first stays."""
        first = verdict.correction[0]
        arms = self._episode.setpoint.arms
        motions: list[Motion] = [first] if isinstance(first, Grip) else []
        for name in dict.fromkeys(
            each.arm for each in verdict.correction if not isinstance(each, Grip | Hold)
        ):
            dx_m, dy_m, dz_m = (-BACK_OFF_M * arms[arm_index(arms, name)].tool.rotation[:, 2]).tolist()
            motions.append(MoveBy(dx_m, dy_m, dz_m, arm=name))
        if self._move(motions):
            return "The arm backed off, for the policy to try again."
        return "The arm could not back off."

    def _move(self, motions: list[Motion]) -> int:
        steps = self._episode.follow(self._episode.plan(motions), "correction", "corrected")
        self._arbiter.moved(steps)
        return steps

    def _correct(self, verdict: Verdict, decision: Advice, chunk: Chunk) -> tuple[str, bool]:
        """Also returns whether it ran whole."""
        episode, chunk_steps = self._episode, max(chunk.steps, MIN_CHUNK_STEPS)
        arms = episode.setpoint.arms
        # Only the correction of a single arm is kept to be reused.
        moves = tool_relative(verdict.correction, arms[0].tool) if len(arms) == 1 else ()
        if verdict.correction_rows:
            path = episode.config.generator.from_rows(_rows(verdict, chunk), chunk.space, episode.setpoint)
            max_steps = _row_steps(episode, chunk)
        else:
            path = episode.plan(verdict.correction)
            max_steps = math.ceil(episode.config.teacher.correction_steps * chunk.space.rows_a_tick)
        # A client that runs a fixed number of rows is sent whole answers.
        chunk_steps += -chunk_steps % (episode.config.rows_run or 1)
        steps = episode.follow(path, "correction", "corrected", chunk_steps=chunk_steps, max_steps=max_steps)
        whole = steps == path.steps and not path.unmade
        self._arbiter.corrected(decision, steps, moves if whole else ())
        if whole:
            return "Your correction ran whole.", True
        if steps == path.steps:
            return f"Your correction stopped after {steps} steps: its next motion {path.unmade}.", False
        return f"Only the first {steps} of your correction's {path.steps} steps ran.", False


def _rows(verdict: Verdict, chunk: Chunk) -> Floats:
    columns = chunk.rows.shape[1]
    if any(len(row) != columns for row in verdict.correction_rows):
        raise TeacherError(f"correction_rows must be the world's own actions, of {columns} columns each")
    return np.array(verdict.correction_rows, dtype=float)
