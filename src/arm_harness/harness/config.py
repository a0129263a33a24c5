"""What the episode loop is told about a run: plain values, and its own sections of the settings."""

from dataclasses import dataclass

from arm_harness.core.brief import Brief
from arm_harness.core.plant import Generator
from arm_harness.settings.schema import Settings


@dataclass(frozen=True)
class LoopConfig:
    settings: Settings
    brief: Brief
    generator: Generator
    max_steps: int
    max_calls: int
    lockstep: bool
