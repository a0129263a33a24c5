"""Hands each part of the loop its own sections of the settings."""

from pathlib import Path

from arm_harness.arbiter.arbiter import Arbiter
from arm_harness.control.shaper import Shaper
from arm_harness.harness.config import LoopConfig
from arm_harness.harness.workspace.library import Library
from arm_harness.run.identity import setup_key
from arm_harness.run.setup import ALL_DECISIONS, WITHOUT_MOTIONS, AnySetup
from arm_harness.settings.review import ArbiterSettings
from arm_harness.settings.schema import Settings


def make_arbiter(setup: AnySetup) -> Arbiter:
    return Arbiter(
        setup.settings.store,
        setup_key(setup),
        action_space=setup.generator.action_space,
        settings=arbiter_settings(setup.settings),
    )


def arbiter_settings(settings: Settings) -> ArbiterSettings:
    return ArbiterSettings(
        review=settings.review,
        frozen=settings.frozen,
        gates=settings.gates,
        trust=settings.trust,
        risk=settings.risk,
        always_review_contact=not _skips_at_contact(settings),
    )


def loop_config(setup: AnySetup) -> LoopConfig:
    settings, generator = setup.settings, setup.generator
    return LoopConfig(
        brief=setup.brief,
        generator=generator,
        shaper=Shaper(setup.robot, settings.mend) if setup.robot else None,
        decisions=setup.decisions or (WITHOUT_MOTIONS if generator.opaque else ALL_DECISIONS),
        max_steps=setup.task.budgets.steps,
        max_calls=setup.task.budgets.calls,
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
