"""The recovery ladder. It says what is next; the loop does the moving and the asking."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from arm_harness.control.chunk import Setpoint
from arm_harness.geometry import Pose
from arm_harness.observation import ArmState
from arm_harness.settings.review import RecoverySettings
from arm_harness.teacher.replies import Verdict
from arm_harness.teacher.request import Checkpoint

Rung: TypeAlias = Literal["correct", "retry", "earlier", "exhausted"]

MAX_CHECKPOINTS = 8
CHECKPOINT_RISE_M = 0.02


class Ladder:
    """It follows the fault that the arbiter holds open."""

    def __init__(self, settings: RecoverySettings, rows_a_tick: float) -> None:
        self._budgets: dict[Rung, float] = {
            "correct": settings.correct_steps * rows_a_tick,
            "retry": settings.retry_steps * rows_a_tick,
            "earlier": settings.earlier_steps * rows_a_tick,
        }
        self.fault = ""
        self.rung: Rung = "correct"
        self.checkpoints: list[Checkpoint] = []
        self._rung_started = 0.0

    def open(self, fault: str, steps: int) -> bool:
        """Returns whether this began a recovery. `steps` is the episode's count so far."""
        began = not self.fault
        if began:
            self.rung, self._rung_started = "correct", steps
        self.fault = fault or "the teacher reported a fault"
        return began

    def spend(self, steps: int) -> None:
        """A remedy that moves nothing still uses up the rung's budget, so that it cannot go on forever."""
        self._rung_started -= steps

    def give_up_rung(self) -> None:
        self._rung_started = -np.inf

    def verified(self, verdict: Verdict, at: Setpoint) -> bool:
        """An approval left no fault open. Returns whether that cleared a fault."""
        # One checkpoint a stage, the latest, and never in contact, where arriving is itself a risk.
        if at.arms and verdict.last_outcome == "ok" and not verdict.contact:
            last = self.checkpoints[-1] if self.checkpoints else None
            kept = self.checkpoints[:-1] if last and last.stage == verdict.stage else self.checkpoints
            checkpoint = Checkpoint(last.id + 1 if last else 0, verdict.stage, at.arms)
            self.checkpoints = [*kept, checkpoint][-MAX_CHECKPOINTS:]
        cleared, self.fault = bool(self.fault), ""
        return cleared

    def escalate(self, steps: int) -> Rung | None:
        """The next rung, if this one's budget is spent. Rungs with no checkpoint to go to are skipped."""
        if not self.fault:
            return None
        # With nowhere to go back to, the steps of a retry are spent in place.
        budget = (
            self._budgets[self.rung]
            if self.checkpoints
            else self._budgets["correct"] + self._budgets["retry"]
        )
        if steps - self._rung_started < budget:
            return None
        rungs: list[Rung] = ["correct", "retry", "earlier"]
        usable = (
            rung
            for needed, rung in enumerate(rungs)
            if needed > rungs.index(self.rung) and self._budgets[rung] and len(self.checkpoints) >= needed
        )
        self.rung, self._rung_started = next(usable, "exhausted"), steps
        return self.rung


def way_back(arms: Sequence[ArmState], checkpoint: Checkpoint) -> list[tuple[Pose, ...]]:
    """Up, across and down to the checkpoint's whole poses. Opening a gripper could drop something."""
    ways = (_way(now.tool, then.tool) for now, then in zip(arms, checkpoint.arms, strict=True))
    return list(zip(*ways, strict=True))


def _way(tool: Pose, goal: Pose) -> list[Pose]:
    high_m = max(tool.position_m[2] + CHECKPOINT_RISE_M, goal.position_m[2])
    return [
        Pose(np.append(tool.position_m[:2], high_m), tool.quat),
        Pose(np.append(goal.position_m[:2], high_m), goal.quat),
        goal,
    ]
