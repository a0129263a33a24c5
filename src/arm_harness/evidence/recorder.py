"""The listener that writes an episode's folder: summary.json and episode.mcap."""

import itertools
import re
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from arm_harness.core.chunk import TICK_NS, Receipt
from arm_harness.core.errors import BadInput, Stopped
from arm_harness.core.events import Braked, Command, Event, Result, Started
from arm_harness.core.observation import CameraImage, Observation, Pixels
from arm_harness.core.request import Request
from arm_harness.evidence import messages
from arm_harness.evidence.additions import additions
from arm_harness.evidence.bag import Bag
from arm_harness.evidence.cdr import MessageType
from arm_harness.evidence.skips import SkipCounter
from arm_harness.evidence.summary import Ending, Summary
from arm_harness.evidence.topics import Views
from arm_harness.robot.profile import Robot

BAG_NAME = "episode.mcap"
SCENE_NAME = "scene.xml"
ADDITIONS_TOPIC = "/arbiter/additions"
EVENT_GAP_NS = 1000
"""Events of one tick are this far apart, so that tools which sort by time keep their order."""
REMEMBERED_IMAGES = 8
_FLUSHED = (Started, Request, Command, Receipt, Braked)
"""These come before each wait, and after each motion."""


Track = Callable[[Event, int], None]
"""Writes topics of its own for an event, at a time in nanoseconds."""


def new_folder(out: Path, name: str) -> Path:
    """Making a folder either succeeds or fails, so parallel runs cannot get the same one."""
    out.mkdir(parents=True, exist_ok=True)
    for run in itertools.count(1):
        folder = out / (name if run == 1 else f"{name}-run{run}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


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
        self._folder, self._summary, self._lockstep = folder, summary, summary.world == "lockstep"
        self._now_ns = self._tick_ns = time.time_ns()
        self._bag = Bag(folder / BAG_NAME)
        self._views = Views(self._bag, robot, self._now_ns)
        if scene:
            with suppress(FileNotFoundError):  # On hardware, and on another host, nothing needs it.
                self._bag.attach(SCENE_NAME, "application/xml", scene.read_bytes(), self._now_ns)
        self._bag.flush()
        summary.write(folder)
        self._counter = SkipCounter()
        self._markers = make_markers(self._bag) if make_markers else None
        self._stored: dict[str, deque[tuple[Pixels, int]]] = defaultdict(
            lambda: deque(maxlen=REMEMBERED_IMAGES)
        )
        self._failed = False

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
        receipt = event.receipt if isinstance(event, Braked) else event
        moved = receipt if isinstance(receipt, Receipt) and len(receipt.joints_rad) else None
        self._tick_ns += len(moved.joints_rad) * TICK_NS if moved else 0
        self._now_ns = max(self._now_ns + EVENT_GAP_NS, self._tick_ns if self._lockstep else time.time_ns())
        if moved:
            self._views.motion(moved.joints_rad, moved.reached_width_m, self._now_ns)
        self._counter(event)
        topic, kind = _CHANNELS[type(event)]
        stored = self._without_pixels(event)
        added = additions(stored)
        if added:
            self._bag.write(ADDITIONS_TOPIC, _ADDITIONS, {"topic": topic, "json": added}, self._now_ns)
        self._bag.write(topic, kind, messages.to_fields(stored), self._now_ns)
        if self._markers:
            self._markers(event, self._now_ns)
        if isinstance(event, _FLUSHED):
            self._bag.flush()
        elif isinstance(event, Result):
            self._bag.close()
            self._summary.result, self._summary.skips = Ending(**event.as_json()), self._counter.skips
            self._summary.write(self._folder)

    def _without_pixels(self, event: Event) -> Event:
        if isinstance(event, Observation):
            if not self._stored:
                self._views.motion(event.arm.joints_rad[None], event.arm.width_m, self._now_ns)
            self._views.calibration(event.images, self._now_ns)
            return replace(event, images=tuple(self._store(image, "cameras") for image in event.images))
        if isinstance(event, Request):
            seen = replace(event.observation, images=tuple(map(self._as_sent, event.observation.images)))
            return replace(event, observation=seen, before=tuple(map(self._as_sent, event.before)))
        return event

    def _as_sent(self, image: CameraImage) -> CameraImage:
        """Unless it was resized, a request's image is one that an observation has stored."""
        for rgb, sequence in reversed(self._stored[image.name]):
            if rgb is image.rgb or np.array_equal(rgb, image.rgb):
                return _reference(image, sequence)
        return self._store(image, "sent")

    def _store(self, image: CameraImage, group: str) -> CameraImage:
        sequence = self._views.image(f"/{group}/{image.name}/image_raw", image.name, image.rgb, self._now_ns)
        self._stored[image.name].append((image.rgb, sequence))
        return _reference(image, sequence)


def _reference(image: CameraImage, sequence: int) -> CameraImage:
    """An empty array whose shape, (0, sequence), names the Image message that has the pixels."""
    return replace(image, rgb=np.empty((0, sequence), np.uint8))


def _channel(cls: type) -> tuple[str, MessageType]:
    name = re.sub(r"(?<=.)([A-Z])", r"_\1", cls.__name__).lower()
    return f"/arbiter/{name}", MessageType(messages.type_name(cls), messages.definition(cls))


_CHANNELS = {cls: _channel(cls) for cls in get_args(Event)}
_ADDITIONS = MessageType(f"{messages.PACKAGE}/msg/Additions", messages.source("Additions"))
