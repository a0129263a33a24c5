"""Decides whether the arm may move: the latch, the watchdogs' tick, and the one stop. It imports no ROS."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Protocol

from arm_harness.control.chunk import Setpoint
from arm_harness.control.controller import Controller
from arm_harness.control.hardware import Time
from arm_harness.errors import ArmFault, Fault, Stopped
from arm_harness.settings.hardware import HardwareSettings

DISARMED = "disarmed until `resume` is called"
RESUME_AFTER_S = 0.25
"""So soon after a stop, a resume may be an older message, or somebody may still be holding the button."""
POLL_S = 0.005


class Drive(Protocol):
    """What the supervisor needs of the driver beneath the controller."""

    def missing(self) -> str:
        """Why the driver cannot be used, or an empty string."""

    def unrest(self) -> str:
        """What shows that the arm is moving, or an empty string. Each call looks at the joints."""

    def is_still(self) -> bool:
        """Whether it has shown nothing of the kind for long enough to be at rest."""

    def refresh(self) -> None:
        """Forget the last episode."""

    def watch(self) -> None:
        """Raises ArmFault if the arm or the gripper is not doing what it was told."""

    def watch_stop(self) -> bool:
        """Whether the arm has come to rest since the halt. Raises ArmFault once it should have."""


class Supervisor:
    """`announce` hears each change of the latch."""

    def __init__(
        self,
        controller: Controller,
        drive: Drive,
        time: Time,
        limits: HardwareSettings,
        announce: Callable[[Fault | None], None],
    ) -> None:
        self._controller, self._drive, self._time = controller, drive, time
        self._limits, self._announce = limits, announce
        self.latch: Fault | None = None
        """Set by a stop or a fault, and cleared only by `resume`."""
        self.held: Fault | None = Stopped("no episode has begun")
        """Set by any halt, and cleared only by `begin`, which plans afresh from the measured joints."""
        self.stopping = False
        """The arm has been told to stop, and has not yet been seen at rest."""
        self._stop_failure: ArmFault | None = None
        self._working = False
        self._tripped_s = -RESUME_AFTER_S
        self._set_latch(Stopped(DISARMED) if limits.enabled else None)

    def hold(self, cause: Fault | None = None) -> None:
        """The one stop routine. It does not wait: `tick` and `await_rest` see that the arm stops.

        The running job, if any, ends with the cause at its next wait.
        """
        self.held = self.latch or cause or Stopped("the arm was told to hold")
        self.stopping, self._stop_failure = True, None
        with contextlib.suppress(ArmFault):  # unreadable joints, which the watch on the stop reports
            self._controller.stop()

    def release(self) -> None:
        """Ends an episode. Between episodes an armed robot may be another client's, and is left alone."""
        if self.held is None or self.latch:
            self.hold()

    def trip(self, cause: Fault) -> None:
        """Holds the arm, and latches."""
        self.hold(cause)
        self._tripped_s = self._time.steady_s()
        if self.latch is None:
            self._set_latch(cause)

    def await_rest(self) -> None:
        """Raises ArmFault if the arm was not seen to stop."""
        while self.stopping:
            self._time.pause(POLL_S)
            self._watch_stop()
        if self._stop_failure:
            raise self._stop_failure.with_traceback(None)

    def _watch_stop(self) -> None:
        if not self.stopping:
            return
        try:
            self.stopping = not self._drive.watch_stop()
        except ArmFault as fault:
            self.stopping, self._stop_failure = False, fault
            self.held = fault
            self._set_latch(fault)

    def resume(self) -> str:
        """Clears the latch, or returns why not."""
        self._watch_stop()  # in lockstep, no tick does
        if self.stopping or self._time.steady_s() - self._tripped_s < RESUME_AFTER_S:
            return "a stop has only just arrived"
        obstacle = self._drive.missing()
        if obstacle:
            return obstacle
        unrest = self._drive.unrest() if self.latch else ""
        if unrest:
            return f"the arm is not at rest: {unrest}"
        self._stop_failure = None
        self._set_latch(None)
        return ""

    def _set_latch(self, cause: Fault | None) -> None:
        self.latch = cause
        self._announce(cause)

    def tick(self) -> None:
        """Call this at 20 Hz on the wall clock."""
        self._watch_stop()
        if self.held is None:
            try:
                self._drive.watch()
                self._controller.send_due_grips()
            except ArmFault as fault:
                self.trip(fault)
            return
        self._drive.unrest()  # so that `resume` and `begin` know of the last moments
        if self._limits.enabled and self.latch is None and not self.stopping:
            # Otherwise a driver that came back would find the arm still armed.
            obstacle = self._drive.missing()
            if obstacle:
                self._set_latch(ArmFault(obstacle))

    def begin(self) -> Setpoint:
        """Starts an episode from rest. It waits for no driver, so the arm starts now or not at all."""
        if self.latch is None:
            obstacle = self._drive.missing()
            if obstacle:
                self.trip(ArmFault(obstacle))
            else:
                self.release()
                self.await_rest()
                self._await_others()
        if self.latch:
            raise self.latch.with_traceback(None)
        self.held = None
        with self.working():
            self._drive.refresh()
            return self._controller.begin()

    def _await_others(self) -> None:
        """Another client may still be moving the arm. That is no fault of the arm's, so nothing latches."""
        deadline_s = self._time.steady_s() + self._limits.stop_timeout_s
        while not (self.latch or self._drive.is_still()):
            if self._time.steady_s() > deadline_s:
                why = self._drive.unrest() or "no new joint states have come"
                raise ArmFault(f"no episode can begin until the arm is at rest: {why}")
            self._time.pause(POLL_S)

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Around a job that needs a begun episode. A halt ends the job, and a fault of its own latches."""
        self._working = True
        try:
            self.check()
            yield
        except ArmFault as fault:
            if self.held is None:
                self.trip(fault)
            raise
        finally:
            self._working = False

    def check(self) -> None:
        """Every wait calls this."""
        if self._working and self.held:
            raise self.held.with_traceback(None)
