"""Turns an episode's events into the frames of a video, and writes those as an MP4 that browsers play."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import av

from arm_harness.core import events
from arm_harness.core.observation import CameraImage, Observation, Pixels
from arm_harness.core.request import Request
from arm_harness.core.review import Answer
from arm_harness.evidence.recorder import receipt_of
from arm_harness.util.files import write_whole
from arm_harness.views.failure import Diagnosis, outcome
from arm_harness.views.terms import KINDS, counted
from arm_harness.views.video_frame import HEIGHT_PX, WIDTH_PX, Words, draw_frame

FRAMES_PER_S = 20
APPROVAL_S, REFUSAL_S, ENDING_S = 0.15, 1.5, 2.0
"""How long the picture stands still for each. The teacher's real wait is left out."""
_OUTCOME_COLOURS = {True: KINDS["released"].colour, False: KINDS["blocked"].colour, None: (200, 205, 215)}

Screen: TypeAlias = Callable[[Pixels, float], None]
"""Takes a frame, and the seconds for which it stays."""


class Film:
    """A listener. Unless somebody calls `show` with a picture for each step, it holds the recorded ones."""

    def __init__(self, screen: Screen, step_s: float, heading: str = "") -> None:
        self._screen, self._step_s, self._heading = screen, step_s, heading
        self._diagnosis = Diagnosis()
        self._images: Sequence[CameraImage] = ()
        self._has_every_step = False
        self._calls = 0

    def __call__(self, event: events.Event) -> None:
        self._diagnosis(event)
        cells, receipt = self._diagnosis.timeline.cells, receipt_of(event)
        for cell in cells[-3:-1]:
            cell.seen = None  # A long episode's pictures would fill the memory.
        if isinstance(event, events.Started):
            self._heading = self._heading or f"{event.task}, seed {event.seed}"
        elif isinstance(event, Observation) and not self._has_every_step:
            self._images = event.images
        elif isinstance(event, Request):
            self._calls += 1
        elif isinstance(event, Answer) and cells[-1].verdict:
            self._hold(APPROVAL_S if cells[-1].kind == "approved" else REFUSAL_S)
        elif isinstance(event, events.Result):
            self._hold(ENDING_S)
        elif receipt and receipt.refusal:
            self._hold(REFUSAL_S)
        elif receipt and not self._has_every_step:
            self._hold((len(receipt.joints_rad) or receipt.steps) * self._step_s)

    def show(self, images: Sequence[CameraImage]) -> None:
        self._images, self._has_every_step = images, True
        self._hold(self._step_s)

    def _hold(self, seconds: float) -> None:
        cells, result = self._diagnosis.timeline.cells, self._diagnosis.result
        paths = []
        label, colour, text = "", KINDS["proposed"].colour, ""
        if result:
            label, colour, text = (
                outcome(result.success),
                _OUTCOME_COLOURS[result.success],
                self._diagnosis.why,
            )
        elif cells:
            kind = KINDS[cells[-1].kind]
            label, colour, text, paths = (
                kind.label,
                kind.colour,
                cells[-1].said or cells[-1].why,
                cells[-1].paths,
            )
        words = Words(
            heading=self._heading,
            counter=counted(self._calls, "teacher call"),
            label=label,
            colour=colour,
            text=text,
            kinds=tuple(cell.kind for cell in cells),
        )
        self._screen(draw_frame(self._images, paths, words), seconds)


@contextmanager
def mp4_screen(path: Path) -> Iterator[Screen]:
    """H.264 in 4:2:0, which every browser plays. The file appears whole, or not at all."""
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="mp4") as container:
        stream = container.add_stream(
            "libx264", rate=FRAMES_PER_S, options={"preset": "veryfast", "crf": "23"}
        )
        stream.width, stream.height, stream.pix_fmt = WIDTH_PX, HEIGHT_PX, "yuv420p"
        shown_s, frames = 0.0, 0

        def show(rgb: Pixels, seconds: float) -> None:
            nonlocal shown_s, frames
            shown_s += seconds
            frame = av.VideoFrame.from_ndarray(rgb, format="rgb24").reformat(format="yuv420p")
            while frames < max(round(shown_s * FRAMES_PER_S), 1):
                frame.pts = frames
                container.mux(stream.encode(frame))
                frames += 1

        yield show
        container.mux(stream.encode())
    write_whole(path, buffer.getvalue())
