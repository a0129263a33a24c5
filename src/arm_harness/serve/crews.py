"""Each client has a policy and a teacher of its own, so that none waits for another's review."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from arm_harness.errors import Stopped, StudentError, TeacherError
from arm_harness.harness.plant import Loaded
from arm_harness.run.identity import files_of, student_files, teacher_files
from arm_harness.run.students import foreign_profile, make_backend
from arm_harness.run.teachers import make_teacher
from arm_harness.run.watching import StoppableTeacher
from arm_harness.serve.client import STOPPED
from arm_harness.settings.load import changed
from arm_harness.settings.schema import Settings
from arm_harness.student.adapter import ArrayPolicy
from arm_harness.student.checked import Unreachable
from arm_harness.student.profile import Profile
from arm_harness.teacher.contract import Teacher


@dataclass
class Crew:
    """`profile` is as the policy's back end completed it."""

    policy: ArrayPolicy
    profile: Profile | None
    teacher: Teacher
    files: Loaded
    """The digests of what the policy and the teacher were loaded from."""


class Crews:
    """A crew passes on to the next client, since a model may be slow to load."""

    def __init__(self, settings: Settings, stopping: threading.Event) -> None:
        if settings.serve.wire == "vla-eval" and not settings.asks_teacher:
            # Nobody needs to see a chunk whole, so the policy's server gets each observation as it comes.
            settings = changed(settings, {"student.buffered_rows": 1})
        self._settings = settings
        self._has_seen_policy = not settings.student.is_served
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
            self._idle.put(crew)

    def policy_is_loading(self) -> bool:
        """Whether nothing has listened at the policy's address yet."""
        if not self._has_seen_policy:
            with self.borrowed() as crew:
                try:
                    crew.policy.connect()  # type: ignore[attr-defined]
                except StudentError as error:
                    return isinstance(error, Unreachable)
            self._has_seen_policy = True
        return False

    def replace_failed(self, crew: Crew, end_reason: str) -> None:
        """A user's own code may still be hanging on its thread. A server's client reconnects by itself."""
        if end_reason == TeacherError.end_reason:
            crew.files = {**crew.files, **teacher_files(self._settings)}
            crew.teacher = self._make_teacher()
        if end_reason == StudentError.end_reason and not self._settings.student.is_served:
            crew.files = {**crew.files, **student_files(self._settings)}
            crew.policy, crew.profile = make_backend(self._settings, self._profile)

    def _make(self) -> Crew:
        files = files_of(self._settings)
        policy, profile = make_backend(self._settings, self._profile)
        return Crew(policy, profile, self._make_teacher(), files)

    def _make_teacher(self) -> Teacher:
        return StoppableTeacher(self.person or make_teacher(self._settings), self._check_stop)

    def _check_stop(self) -> None:
        if self._stopping.is_set():
            raise Stopped(STOPPED)
