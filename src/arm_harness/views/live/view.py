"""The live view of a run: it follows the episodes' events, and passes on a stop or a person's verdict."""

import threading
import time
from dataclasses import asdict
from typing import Any, Protocol

from arm_harness.brief import Brief
from arm_harness.errors import Stopped
from arm_harness.evidence.recorder import receipt_of
from arm_harness.harness.events import Command, Event, Listener, Result
from arm_harness.observation import Observation
from arm_harness.robot.profile import Robot
from arm_harness.settings.evidence import LiveSettings
from arm_harness.teacher.human import Inbox
from arm_harness.views.live import panel
from arm_harness.views.live.scene import Scene
from arm_harness.views.live.server import PageServer
from arm_harness.views.live.totals import Intent, Totals
from arm_harness.views.live.watch import Watch
from arm_harness.views.pages import assemble
from arm_harness.views.terms import kinds_for_pages

FRAME_S = 0.05
STATE_S = 0.15
"""A page that asks again gets its answer this much later."""
OPEN_PAGE_S, LAST_LOOK_S = 5.0, 1.2
"""A page that asked within the first is open, and at the end gets the second to ask for the last state."""
STOP_PRESSED = "Stop was pressed in the live view"


class Remote(Protocol):
    """For an arm in another process, which may be moving while the episode's thread is busy."""

    def stop_arm(self) -> None: ...

    def pause(self, span_s: float) -> None: ...


class LiveView:
    """An episode in lockstep is slowed to the set speed, whatever any browser does."""

    def __init__(self, settings: LiveSettings, intent: Intent, *, remote: Remote | None = None) -> None:
        self._speed, self._remote = settings.speed, remote
        self.inbox: Inbox | None = None
        self.privileged_teacher = False
        self._running: list[Watch] = []
        self._shown: Watch | None = None
        self._totals, self._begun = Totals(intent), 0
        self._counting = threading.Lock()
        self._stopped, self._closed = threading.Event(), threading.Event()
        self._stop_pressed, self._asked_s = False, -OPEN_PAGE_S
        policy = "connect-src 'self'; worker-src 'self'; frame-src http://127.0.0.1:* http://localhost:*"
        page = assemble("live", ["question"], {"kinds": kinds_for_pages()}, allow=policy)
        self._server = PageServer(
            settings.port, page, self._state, {"stop": self._stop, "answer": self._answer}
        )
        self._scene = Scene(settings.port + 1 if settings.port else 0, self._server.secret)
        self._server.start()
        self._drawing = threading.Thread(target=self._draw, name="live-view-scene", daemon=True)
        self._drawing.start()
        self.url = self._server.url

    def listener(self, robot: Robot | None, brief: Brief, *, step_s: float, lockstep: bool) -> Listener:
        """For one episode. Of several at once, the page follows one to its end and counts them all."""
        shown_step_s = step_s
        if lockstep:
            shown_step_s = step_s / self._speed if self._speed else 0.0
        with self._counting:
            self._begun += 1
            watch = Watch(robot, brief, shown_step_s, self._begun)
            self._running.append(watch)

        pause = self._remote.pause if self._remote else self._stopped.wait

        def hear(event: Event) -> None:
            if isinstance(event, Observation | Command):
                self.check_stop()
            watch(event)
            receipt = receipt_of(event)
            if receipt and lockstep:
                pause((len(receipt.joints_rad) or receipt.steps) * shown_step_s)
            if isinstance(event, Result):
                with self._counting:
                    self._totals.add(watch, event)
                    self._running.remove(watch)
            elif self._shown not in self._running:
                self._shown = watch

        return hear

    def check_stop(self) -> None:
        if self._stopped.is_set():
            raise Stopped(STOP_PRESSED)

    def close(self) -> None:
        self._closed.set()
        if time.monotonic() - self._asked_s < OPEN_PAGE_S:
            time.sleep(LAST_LOOK_S)
        self._drawing.join()
        self._server.close()
        self._scene.close()

    def _draw(self) -> None:
        while not self._closed.wait(FRAME_S):
            if self._shown:
                self._scene.draw(self._shown)

    def _state(self, pictures_held: str) -> dict[str, Any]:
        """Pictures are sent only when they are not those that the page holds."""
        if pictures_held:
            self._closed.wait(STATE_S)
        self._asked_s, ended = time.monotonic(), self._closed.is_set()
        watch, inbox, totals = self._shown, self.inbox, self._totals
        request = inbox.pending() if inbox else None
        with self._counting:
            # A server stays up after a stop, and refuses its clients.
            is_over = ended or (self._stopped.is_set() and not self._running)
            of_run: dict[str, Any] = {
                "totals": list(map(asdict, totals.tiles(self._running, privileged=self.privileged_teacher))),
                "history": list(totals.recent),
                "ending": totals.ending(stopped=self._stop_pressed) if is_over else None,
            }
        key = panel.pictures_key(watch, request)
        return of_run | {
            "ended": ended,
            "scene_port": self._scene.port if self._scene.has_content and not ended else None,
            "episode": panel.episode(watch, totals.intent.episodes) if watch else None,
            "question": panel.question(request, watch, inbox.left_s()) if inbox and request else None,
            "pictures_key": key,
            "pictures": None if key == pictures_held else panel.pictures(watch, request),
        }

    def _stop(self, _body: bytes) -> None:
        if self._remote:
            self._remote.stop_arm()
        else:
            self._stopped.set()
        self._stop_pressed = True

    def _answer(self, body: bytes) -> None:
        panel.answer(self.inbox, body)
