"""Opens the live view for a run, and connects each of the run's episodes to it.

A process has at most one view. It is opened where the run begins, and every Runner then finds it here.
"""

import os
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from arm_harness.errors import BadInput
from arm_harness.harness.events import Listener
from arm_harness.harness.plant import Parts
from arm_harness.run.setup import AnySetup, ForeignSetup
from arm_harness.settings.schema import Settings
from arm_harness.teacher.contract import Answer, Call, Teacher
from arm_harness.teacher.human import Inbox
from arm_harness.teacher.request import Request
from arm_harness.views.terms import is_privileged

if TYPE_CHECKING:
    from arm_harness.views.live.view import LiveView, Remote

_open: list["LiveView"] = []


@contextmanager
def live_view(
    settings: Settings, *, episodes: int | None = None, remote: "Remote | None" = None
) -> Iterator[None]:
    """Nothing happens without `settings.view`, or inside another. `episodes` are those to come, if known."""
    if not settings.view or _open:
        yield
        return
    from arm_harness.views.live.totals import Intent
    from arm_harness.views.live.view import LiveView

    margin = settings.max_loss if settings.mode.name == "learned" else None
    intent = Intent(
        episodes=episodes, margin_points=margin, budget_usd=settings.budget, resumes=settings.resume
    )
    with closing(LiveView(settings.live, intent, remote=remote)) as view:
        print(f"live view: {view.url}", file=sys.stderr, flush=True)
        if settings.live.open_browser and sys.stderr.isatty() and _has_desktop():
            threading.Thread(target=webbrowser.open, args=[view.url], daemon=True).start()
        _open.append(view)
        try:
            yield
        finally:
            _open.clear()


def watched(settings: Settings, parts: Parts) -> Parts:
    """The parts, with a teacher whose wait the stop button can end and whom the page can answer for."""
    if not settings.view:
        return parts
    if not _open:
        raise BadInput("view works only with sim, serve and the launch files")
    answer_from_page(parts.teacher)
    return replace(parts, teacher=StoppableTeacher(parts.teacher, _open[0].check_stop))


def answer_from_page(teacher: Teacher | None) -> None:
    if _open and isinstance(teacher, Inbox):
        _open[0].inbox = teacher


def watchers(setup: AnySetup) -> list[Listener]:
    """For one episode."""
    if not setup.settings.view:
        return []
    _open[0].privileged_teacher = isinstance(setup, ForeignSetup) and is_privileged(setup.teacher)
    return [_open[0].listener(setup.robot, setup.brief, step_s=setup.step_s, lockstep=setup.lockstep)]


def _has_desktop() -> bool:
    """Without one, Python would start a text browser in the run's own terminal."""
    return sys.platform != "linux" or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ


@dataclass(frozen=True)
class StoppableTeacher:
    """A wait for its answer ends when `check_stop` raises."""

    teacher: Teacher
    check_stop: Callable[[], None]

    def submit(self, request: Request) -> Call:
        return _StoppableCall(self.teacher.submit(request), self.check_stop)


@dataclass(frozen=True)
class _StoppableCall:
    call: Call
    check_stop: Callable[[], None]

    def poll(self, wait_s: float) -> Answer | None:
        answer = self.call.poll(wait_s)
        if answer is None:
            self.check_stop()
        return answer

    def cancel(self) -> None:
        self.call.cancel()
