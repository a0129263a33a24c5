"""A node that records the pictures and joints at every step, for `evidence.every_frame`.

It only listens. As a process of its own, it takes no time from the episode loop.
"""

import tempfile
from collections import deque
from pathlib import Path
from typing import Any

from arm_harness_ros import msg
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

from arm_harness.control.chunk import TICK_S
from arm_harness.evidence.folder import FRAMES_NAME
from arm_harness.evidence.frames import ArmFrame, FrameWriter
from arm_harness.ros.driver.joint_states import JointTable
from arm_harness.ros.loop.cameras import CameraFeed
from arm_harness.ros.nodes.base import HarnessNode
from arm_harness.ros.nodes.process import run_node

TAIL_STEPS = 4
"""Recorded after the last commanded step, while the arm brakes. Nothing is recorded while it then waits."""


class FrameRecorder(HarnessNode):
    def __init__(self) -> None:
        super().__init__("frame_recorder")
        hardware = self.settings.hardware
        self._joints = JointTable(self.robot, hardware.joints_timeout_s)
        for topic in self.robot.ros.joint_states:
            self.subscribe(JointState, topic, self._joints.hear, qos_profile_sensor_data)
        self._feeds = [CameraFeed(self, camera) for camera in self.robot.cameras]
        self._commanded: deque[tuple[tuple[float, ...], bool]] = deque()
        """For each step that is still to run, the grippers' widths and whether it is a correction."""
        self._tail: list[tuple[tuple[float, ...], bool]] = []
        self._writer: FrameWriter | None = None
        out = Path(self.settings.out)
        out.mkdir(parents=True, exist_ok=True)
        self._drafts = tempfile.TemporaryDirectory(dir=out, prefix=".frames")
        self._draft = Path(self._drafts.name, FRAMES_NAME)
        self.subscribe(msg.Command, "arbiter/command", self._hear_command, 100)
        self.subscribe(msg.Receipt, "arbiter/receipt", self._hear_receipt, 100)
        self.subscribe(msg.Result, "arbiter/result", self._hear_result)
        self.every(TICK_S / hardware.speed if hardware.enabled else TICK_S, self._record_step)

    def _hear_command(self, command: Any) -> None:
        is_correction = command.chunk.source != "student"
        steps = zip(*(path.widths_m for path in command.chunk.paths), strict=True)
        self._commanded.extend((widths_m, is_correction) for widths_m in steps)

    def _hear_receipt(self, receipt: Any) -> None:
        if receipt.steps == 0:
            self._commanded.clear()

    def _record_step(self) -> None:
        for feed in self._feeds:
            if not feed.image.connected:
                feed.image.connect()
        if self._commanded:
            widths_m, is_correction = self._commanded.popleft()
            self._tail = [(widths_m, is_correction)] * TAIL_STEPS
        elif self._tail:
            widths_m, is_correction = self._tail.pop()
        else:
            return
        # Without these the arbiter ends the episode, and says why.
        if self._joints.problem() or any(feed.image.stamp_ns < 0 for feed in self._feeds):
            return
        reading, longest_px = self._joints.read(), self.settings.hardware.image_px
        self._writer = self._writer or FrameWriter(self._draft)
        self._writer.add(
            ArmFrame(
                joints_rad=reading.joints_rad,
                widths_m=reading.widths_m,
                pictures={feed.name: feed.picture(None, longest_px).rgb for feed in self._feeds},
                commanded_widths_m=widths_m,
                is_correction=is_correction,
            )
        )

    def _hear_result(self, result: Any) -> None:
        self._commanded.clear()
        self._tail.clear()
        if self._writer:
            self._writer.close()
            self._writer = None
            self._draft.replace(Path(result.dir, FRAMES_NAME))

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._drafts.cleanup()


if __name__ == "__main__":
    run_node(FrameRecorder)
