"""Runs episodes on whatever parts a transport plugs in, from the reset to the stored lessons."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace

from arm_harness.arbiter.arbiter import Arbiter
from arm_harness.arbiter.episode import Episode
from arm_harness.errors import (
    ArmFault,
    BadInput,
    BudgetSpent,
    ChunksRefused,
    EpisodeOver,
    Fault,
    Stopped,
    StudentError,
)
from arm_harness.harness.budget import Budget
from arm_harness.harness.calls import Calls
from arm_harness.harness.episode import CommandSource, RunningEpisode
from arm_harness.harness.events import BLAME, Count, Grade, Listener, Result, Started
from arm_harness.harness.grading import grade
from arm_harness.harness.look_back import LookBack
from arm_harness.harness.loop import ReviewLoop
from arm_harness.harness.plant import Outcome, Parts
from arm_harness.harness.workspace.state import Workspace
from arm_harness.programs.frozen import Freezer
from arm_harness.programs.patches.hooks import load_hooks
from arm_harness.run.ending import Interrupted
from arm_harness.run.identity import Identity, loaded_in
from arm_harness.run.recording import recording
from arm_harness.run.scoring import UNMEASURED, Scorer
from arm_harness.run.setup import AnySetup, Setup
from arm_harness.run.sources import command_source, program_origin
from arm_harness.run.watching import watched, watchers
from arm_harness.run.wiring import Arbiters, loop_config, make_library
from arm_harness.teacher.prices import PRICED_AS, check_budget

Relay = Callable[[Sequence[Listener]], Sequence[Listener]]
INTERRUPTED = "the run was interrupted, and the arm was stopped"


@dataclass(frozen=True)
class _Ending:
    reason: EpisodeOver | Fault
    outcome: Outcome
    grade: Grade = ""
    late_error: str = ""
    """What cut short the calls that follow the score."""

    @property
    def went_badly(self) -> bool:
        return self.outcome.success is False or self.grade == "failed" or bool(self.outcome.irreversible)


class Runner:
    """Whatever is wrong with the settings, the store or a patch is refused here, before anything moves."""

    def __init__(
        self,
        setup: AnySetup,
        parts: Parts,
        relay: Relay = list,
        arbiters: Arbiters | None = None,
        budget: Budget | None = None,
    ) -> None:
        """`relay` stands between each episode and its listeners. One run's runners share the last two."""
        check_budget(setup.settings.teacher, setup.settings.budget)
        self._setup, self._parts, self._relay = setup, watched(setup.settings, parts), relay
        self._config = loop_config(setup, budget or Budget(setup.settings.budget))
        self._source = command_source(setup.settings)
        self.hooks_for = load_hooks(setup.settings.patch, setup.brief)
        self._scorer = Scorer(setup, parts.world)
        self._identity, self._loaded = Identity(setup), loaded_in(setup, parts)
        self._arbiters = arbiters or Arbiters(setup.settings, simulated=not setup.settings.hardware.enabled)
        self._unreachable: Fault | None = None
        self.calls: Calls | None = None
        """Those of the latest episode."""
        self._identify()
        self._library = make_library(setup)
        self._lessons = self._library.lessons()

    def run(
        self, seed: int, listeners: Sequence[Listener] = (), source: CommandSource | None = None
    ) -> Result:
        """One episode. A Fault ends it and is reported in the result, not raised. Ctrl-C is both."""
        started_s, setup = time.monotonic(), self._setup
        self._unreachable = self._connect()
        key, of_setup = self._identify()
        arbiter = of_setup.begin(seed)
        with recording(setup, key, seed, arbiter.experience.episodes) as (folder, recorders):
            listeners = self._relay([*recorders, *self._freezers(), *watchers(setup), *listeners])
            episode = RunningEpisode(self._config, self._parts, seed, listeners, self._workspace())
            self.calls = episode.calls
            failures = arbiter.experience.failures if setup.robot else []
            episode.emit(
                Started(setup.task.name, seed, tuple(float(x) for each in failures for x in each.tool_m))
            )
            look_back = LookBack(episode, arbiter)
            ending = _Ending(Stopped(INTERRUPTED), UNMEASURED)
            try:
                reason = self._drive(episode, source or self._source or self._supervisor(arbiter, look_back))
                ending = self._measure(episode, reason)
                ending = self._ask_afterwards(episode, ending, look_back)
            except KeyboardInterrupt:
                # It may have come in the middle of an update, so nothing of this episode is stored.
                ending = replace(ending, late_error=INTERRUPTED)
                result = self._result(episode, arbiter, ending, wall_s=time.monotonic() - started_s)
                raise Interrupted(_announce(episode, replace(result, dir=folder))) from None
            result = self._result(episode, arbiter, ending, wall_s=time.monotonic() - started_s)
            error = self._store(episode, arbiter, result) or result.error
            return _announce(episode, replace(result, dir=folder, error=error))

    def _connect(self) -> Fault | None:
        """A server says what it is when it is connected to, so its reset comes before all else."""
        try:
            if self._setup.settings.student.is_served:
                self._parts.student.reset()
        except Fault as fault:
            return fault
        return None

    def _identify(self) -> tuple[str, Arbiter]:
        key = self._identity.key(self._loaded())
        return key.text, self._arbiters.of(key, self._setup.generator.action_space)

    def _freezers(self) -> list[Listener]:
        setup = self._setup
        if isinstance(setup, Setup) and setup.settings.drive != "student":
            return [Freezer(program_origin(setup))]
        return []

    def _workspace(self) -> Workspace:
        settings = self._setup.settings
        if not settings.frozen:
            self._lessons = self._library.lessons()
        return Workspace(settings.workspace, self._lessons)

    def _supervisor(self, arbiter: Episode, look_back: LookBack) -> CommandSource:
        def supervise(episode: RunningEpisode) -> None:
            with closing(self.hooks_for(episode)) as hooks:
                ReviewLoop(episode, arbiter, hooks, look_back).run()

        return supervise

    def _drive(self, episode: RunningEpisode, source: CommandSource) -> EpisodeOver | Fault:
        """Whatever happens, the arm is holding when this returns."""
        parts = self._parts
        reason: EpisodeOver | Fault = EpisodeOver("finished")
        try:
            try:
                if self._setup.settings.hardware.enabled:
                    self._config.budget.check()  # No operator sets a scene up for nothing.
                parts.world.reset(episode.seed)  # Or the last episode's events would count again.
                self._config.budget.check()
                episode.begin()
                if self._unreachable:
                    raise self._unreachable
                if not self._setup.settings.student.is_served:
                    parts.student.reset()
                source(episode)
            except (ArmFault, Stopped):
                raise
            except (EpisodeOver, Fault) as ended:
                reason = ended
            episode.brake()
            wants_picture = self._scorer.needs_observation or self._setup.settings.grade
            if wants_picture and not isinstance(reason, BudgetSpent):
                with suppress(EpisodeOver):
                    episode.observe()
        except Fault as fault:
            reason = fault
        finally:
            parts.arm.stop()
            episode.calls.cancel_all()
        return reason

    def _measure(self, episode: RunningEpisode, reason: EpisodeOver | Fault) -> _Ending:
        """A verdict that cannot be had is a fault, so that it never passes for a measured failure."""
        if isinstance(reason, ArmFault | Stopped):
            return _Ending(reason, UNMEASURED)
        try:
            if isinstance(reason, BudgetSpent):
                return _Ending(reason, self._scorer.unscored())
            outcome = self._scorer.outcome(episode.latest_observation)
        except Fault as fault:
            return _Ending(reason if isinstance(reason, Fault) else fault, UNMEASURED)
        return _Ending(reason, outcome)

    def _ask_afterwards(self, episode: RunningEpisode, ending: _Ending, look_back: LookBack) -> _Ending:
        """The grade and the look back. However they end, the score stands and their calls are paid for."""
        if isinstance(ending.reason, Fault):
            return ending
        try:
            if self._setup.settings.grade and ending.outcome.success is None:
                ending = replace(ending, grade=grade(episode))
            if ending.went_badly:
                look_back.ask()
        except Fault as fault:
            return replace(ending, late_error=str(fault))
        finally:
            episode.calls.cancel_all()
        return ending

    def _store(self, episode: RunningEpisode, arbiter: Episode, result: Result) -> str:
        """Returns what went wrong, if anything. The episode has run, so it is reported either way."""
        try:
            if result.end_reason == StudentError.end_reason:
                self._arbiters.recheck()  # It may come back as another checkpoint.
            students_own = not (self._source or self._unreachable)
            if result.teacher_grade == "failed" and students_own:
                arbiter.graded_failed()  # A grade is an opinion, and may only make the arbiter more careful.
            arbiter.end(result.success if students_own else None, bool(result.irreversible))
            if not (self._setup.settings.frozen or result.error or result.success is None):
                self._library.add(episode.workspace.report(bool(result.success)))
        except BadInput as error:
            return "; ".join(
                filter(None, (result.error, f"what this episode taught was not stored: {error}"))
            )
        return ""

    def _result(self, episode: RunningEpisode, arbiter: Episode, ending: _Ending, wall_s: float) -> Result:
        reason, outcome, calls = ending.reason, ending.outcome, episode.calls
        episode.tallies.update(arbiter.audit_tallies())
        blame = arbiter.blame(failed=ending.went_badly)
        is_cut_short = isinstance(reason, Fault) and not isinstance(reason, ChunksRefused)
        if blame is not None and outcome.success is not None and not is_cut_short:
            episode.tallies[BLAME] = round(1000 * blame)
        return Result(
            task=self._setup.task.name,
            seed=episode.seed,
            success=outcome.success,
            claimed=isinstance(reason, EpisodeOver) and reason.claimed,
            end_reason=reason.end_reason,
            error=str(reason) if isinstance(reason, Fault) else ending.late_error,
            chunks=episode.chunks,
            steps=episode.steps,
            steps_by_source=_counts(episode.steps_by_source),
            teacher_calls=calls.count,
            tokens=calls.bill.tokens - calls.shadow.tokens,
            tokens_estimated=calls.bill.estimated,
            cost_usd=calls.bill.cost_usd,
            priced=calls.bill.priced,
            priced_as=PRICED_AS if calls.bill.cost_usd and self._config.teacher.provider == "builtin" else "",
            teacher_grade=ending.grade,
            shadow_calls=calls.shadow.calls,
            shadow_tokens=calls.shadow.tokens,
            shadow_cost_usd=calls.shadow.cost_usd,
            reviews=_counts(calls.by_reason),
            tallies=_counts(episode.tallies),
            robot_time_s=round(episode.robot_time_s if self._config.lockstep else wall_s, 3),
            wall_s=round(wall_s, 4),
            irreversible=outcome.irreversible,
            disturbance=outcome.disturbance,
            trajectory_sha256=episode.trajectory.hexdigest(),
            longest_unseen_steps=arbiter.longest_unseen_steps
            if arbiter.has_decided
            else episode.longest_between_calls,
            refusal=episode.refusals.commonest,
            detail=outcome.detail,
            episode_id=outcome.episode_id,
            change=arbiter.change,
        )


def _announce(episode: RunningEpisode, result: Result) -> Result:
    """A recorder that fails now is silent from then on, and the other listeners still hear the result."""
    try:
        episode.emit(result)
    except Stopped as failure:
        result = replace(result, error="; ".join(filter(None, (result.error, str(failure)))))
        episode.emit(result)
    return result


def _counts(counter: Counter[str]) -> tuple[Count, ...]:
    return tuple(Count(name, count) for name, count in counter.items())
