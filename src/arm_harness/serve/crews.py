"""Each client has a policy and a teacher of its own, so that none waits for another's review."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from arm_harness.app.students import foreign_profile, make_backend
from arm_harness.app.teachers import make_teacher
from arm_harness.app.watching import StoppableTeacher
from arm_harness.core.errors import Stopped
from arm_harness.core.review import Teacher
from arm_harness.serve.client import STOPPED
from arm_harness.settings.schema import Settings
from arm_harness.student.adapter import ArrayPolicy
from arm_harness.student.profile import Profile


@dataclass
class Crew:
    """`profile` is as the policy's back end completed it."""

    policy: ArrayPolicy
    profile: Profile | None
    teacher: Teacher
    faulted: bool = False


class Crews:
    """A crew passes on to the next client, since a model may be slow to load, unless it may be hanging."""

    def __init__(self, settings: Settings, stopping: threading.Event) -> None:
        self._settings = settings
        self._stopping = stopping
        self._profile = foreign_profile(settings)
        self.person = make_teacher(settings) if settings.teacher.provider == "human" else None
        """There is only one of those, who answers every client in turn."""
        self._idle: SimpleQueue[Crew] = SimpleQueue()
        self._idle.put(self._make())

    @contextmanager
    def borrowed(self) -> Iterator[Crew]:
        try:
            crew = self._idle.get_nowait()
        except Empty:
            crew = self._make()
        try:
            yield crew
        finally:
            if self._settings.student.is_served:
                crew.policy.close()  # type: ignore[attr-defined]
            if not crew.faulted:
                self._idle.put(crew)

    def _make(self) -> Crew:
        policy, profile = make_backend(self._settings, self._profile)
        teacher = self.person or make_teacher(self._settings)
        return Crew(policy, profile, StoppableTeacher(teacher, self._check_stop))

    def _check_stop(self) -> None:
        if self._stopping.is_set():
            raise Stopped(STOPPED)
