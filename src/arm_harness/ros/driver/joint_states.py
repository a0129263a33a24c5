"""One reading of the profile's joints from JointState messages, whatever their order, gaps and publishers."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_harness.control.driver_clock import DriverClock
from arm_harness.control.progress import OUT_OF_STEP_S
from arm_harness.errors import ArmFault
from arm_harness.observation import JointReading
from arm_harness.robot.profile import Robot


@dataclass(slots=True)
class _Sample:
    position: float
    speed: float
    stamp_ns: int
    heard_s: float
    finite: bool = True


class JointTable:
    def __init__(
        self,
        robot: Robot,
        timeout_s: float,
        steady_s: Callable[[], float] = time.monotonic,
        host_ns: Callable[[], int] = time.time_ns,
    ) -> None:
        arms = robot.by_arm.values()
        self._clocks = {arm.joints[0]: DriverClock(host_ns) for arm in arms}
        self.clock = self._clocks[robot.joints[0]]
        self._grippers = [arm.gripper for arm in arms]
        self._robot, self._timeout_s, self._steady_s = robot, timeout_s, steady_s
        fingers = [gripper.joint for gripper in self._grippers]
        self._samples: dict[str, _Sample | None] = dict.fromkeys((*robot.joints, *fingers))
        joints = robot.description.joints.values()
        self._continuous = {joint.name for joint in joints if joint.kind == "continuous"}
        self._topics = " or ".join(robot.ros.joint_states)

    def hear(self, message: Any) -> None:
        stamp_ns = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
        now_s = self._steady_s()
        speeds = message.velocity if len(message.velocity) == len(message.name) else ()
        positions = message.position if len(message.position) == len(message.name) else ()
        for i, (name, position) in enumerate(zip(message.name, positions, strict=False)):
            if name in self._samples:
                self._update(name, position, speeds[i] if speeds else math.nan, stamp_ns, now_s)

    def _update(self, name: str, position: float, speed: float, stamp_ns: int, now_s: float) -> None:
        last = self._samples[name]
        if not math.isfinite(position):
            if last:
                last.finite = False
            return
        if last and stamp_ns == last.stamp_ns != 0:
            return  # a relay repeating a dead driver's last message
        if name in self._clocks:
            self._clocks[name].hear(stamp_ns)
        if last and name in self._continuous:
            position += math.tau * round((last.position - position) / math.tau)
        if not math.isfinite(speed):
            span_s = (stamp_ns - last.stamp_ns) / 1e9 if last else 0.0
            speed = (position - last.position) / span_s if last and span_s > 0 else 0.0
        self._samples[name] = _Sample(position, speed, stamp_ns, now_s)

    def problem(self) -> str:
        """Why there is no reading, or an empty string."""
        missing = [name for name, sample in self._samples.items() if sample is None]
        if missing:
            return f"no position for {', '.join(missing)} on {self._topics}"
        now_s = self._steady_s()
        for name, sample in self._samples.items():
            assert sample is not None
            if not sample.finite:
                return f"the position of {name} on {self._topics} is not finite"
            age_s = now_s - sample.heard_s
            if age_s > self._timeout_s:
                return f"{name} was last heard on {self._topics} {age_s:.1f} s ago"
        return ""

    def skew(self) -> str:
        """How the arms' drivers disagree about the time, by which they would run one goal out of step."""
        for name, clock in self._clocks.items():
            apart_s = abs(clock.offset_ns - self.clock.offset_ns) / 1e9
            if apart_s > OUT_OF_STEP_S:
                first = self._robot.joints[0]
                return f"{name} is stamped {apart_s:.3g} s apart from {first}: synchronise the clocks"
        return ""

    def read(self) -> JointReading:
        problem = self.problem()
        if problem:
            raise ArmFault(problem)
        samples, count = [sample for sample in self._samples.values() if sample], len(self._robot.joints)
        arm, fingers = samples[:count], zip(self._grippers, samples[count:], strict=True)
        return JointReading(
            stamp_ns=max(sample.stamp_ns for sample in arm),
            joints_rad=np.array([sample.position for sample in arm]),
            speeds_rad_s=np.array([sample.speed for sample in arm]),
            widths_m=tuple(gripper.width_of(finger.position) for gripper, finger in fingers),
        )
