"""What the live view knows of one episode.

The episode's thread writes it and the view's threads read it. They share no lock that could hold the arm.
"""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arm_harness.brief import Brief
from arm_harness.evidence.recorder import receipt_of
from arm_harness.geometry import Floats
from arm_harness.harness import events
from arm_harness.harness.calls import Bill
from arm_harness.observation import ArmState, Observation
from arm_harness.robot.profile import Robot
from arm_harness.teacher.contract import Answer
from arm_harness.teacher.request import Request
from arm_harness.views.failure import Diagnosis
from arm_harness.views.markers import Markers

MAX_WAITING_POSES = 200


@dataclass(frozen=True, eq=False)
class ArmPose:
    """`due_s` is when to show it, on the monotonic clock. The joints are those of each arm in turn."""

    due_s: float
    joints_rad: Floats
    widths_m: tuple[float, ...]


class Watch:
    """A listener. A receipt's joint positions are played back `shown_step_s` apart."""

    def __init__(self, robot: Robot | None, brief: Brief, shown_step_s: float, number: int) -> None:
        self.number = number
        self.robot, self.brief, self._shown_step_s = robot, brief, shown_step_s
        self.diagnosis, self.markers, self.spent = Diagnosis(), Markers(robot), Bill()
        self.title = ""
        self.seen: Observation | None = None
        self.poses: deque[ArmPose] = deque(maxlen=MAX_WAITING_POSES)

    def __call__(self, event: events.Event) -> None:
        self.diagnosis(event)
        self.markers(event)
        self._count(event)
        for cell in self.diagnosis.timeline.cells[-3:-1]:
            cell.seen = None  # Only the latest pictures are shown, and a long episode has many.
        receipt = receipt_of(event)
        if receipt:
            self._play(receipt.joints_rad, receipt.measured)
        elif isinstance(event, events.Started):
            self.title = f"{event.task}, seed {event.seed}"
        elif isinstance(event, Observation):
            if self.seen is None and event.arms:
                self._play(np.concatenate([arm.joints_rad for arm in event.arms])[None], event.arms)
            self.seen = event

    def _count(self, event: events.Event) -> None:
        """Only the result tells what shadow calls and cancelled calls cost."""
        if isinstance(event, Request | events.Shadow):
            self.spent.calls += 1
        elif isinstance(event, Answer):
            self.spent.add(event.usage)
        elif isinstance(event, events.Result):
            calls, tokens = event.teacher_calls + event.shadow_calls, event.tokens + event.shadow_tokens
            self.spent = Bill(calls, tokens, event.cost_usd, event.tokens_estimated, event.priced)

    def _play(self, joints_rad: Floats, arms: Sequence[ArmState]) -> None:
        now_s, widths_m = time.monotonic(), tuple(arm.width_m for arm in arms)
        for step, row in enumerate(joints_rad):
            self.poses.append(ArmPose(now_s + step * self._shown_step_s, row, widths_m))
