"""The settings, with the task and the arm or foreign world that they name."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from arm_harness.brief import Brief
from arm_harness.control.chunk import TICK_S
from arm_harness.control.generator import MotionGenerator
from arm_harness.robot.profile import Robot, load_robot
from arm_harness.settings.schema import Settings
from arm_harness.settings.task import Task, load_task
from arm_harness.student.space import ForeignSpace

WITHOUT_MOTIONS = ("approve", "approve_prefix", "finish", "resample", "reword", "unsure")
ALL_DECISIONS = (*WITHOUT_MOTIONS, "correct", "wait")


@dataclass(frozen=True)
class Setup:
    """An arm that our controller drives, in our simulator or on hardware."""

    settings: Settings
    task: Task
    robot: Robot

    step_s = TICK_S
    rows_run = None

    @staticmethod
    def load(settings: Settings) -> "Setup":
        return Setup(settings, load_task(settings.task), load_robot(settings.robot))

    @cached_property
    def brief(self) -> Brief:
        return self.robot.brief(self.task)

    @property
    def decisions(self) -> tuple[str, ...]:
        """The built-in student reads no instruction, so there is none to reword."""
        reads = self.settings.student.backend != "builtin"
        return tuple(each for each in ALL_DECISIONS if reads or each != "reword")

    @cached_property
    def generator(self) -> MotionGenerator:
        return MotionGenerator(self.robot)

    @property
    def world(self) -> str:
        return "hardware" if self.settings.hardware.enabled else "simulation"

    @property
    def lockstep(self) -> bool:
        return not self.settings.on_wall_clock


@dataclass(frozen=True)
class ForeignSetup:
    """A world that takes its own actions. `world`, `student` and `teacher` are names for experience.

    `withheld` are the decisions that this world or its teacher has no use for.
    """

    settings: Settings
    task: Task
    world: str
    student: str
    teacher: str
    generator: ForeignSpace
    step_s: float = TICK_S
    withheld: tuple[str, ...] = ()
    lockstep: bool = True
    rows_run: int | None = None

    robot = None

    @cached_property
    def brief(self) -> Brief:
        return self.generator.brief(self.task.instruction)

    @property
    def decisions(self) -> tuple[str, ...]:
        """Only a program can correct in actions of which nobody has said what they mean."""
        in_rows = ("correct",) if self.settings.teacher.provider in ("python", "builtin") else ()
        possible = (*WITHOUT_MOTIONS, *in_rows) if self.generator.opaque else ALL_DECISIONS
        return tuple(each for each in possible if each not in self.withheld)


AnySetup: TypeAlias = Setup | ForeignSetup
