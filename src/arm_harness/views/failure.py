"""Why an episode failed, and the moment at which it began to."""

import math

from arm_harness.action_space import GRIP_CHANGE_M
from arm_harness.control.chunk import Receipt
from arm_harness.errors import Stopped
from arm_harness.harness import events
from arm_harness.observation import ArmState
from arm_harness.views.terms import counted, of_arm
from arm_harness.views.timeline import LOOKED_BACK, Cell, Timeline

EMPTY_HAND_M = 0.002
STALL_M, STALL_CHUNKS = 0.02, 6
"""An episode stalled if no tool left a ball of this radius in its last chunks, and there were this many."""
_ENDINGS = {
    "step_budget": "It ran out of steps",
    "call_budget": "It used up its calls to the teacher",
    "budget": "The run's budget was spent",
    "chunks_refused": "Nearly every chunk was refused",
    "recovery_exhausted": "Recovery ran out of things to try",
    "teacher_error": "The teacher failed",
    "student_error": "The student failed",
    "program_error": "The program crashed",
    "arm_fault": "The arm faulted",
    "stopped": "It was stopped",
}


def outcome(success: bool | None, end_reason: str = "") -> str:
    if success is None and end_reason == Stopped.end_reason:
        return "stopped"
    return {True: "solved", False: "failed", None: "unscored"}[success]


class Diagnosis:
    """A listener that feeds `timeline`, and remembers the first sign of trouble since all was last well."""

    def __init__(self) -> None:
        self.timeline = Timeline()
        self.result: events.Result | None = None
        self._sign: tuple[Cell, str] | None = None
        self._widths_m: dict[str, float] = {}
        self._still: tuple[Cell, tuple[ArmState, ...]] | None = None
        """The chunk since which the arms have stayed where they then were."""

    def __call__(self, event: events.Event) -> None:
        self.timeline(event)
        sign = self._sign_in(event)
        if isinstance(event, Receipt) and event.measured and self.timeline.cells:
            self._watch_for_stall(event.measured)
        if isinstance(event, events.Result):
            self.result = event
            self._find_first_sign()
            if self._sign and self.moment is self._sign[0]:
                self._sign[0].alert = self._sign[0].alert or "the first sign of trouble"
        elif isinstance(event, events.Recovery) and event.rung == "cleared":
            self._sign = None
        elif sign and not self._sign and self.timeline.cells:
            self._sign = self.timeline.cells[-1], sign

    def _watch_for_stall(self, arms: tuple[ArmState, ...]) -> None:
        has_stayed = self._still and all(
            math.dist(now.tool.position_m, then.tool.position_m) < STALL_M
            and not abs(now.width_m - then.width_m) > GRIP_CHANGE_M
            for now, then in zip(arms, self._still[1], strict=False)
        )
        if not has_stayed:
            self._still = self.timeline.cells[-1], arms

    @property
    def _stall(self) -> tuple[Cell, str] | None:
        chunks = len(self.timeline.cells) - self._still[0].number if self._still else 0
        if not self._still or chunks < STALL_CHUNKS:
            return None
        who = "the arms" if len(self._still[1]) > 1 else "the arm"
        return self._still[
            0
        ], f"{who} stayed within {STALL_M * 100:g} cm for the last {counted(chunks, 'chunk')}"

    def _find_first_sign(self) -> None:
        """Some signs can be seen only from the end."""
        blamed = [
            (cell, f"it ran unreviewed, and looking back the teacher refused it: {cell.said}")
            for cell in self.timeline.cells
            if cell.alert == LOOKED_BACK
        ]
        signs = filter(None, (self._sign, self._stall, *blamed))
        self._sign = min(signs, key=lambda sign: sign[0].number, default=None)

    @property
    def went_wrong(self) -> bool:
        """An unscored episode did so only if a fault ended it."""
        return self.result is None or self.result.success is False or bool(self.result.error)

    @property
    def moment(self) -> Cell | None:
        if not self.went_wrong or not self.timeline.cells:
            return None
        if self._sign and self.result and not self.result.error:
            return self._sign[0]
        return self.timeline.cells[-1]

    @property
    def why(self) -> str:
        result = self.result
        if result is None:
            return "The recording stops before the episode's end: it was killed, or is still running."
        if not self.went_wrong:
            return ""
        sentences = [self._ending(result)]
        if result.detail and not result.error:
            sentences.append(f"At the end: {result.detail}")
        if result.refusal:
            sentences.append(f"The limit gate refused chunks: {result.refusal}")
        if result.irreversible:
            sentences.append(f"Beyond repair: {', '.join(result.irreversible)}")
        if self._sign and not result.error:
            sentences.append(f"The first sign of trouble was at {self._sign[0].name}: {self._sign[1]}")
            if self._stall and self._stall[0] is not self._sign[0]:
                sentences.append(f"From {self._stall[0].name}, {self._stall[1]}")
        elif not (result.error or result.teacher_calls or self.timeline.cells[-1].kind == "gave_up"):
            sentences.append("No teacher watched, and nothing recorded shows where it began")
        return " ".join(f"{each.rstrip('.')}." for each in sentences)

    def _ending(self, result: events.Result) -> str:
        last = self.timeline.cells[-1]
        if result.end_reason != "finished":
            ending = _ENDINGS.get(result.end_reason, f"It ended with {result.end_reason.replace('_', ' ')}")
            return f"{ending}: {result.error}" if result.error else ending
        if last.kind == "gave_up":
            return ": ".join(
                filter(None, (f"The {'teacher' if last.verdict else 'program'} gave up", last.said))
            )
        return "It was declared done, but was not" if result.claimed else "It ended unsolved"

    def _sign_in(self, event: events.Event) -> str:
        match event:
            case events.Recovery(rung="correct"):
                return event.fault
            case events.Shadow(refused=True):
                return f"it ran unreviewed, and the teacher would have refused it: {event.evidence}"
            case events.Intervention(hook="program", effect="failed"):
                return f"a program crashed: {event.detail}"
            case events.Decision() if "stall" in event.reasons:
                return "the arm stopped making progress"
            case Receipt() if event.refusal:
                return f"the limit gate refused {event.refusal}"
            case Receipt():
                return self._empty_hand(event)
        return ""

    def _empty_hand(self, receipt: Receipt) -> str:
        before_m, self._widths_m = self._widths_m, {arm.name: arm.width_m for arm in receipt.measured}
        for name, width_m in self._widths_m.items():
            if before_m.get(name, 0.0) > EMPTY_HAND_M >= width_m:
                return of_arm(name, "the gripper closed on nothing")
        return ""
