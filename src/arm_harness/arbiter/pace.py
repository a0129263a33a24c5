"""An episode's counters: what has run since the last review, and how long the present stage has lasted."""

from dataclasses import dataclass, field


@dataclass
class Pace:
    steps: int = 0
    settled: int = 0
    """The decisions that led to a review or to motion."""
    unseen_steps: int = 0
    """Steps that ran with no approval since the moment that the teacher last judged."""
    longest_unseen_steps: int = 0
    unreviewed_steps: int = 0
    unreviewed_chunks: int = 0
    all_well: float = 1.0
    """The predicted chance that no fault is among those chunks."""
    idle_chunks: int = 0
    after_fault: bool = False
    stage: str = ""
    steps_in_stage: int = 0
    stage_lengths: list[tuple[str, int]] = field(default_factory=list)

    def moved(self, steps: int, *, seen: bool) -> None:
        self.steps += steps
        self.steps_in_stage += steps
        if not seen:
            self.unseen_steps += steps
            self.longest_unseen_steps = max(self.longest_unseen_steps, self.unseen_steps)

    def restart_gap(self) -> None:
        self.unreviewed_steps, self.unreviewed_chunks, self.all_well = 0, 0, 1.0

    def enter(self, stage: str) -> None:
        if stage == self.stage:
            return
        if self.stage and self.steps_in_stage:
            self.stage_lengths.append((self.stage, self.steps_in_stage))
        self.stage, self.steps_in_stage = stage, 0
