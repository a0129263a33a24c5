"""Runs episodes on whatever parts a transport plugs in, from the reset to the stored lessons."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from arm_harness.app.identity import experience_key
from arm_harness.app.recording import recording
from arm_harness.app.setup import Setup
from arm_harness.app.sources import command_source, program_origin
from arm_harness.arbiter.experience import Experience, Lessons
from arm_harness.arbiter.store import Store
from arm_harness.core.errors import ArmFault, Fault, Stopped
from arm_harness.core.events import Count, Listener, Result, Started
from arm_harness.core.plant import Outcome, Parts
from arm_harness.harness.calls import EpisodeOver
from arm_harness.harness.episode import CommandSource, Episode
from arm_harness.harness.loop import Supervisor
from arm_harness.harness.workspace.state import Workspace
from arm_harness.patches.hooks import load_hooks
from arm_harness.programs.frozen import Freezer

Relay = Callable[[Sequence[Listener]], Sequence[Listener]]


class Runner:
    def __init__(self, setup: Setup, parts: Parts, relay: Relay = list) -> None:
        """`relay` stands between each episode and its listeners."""
        self._relay = relay
        self._setup, self._parts, self._settings = setup, parts, setup.settings
        self._store = Store(Path(setup.settings.store))
        self._door = command_source(setup.settings)
        self.hooks_for = load_hooks(setup.settings.patch, setup.brief)
        self._key = experience_key(setup)
        self._experience = self._store.load(self._key)
        self._library = setup.library
        self._known = self._library.lessons()

    def run(
        self, seed: int, listeners: Sequence[Listener] = (), source: CommandSource | None = None
    ) -> Result:
        """One episode. A Fault ends it and is reported in the result, not raised."""
        started_s, settings = time.monotonic(), self._settings
        if not settings.frozen:
            self._experience, self._known = self._store.load(self._key), self._library.lessons()
        with ExitStack() as stack:
            folder, recorders = stack.enter_context(recording(self._setup, self._key, seed))
            freezers = [] if settings.drive == "student" else [Freezer(program_origin(self._setup))]
            episode = Episode(
                self._setup.loop, self._parts, seed, self._relay([*recorders, *freezers, *listeners])
            )
            episode.workspace = Workspace(settings.workspace, self._known)
            failures_m = tuple(float(x) for each in self._experience.failures for x in each.tool_m)
            episode.emit(Started(self._setup.task.name, seed, failures_m))
            lessons = Lessons()
            ending = self._drive(episode, source or self._door or self._source(self._experience, lessons))
            if episode.calls.count and lessons != Lessons() and not settings.frozen:
                self._store.change(self._key, lambda stored: stored.learn(lessons, settings.trust))
            ending, outcome = self._measure(ending)
            result = _result(
                self._setup.task.name, episode, ending, outcome, time.monotonic() - started_s, folder
            )
            episode.emit(result)
            if not (settings.frozen or result.error):
                self._library.add(episode.workspace.report(bool(result.success)))
        return result

    def _source(self, experience: Experience, lessons: Lessons) -> CommandSource:
        def supervise(episode: Episode) -> None:
            hooks = self.hooks_for(episode)
            try:
                Supervisor(episode, experience, lessons, hooks).run()
            finally:
                hooks.close()

        return supervise

    def _drive(self, episode: Episode, source: CommandSource) -> EpisodeOver | Fault:
        """Whatever happens, the arm is holding when this returns."""
        parts = self._parts
        ending: EpisodeOver | Fault = EpisodeOver("finished")
        try:
            try:
                parts.world.reset(episode.seed)
                episode.begin()
                parts.student.reset()
                source(episode)
            except (ArmFault, Stopped):
                raise
            except (EpisodeOver, Fault) as reason:
                ending = reason
            if hasattr(episode, "setpoint"):
                episode.brake()
        except Fault as fault:
            ending = fault
        finally:
            parts.arm.stop()
            episode.calls.cancel_all()
        return ending

    def _measure(self, ending: EpisodeOver | Fault) -> tuple[EpisodeOver | Fault, Outcome]:
        """A verdict that cannot be had is a fault, so that it never passes for a measured failure."""
        if not isinstance(ending, ArmFault | Stopped):
            try:
                return ending, self._parts.world.outcome()
            except Fault as fault:
                ending = ending if isinstance(ending, Fault) else fault
        return ending, Outcome(False, detail="not measured")


def _result(
    name: str, episode: Episode, ending: EpisodeOver | Fault, outcome: Outcome, wall_s: float, folder: str
) -> Result:
    faulted, calls = isinstance(ending, Fault), episode.calls
    return Result(
        task=name,
        seed=episode.seed,
        success=outcome.success,
        claimed=isinstance(ending, EpisodeOver) and ending.claimed,
        end_reason=ending.end_reason,
        error=str(ending) if faulted else "",
        chunks=episode.chunks,
        steps=episode.steps,
        steps_by_source=_counts(episode.steps_by_source),
        teacher_calls=calls.count,
        tokens=calls.tokens,
        tokens_estimated=calls.estimated,
        cost_usd=calls.cost_usd,
        reviews=_counts(calls.by_reason),
        tallies=_counts(episode.tallies),
        robot_time_s=round(episode.robot_time_s if episode.config.lockstep else wall_s, 3),
        wall_s=round(wall_s, 4),
        irreversible=outcome.irreversible,
        disturbance=outcome.disturbance,
        trajectory_sha256=episode.trajectory.hexdigest(),
        dir=folder,
        detail=outcome.detail,
    )


def _counts(counter: Counter[str]) -> tuple[Count, ...]:
    return tuple(Count(name, count) for name, count in counter.items())
