"""The listener that writes an episode's folder."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np

from arm_harness.control.chunk import TICK_NS, Receipt
from arm_harness.errors import BadInput, Stopped
from arm_harness.evidence import messages, ros_types, topics
from arm_harness.evidence.bag import Bag
from arm_harness.evidence.skips import SkipCounter
from arm_harness.evidence.summary import Ending, Summary
from arm_harness.harness.events import Braked, Command, Event, Result, Started, topic_of
from arm_harness.observation import Observation
from arm_harness.robot.profile import Robot
from arm_harness.settings.scene_file import read_scene
from arm_harness.teacher.request import Request

SCENE_NAME = "scene.xml"
EVENT_GAP_NS = 1000
"""Events of one tick are this far apart, so that tools which sort by time keep their order."""
_FLUSHED = (Started, Request, Command, Receipt, Braked)
"""These come before each wait, and after each motion."""

Track = Callable[[Event, int], None]
"""Writes topics of its own for an event, at a time in nanoseconds."""


class Recorder:
    """In lockstep, the recording's clock starts at the wall time and then advances 50 ms a tick."""

    def __init__(
        self,
        folder: Path,
        summary: Summary,
        *,
        robot: Robot | None,
        scene: Path | None,
        make_markers: Callable[[Bag], Track] | None,
    ) -> None:
        _prepare_types()
        self._folder, self._summary = folder, summary
        self._now_ns = self._lockstep_ns = time.time_ns()
        self._bag = Bag(folder, photographs=summary.world in ("hardware", "foreign"))
        self._cameras = topics.CameraTopics(self._bag, robot.base_frame if robot else "base")
        self._robot = topics.RobotTopics(self._bag, robot, self._now_ns) if robot else None
        self._markers = make_markers(self._bag) if make_markers else None
        self._counter = SkipCounter()
        self._observed = self._failed = False
        if scene:
            with suppress(BadInput):  # On hardware, and on another host, nothing needs it.
                self._bag.attach(SCENE_NAME, "application/xml", read_scene(scene).encode(), self._now_ns)
        self._bag.flush()
        summary.write(folder)

    def __call__(self, event: Event) -> None:
        if self._failed:
            return
        try:
            self._record(event)
        except OSError as error:
            self._failed = True
            raise Stopped(f"cannot record in {self._folder}: {error.strerror}") from error
        except BadInput as error:
            self._failed = True
            raise Stopped(f"cannot record: {error}") from error

    def close(self) -> None:
        with suppress(OSError):
            self._bag.close()

    def _record(self, event: Event) -> None:
        self._advance_clock(event)
        self._write_joints(event)
        self._write_event(event)
        self._counter(event)
        if self._markers:
            self._markers(event, self._now_ns)
        if isinstance(event, _FLUSHED):
            self._bag.flush()
        elif isinstance(event, Result):
            self._bag.close()
            self._summary.result = Ending(**event.as_json())
            self._summary.skips = self._counter.skips
            self._summary.write(self._folder)

    def _advance_clock(self, event: Event) -> None:
        receipt = receipt_of(event)
        if receipt:
            self._lockstep_ns += len(receipt.joints_rad) * TICK_NS
        clock_ns = self._lockstep_ns if self._summary.world == "lockstep" else time.time_ns()
        self._now_ns = max(self._now_ns + EVENT_GAP_NS, clock_ns)

    def _write_joints(self, event: Event) -> None:
        if self._robot is None:
            return
        receipt = receipt_of(event)
        if receipt and len(receipt.joints_rad):
            self._robot.motion(receipt.joints_rad, receipt.measured, self._now_ns)
        elif isinstance(event, Observation) and not self._observed:
            joints_rad = np.concatenate([arm.joints_rad for arm in event.arms])
            self._robot.motion(joints_rad[None], event.arms, self._now_ns)
            self._observed = True

    def _write_event(self, event: Event) -> None:
        cameras, now_ns, cls = self._cameras, self._now_ns, type(event)
        light = topics.with_images(
            event, partial(cameras.observed, time_ns=now_ns), partial(cameras.sent, time_ns=now_ns)
        )
        self._bag.write(f"/{topic_of(cls)}", messages.type_name(cls), messages.to_fields(light), now_ns)


def receipt_of(event: Event) -> Receipt | None:
    """What a chunk or a brake did."""
    if isinstance(event, Braked):
        return event.receipt
    return event if isinstance(event, Receipt) else None


def _prepare_types() -> None:
    standard = (topics.IMAGE, topics.CAMERA_INFO, topics.JOINT_STATE, topics.TRANSFORMS)
    for type_name in (*map(messages.type_name, get_args(Event)), *standard):
        ros_types.prepare(type_name)
