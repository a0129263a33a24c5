"""Carries out a verdict after which nothing of the proposal runs."""

import numpy as np

from arm_harness.arbiter.decision import Decision
from arm_harness.arbiter.episode import Episode as ArbiterEpisode
from arm_harness.core.chunk import Chunk, Path
from arm_harness.core.errors import TeacherError
from arm_harness.core.primitives import Hold
from arm_harness.core.replies import Verdict
from arm_harness.harness.episode import Episode
from arm_harness.harness.learned_nodes import tool_relative
from arm_harness.harness.recovery import Ladder

CORRECTION_CHUNKS = 2
"""A correction is cut to this many chunks, after which the student proposes and the teacher looks again."""
MIN_CHUNK_STEPS = 10
REWORDED_CHUNKS = 6


class Remedies:
    def __init__(self, episode: Episode, arbiter: ArbiterEpisode, ladder: Ladder) -> None:
        self._episode, self._arbiter, self._ladder = episode, arbiter, ladder

    def apply(self, verdict: Verdict, decision: Decision, chunk: Chunk) -> str:
        """Returns what really happened, in words for the teacher's next review."""
        episode = self._episode
        if verdict.decision == "correct":
            return self._correct(verdict, decision, chunk)
        if verdict.decision == "wait" and not episode.config.generator.opaque:
            steps = episode.follow(episode.plan([Hold(chunk.steps)]), "correction", "corrected")
            self._arbiter.moved(steps)
            return f"The arm waited for {steps} steps."
        if verdict.decision == "reword":
            episode.reword(verdict.instruction, REWORDED_CHUNKS * chunk.steps)
        self._ladder.spend(max(chunk.steps, MIN_CHUNK_STEPS))
        return "Nothing ran. The policy has proposed again."

    def _correct(self, verdict: Verdict, decision: Decision, chunk: Chunk) -> str:
        episode = self._episode
        moves = tool_relative(verdict.correction, episode.setpoint.tool)
        path = _rows(verdict, chunk) if verdict.correction_rows else episode.plan(verdict.correction)
        chunk_steps = max(chunk.steps, MIN_CHUNK_STEPS)
        steps = episode.follow(
            path,
            "correction",
            "corrected",
            chunk_steps=chunk_steps,
            max_steps=CORRECTION_CHUNKS * chunk_steps,
        )
        self._arbiter.corrected(decision, steps, moves if steps == path.steps else ())
        if steps == path.steps:
            return "Your correction ran whole."
        return f"Only the first {steps} of your correction's {path.steps} steps ran."


def _rows(verdict: Verdict, chunk: Chunk) -> Path:
    columns = chunk.rows.shape[1]
    if not columns or any(len(row) != columns for row in verdict.correction_rows):
        raise TeacherError(f"correction_rows must be the world's own actions, of {columns} columns each")
    return Path.opaque(np.array(verdict.correction_rows, dtype=float))
