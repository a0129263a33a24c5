"""Why an episode failed, and the moment at which it began to."""

from arm_harness.control.chunk import Receipt
from arm_harness.harness import events
from arm_harness.views.terms import of_arm
from arm_harness.views.timeline import Cell, Timeline

EMPTY_HAND_M = 0.002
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


def outcome(success: bool | None) -> str:
    return {True: "solved", False: "failed", None: "unscored"}[success]


class Diagnosis:
    """A listener that feeds `timeline`, and remembers the first sign of trouble since all was last well."""

    def __init__(self) -> None:
        self.timeline = Timeline()
        self.result: events.Result | None = None
        self._sign: tuple[Cell, str] | None = None
        self._widths_m: dict[str, float] = {}

    def __call__(self, event: events.Event) -> None:
        self.timeline(event)
        sign = self._sign_in(event)
        if isinstance(event, events.Result):
            self.result = event
            if self._sign and self.moment is self._sign[0]:
                self._sign[0].alert = self._sign[0].alert or "the first sign of trouble"
        elif isinstance(event, events.Recovery) and event.rung == "cleared":
            self._sign = None
        elif sign and not self._sign and self.timeline.cells:
            self._sign = self.timeline.cells[-1], sign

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
        elif not result.error and not result.teacher_calls:
            sentences.append("No teacher watched, and nothing recorded shows where it began")
        return " ".join(f"{each.rstrip('.')}." for each in sentences)

    def _ending(self, result: events.Result) -> str:
        last = self.timeline.cells[-1]
        if result.end_reason != "finished":
            ending = _ENDINGS.get(result.end_reason, f"It ended with {result.end_reason.replace('_', ' ')}")
            return f"{ending}: {result.error}" if result.error else ending
        if last.kind == "gave_up":
            return f"The teacher gave up: {last.said}"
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
