"""The live view of a run: it follows the episodes' events, and passes on a stop or a person's verdict."""

import threading
import time
from collections import Counter
from dataclasses import asdict
from typing import Any, Protocol

from arm_harness.brief import Brief
from arm_harness.errors import Stopped
from arm_harness.evidence.recorder import receipt_of
from arm_harness.harness.calls import Bill
from arm_harness.harness.events import Command, Event, Listener, Result
from arm_harness.observation import Observation
from arm_harness.robot.profile import Robot
from arm_harness.settings.evidence import LiveSettings
from arm_harness.teacher.human import Inbox
from arm_harness.views.failure import outcome
from arm_harness.views.live import panel
from arm_harness.views.live.scene import Scene
from arm_harness.views.live.server import PageServer
from arm_harness.views.live.watch import Watch
from arm_harness.views.pages import assemble
from arm_harness.views.terms import kinds_for_pages

FRAME_S = 0.05
LAST_LOOK_S = 0.6
"""At the end, a page that is open gets this long to ask for the final state."""
STOP_PRESSED = "Stop was pressed in the live view"


class Remote(Protocol):
    """For an arm in another process, which may be moving while the episode's thread is busy."""

    def stop_arm(self) -> None: ...

    def pause(self, span_s: float) -> None: ...


class LiveView:
    """An episode in lockstep is slowed to the set speed, whatever any browser does."""

    def __init__(self, settings: LiveSettings, *, remote: Remote | None = None) -> None:
        self._speed, self._remote = settings.speed, remote
        self.inbox: Inbox | None = None
        self.privileged_teacher = False
        self._running: list[Watch] = []
        self._shown: Watch | None = None
        self._spent, self._outcomes = Bill(), Counter[str]()
        self._counting = threading.Lock()
        self._stopped, self._closed = threading.Event(), threading.Event()
        self._asked_s = -LAST_LOOK_S
        policy = "connect-src 'self'; frame-src http://127.0.0.1:* http://localhost:*"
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
        watch = Watch(robot, brief, shown_step_s)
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
                    self._outcomes[outcome(event.success)] += 1
                    self._spent += watch.spent
                    self._running.remove(watch)
            elif self._shown not in self._running:
                self._shown = watch

        return hear

    def check_stop(self) -> None:
        if self._stopped.is_set():
            raise Stopped(STOP_PRESSED)

    def close(self) -> None:
        self._closed.set()
        if time.monotonic() - self._asked_s < LAST_LOOK_S:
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
        self._asked_s = time.monotonic()
        watch, request = self._shown, self.inbox.pending() if self.inbox else None
        with self._counting:
            spent = sum((each.spent for each in self._running), self._spent)
        key = panel.pictures_key(watch, request)
        return {
            "ended": self._closed.is_set(),
            "stopped": self._stopped.is_set(),
            "scene_port": self._scene.port if self._scene.has_content else None,
            "outcomes": dict(self._outcomes),
            "running": len(self._running),
            "privileged": self.privileged_teacher,
            "spent": asdict(spent),
            "episode": panel.episode(watch) if watch else None,
            "question": panel.question(request) if request else None,
            "pictures_key": key,
            "pictures": None if key == pictures_held else panel.pictures(watch, request),
        }

    def _stop(self, _body: bytes) -> None:
        if self._remote:
            self._remote.stop_arm()
        else:
            self._stopped.set()

    def _answer(self, body: bytes) -> None:
        panel.answer(self.inbox, body)
