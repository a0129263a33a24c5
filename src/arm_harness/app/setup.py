"""The settings, with the task and robot that they name."""

from dataclasses import dataclass
from functools import cached_property

from arm_harness.control.generator import Generator
from arm_harness.core.brief import Brief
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
        return self.task.brief(self.robot)

    @cached_property
    def generator(self) -> Generator:
        return Generator(self.robot)

    @property
    def lockstep(self) -> bool:
        return not (self.settings.realtime or self.settings.hardware.enabled)
