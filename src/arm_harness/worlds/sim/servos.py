"""One simulated arm's servos: where its trajectory and its gripper's goal tell them to be."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arm_harness.geometry import Floats
from arm_harness.robot.profile import Robot
from arm_harness.worlds.sim.follower import Follower
from arm_harness.worlds.sim.robot_model import SERVO_LAG_S, Fingers
from arm_harness.worlds.sim.scene import STEP_NS

SLIP_OPENING_M = 0.006


class ArmServos:
    def __init__(self, arm: Robot, model: Any, data: Any) -> None:
        self._gripper, self._data, self.hand = arm.gripper, data, Fingers(arm)
        self._positions = np.array([model.joint(name).qposadr[0] for name in arm.joints])
        self._finger = model.joint(arm.gripper.joint).qposadr[0]
        self._joint_servos = [model.actuator(name).id for name in arm.joints]
        self._finger_servos = [model.actuator(joint.name).id for joint in self.hand.joints]
        self.reset()

    def reset(self) -> None:
        self._width_m = self.wanted_width_m = self._slip_width_m = self._gripper.open_width_m
        self.halt()

    def halt(self) -> None:
        self.follower: Follower | None = None
        self._held_rad = self._data.qpos[self._positions]

    def measured_width_m(self) -> float:
        return self._gripper.width_of(self._data.qpos.item(self._finger))

    def grip(self, width_m: float) -> None:
        self.wanted_width_m = min(max(width_m, 0.0), self._gripper.open_width_m)
        # A squeezing servo aims well inside the object. Opening starts from the fingers, not from there.
        self._width_m = max(self._width_m, min(self.wanted_width_m, self.measured_width_m()))

    def aim(self, targets: Floats, times_ns: NDArray[np.int64]) -> None:
        """Fills in its own columns of (physics steps, actuators)."""
        if self.follower:
            positions, speeds = self.follower.sample(times_ns)
            targets[:, self._joint_servos] = positions + SERVO_LAG_S * speeds
        else:
            targets[:, self._joint_servos] = self._held_rad
        # Stepped one at a time, so that the sums do not depend on how the ticks were batched.
        most_m = self._gripper.speed_m_s * STEP_NS / 1e9
        widths_m = np.full(len(targets), self.wanted_width_m)
        for step in range(len(targets)):
            if abs(self.wanted_width_m - self._width_m) <= most_m:
                self._width_m = self.wanted_width_m
                break
            self._width_m += math.copysign(most_m, self.wanted_width_m - self._width_m)
            widths_m[step] = self._width_m
        targets[:, self._finger_servos] = self.hand.at(widths_m[:, None])

    def slip(self, targets: Floats, *, slipping: bool) -> None:
        """Call this before each tick. While they slip, the fingers stand a little wider than they did."""
        if slipping:
            loose_m = min(self._slip_width_m + SLIP_OPENING_M, self._gripper.open_width_m)
            targets[:, self._finger_servos] = self.hand.at(loose_m)
        else:
            self._slip_width_m = self.measured_width_m()
