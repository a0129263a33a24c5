"""Turns an episode's events into the frames of a video, and writes those as an MP4 that browsers play."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import av

from arm_harness.evidence.recorder import receipt_of
from arm_harness.evidence.summary import Summary
from arm_harness.harness import events
from arm_harness.observation import CameraImage, Observation, Pixels
from arm_harness.teacher.contract import Answer
from arm_harness.teacher.request import Request
from arm_harness.util.files import write_whole
from arm_harness.views.failure import Diagnosis, outcome
from arm_harness.views.terms import KINDS, Kind, counted, is_privileged
from arm_harness.views.video_frame import HEIGHT_PX, WIDTH_PX, Words, draw_frame

FRAMES_PER_S = 20
APPROVAL_S, REFUSAL_S, ENDING_S = 0.15, 1.5, 2.0
"""How long the picture stands still for each. The teacher's real wait is left out."""
_OUTCOME_COLOURS = {True: KINDS["released"].colour, False: KINDS["blocked"].colour, None: (200, 205, 215)}

Screen: TypeAlias = Callable[[Pixels, float], None]
"""Takes a frame, and the seconds for which it stays."""


class Film:
    """A listener. It holds each recorded picture until the next, unless `show` feeds it others."""

    def __init__(self, screen: Screen, summary: Summary, heading: str = "") -> None:
        self._screen, self._step_s = screen, summary.step_s
        self._heading = heading or f"{summary.name}, seed {summary.seed}"
        self._call = (
            "privileged teacher call" if is_privileged(summary.identity.get("teacher")) else "teacher call"
        )
        self._diagnosis = Diagnosis()
        self._images: Sequence[CameraImage] = ()
        self._is_fed = False
        self._calls = 0

    def __call__(self, event: events.Event) -> None:
        self._diagnosis(event)
        cells, receipt = self._diagnosis.timeline.cells, receipt_of(event)
        for cell in cells[-3:-1]:
            cell.seen = None  # A long episode's pictures would fill the memory.
        if isinstance(event, Observation) and not self._is_fed:
            self._images = event.images
        elif isinstance(event, Request):
            self._calls += 1
        elif isinstance(event, Answer) and cells[-1].verdict:
            self._hold(APPROVAL_S if cells[-1].kind == "approved" else REFUSAL_S)
        elif isinstance(event, events.Result):
            self._hold(ENDING_S)
        elif receipt and receipt.refusal:
            self._hold(REFUSAL_S)
        elif receipt and not self._is_fed:
            self._hold((len(receipt.joints_rad) or receipt.steps) * self._step_s)

    def show(self, images: Sequence[CameraImage], steps: int) -> None:
        self._images, self._is_fed = images, True
        self._hold(steps * self._step_s)

    def _caption(self) -> tuple[Kind, str]:
        cells, result = self._diagnosis.timeline.cells, self._diagnosis.result
        if result:
            return Kind(outcome(result.success), _OUTCOME_COLOURS[result.success], ""), self._diagnosis.why
        if cells:
            return KINDS[cells[-1].kind], cells[-1].said or cells[-1].why
        return KINDS["proposed"], ""

    def _hold(self, seconds: float) -> None:
        cells = self._diagnosis.timeline.cells
        traces = cells[-1].traces if cells and not self._diagnosis.result else []
        kind, text = self._caption()
        words = Words(
            heading=self._heading,
            counter=counted(self._calls, self._call),
            label=kind.label,
            colour=kind.colour,
            text=text,
            kinds=tuple(cell.kind for cell in cells),
        )
        self._screen(draw_frame(self._images, traces, words), seconds)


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
