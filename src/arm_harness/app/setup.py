"""The settings, with the task and robot that they name."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from arm_harness.control.generator import Generator
from arm_harness.core.brief import Brief
from arm_harness.harness.config import LoopConfig
from arm_harness.harness.workspace.library import Library
from arm_harness.robot.profile import Robot, load_robot
from arm_harness.settings.schema import Settings
from arm_harness.settings.task import Task, load_task


@dataclass(frozen=True)
class Setup:
    settings: Settings
    task: Task
    robot: Robot

    @staticmethod
    def load(settings: Settings) -> "Setup":
        return Setup(settings, load_task(settings.task), load_robot(settings.robot))

    @cached_property
    def brief(self) -> Brief:
        return self.robot.brief(self.task)

    @cached_property
    def generator(self) -> Generator:
        return Generator(self.robot)

    @property
    def library(self) -> Library:
        world = "hardware" if self.settings.hardware.enabled else "simulation"
        name = f"{self.task.name} on {self.robot.name} in {world}"
        return Library(Path(self.settings.store), name, self.settings.workspace)

    @property
    def loop(self) -> LoopConfig:
        budgets = self.task.budgets
        return LoopConfig(
            self.settings, self.brief, self.generator, budgets.steps, budgets.calls, self.lockstep
        )

    @property
    def lockstep(self) -> bool:
        return not (self.settings.realtime or self.settings.hardware.enabled)
