"""Hands each part of the loop its own sections of the settings."""

import threading
from pathlib import Path

from arm_harness.action_space import ActionSpace
from arm_harness.arbiter.arbiter import Arbiter, SetupKey
from arm_harness.control.shaper import Shaper
from arm_harness.harness.budget import Budget
from arm_harness.harness.config import LoopConfig
from arm_harness.harness.workspace.library import Library
from arm_harness.run.setup import AnySetup
from arm_harness.settings.review import ArbiterSettings
from arm_harness.settings.schema import Settings

MAX_ARBITERS = 32
"""A server may meet any number of setups. One that is met again after so many others is checked again."""


class Arbiters:
    """One for each setup that a run meets, so that its doubts outlast an episode and a connection."""

    def __init__(self, settings: Settings, *, simulated: bool) -> None:
        self._settings, self._simulated = settings, simulated
        self._open: dict[SetupKey, Arbiter] = {}
        self._lock = threading.Lock()

    def of(self, key: SetupKey, space: ActionSpace) -> Arbiter:
        settings = self._settings
        with self._lock:
            known = self._open.pop(key) if key in self._open else None
            self._open[key] = known or Arbiter(
                settings.store, key, action_space=space, settings=arbiter_settings(settings, self._simulated)
            )
            if len(self._open) > MAX_ARBITERS:
                del self._open[next(iter(self._open))]
            return self._open[key]

    def recheck(self) -> None:
        """For a new connection, behind which there may be another checkpoint."""
        with self._lock:
            for arbiter in self._open.values():
                arbiter.recheck()


def arbiter_settings(settings: Settings, simulated: bool) -> ArbiterSettings:
    return ArbiterSettings(
        review=settings.review,
        max_loss=settings.max_loss,
        simulated=simulated,
        frozen=settings.frozen,
        gates=settings.gates,
        trust=settings.trust,
        risk=settings.risk,
        always_review_contact=not _skips_at_contact(settings),
    )


def loop_config(setup: AnySetup, budget: Budget) -> LoopConfig:
    settings, generator = setup.settings, setup.generator
    return LoopConfig(
        brief=setup.brief,
        generator=generator,
        shaper=Shaper(setup.robot, settings.mend) if setup.robot else None,
        decisions=setup.decisions,
        max_steps=setup.task.budgets.steps,
        max_calls=setup.task.budgets.calls,
        budget=budget,
        rows_run=setup.rows_run,
        step_s=setup.step_s,
        lockstep=setup.lockstep,
        oversampling=settings.teacher.oversampling if setup.robot and setup.world == "simulation" else 1,
        mode=settings.mode,
        shadow=settings.shadow,
        background=settings.background.enabled,
        reuse_at_contact=_skips_at_contact(settings),
        teacher=settings.teacher,
        recovery=settings.recovery,
        reuse=settings.reuse,
    )


def make_library(setup: AnySetup) -> Library:
    robot = setup.robot.name if setup.robot else "its own arm"
    name = f"{setup.task.name} on {robot} in {setup.world}"
    return Library(Path(setup.settings.store), name, setup.settings.workspace)


def _skips_at_contact(settings: Settings) -> bool:
    chosen = settings.reuse.at_contact
    return not settings.hardware.enabled if chosen is None else chosen
