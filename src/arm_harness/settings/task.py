"""A task file: the instruction, the objects, how layouts vary, what success is, and budgets."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from arm_harness.brief import Goal, Relation, Shape, Thing
from arm_harness.errors import unknown_name
from arm_harness.settings.files import Section, load_model
from arm_harness.util.files import expand_home
from arm_harness.util.resources import find_config, shipped_names

MAX_REACH_M = 3.0


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError(f"{span[0]} is above {span[1]}; write [low, high]")
    if max(map(abs, span)) > MAX_REACH_M:
        raise ValueError(f"{list(span)} is over {MAX_REACH_M:g} m from the arm's base; write metres")
    return span


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]*", name):
        raise ValueError(
            f"{name!r} may hold only letters, digits, _ and -, since it also names folders and bodies"
        )
    return name


Span = Annotated[tuple[float, float], AfterValidator(_ordered)]
Name = Annotated[str, Field(max_length=64), AfterValidator(_plain_name)]
Length = Annotated[float, Field(ge=0.001, le=1)]
Share = Annotated[float, Field(ge=0, le=1)]

_TARGET_SHAPES = {"on": ("box", "cylinder", "pad"), "inside": ("bin",), "seated": ("socket",)}


class ObjectSpec(Section):
    name: Name
    shape: Shape
    size_m: tuple[Length, Length, Length]
    colour: tuple[Share, Share, Share]
    mass_kg: float = Field(0.05, ge=0.001, le=5)
    x_m: Span | None = None
    y_m: Span | None = None
    hidden_after_s: float | None = Field(None, gt=0)

    @property
    def thing(self) -> Thing:
        fixed = self.shape in ("bin", "socket", "pad")
        return Thing(self.name, self.shape, self.size_m, self.colour, fixed)


class GoalSpec(Section):
    object: Name
    relation: Relation
    target: str = ""
    height_m: float = Field(0.08, gt=0, le=0.3)
    clearance_m: float = Field(0.003, gt=0, le=0.05)
    arms: tuple[Name, ...] = Field((), max_length=2)
    """On a rig of several: the arm that does it, by default the first, or a giver and a taker."""

    @model_serializer(mode="wrap")
    def _without_no_arms(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Frozen programs know their scene by a hash of this."""
        return {key: value for key, value in dump(self).items() if key != "arms" or value}

    @property
    def goal(self) -> Goal:
        return Goal(
            thing=self.object,
            relation=self.relation,
            target=self.target,
            height_m=self.height_m if self.relation == "lifted" else 0.0,
            clearance_m=self.clearance_m if self.relation == "seated" else 0.0,
            arms=self.arms,
        )


class LayoutSpec(Section):
    x_m: Span = (0.35, 0.60)
    y_m: Span = (-0.175, 0.175)
    yaw_deg: float = Field(30.0, ge=0, le=180)
    gap_m: float = Field(0.05, ge=0)
    light: Share = 0.15
    calibration_m: float = Field(0.002, ge=0, le=0.1)
    calibration_deg: float = Field(0.2, ge=0, le=10)


class Budgets(Section):
    steps: int = Field(600, ge=1, le=100_000)
    calls: int = Field(200, ge=0, le=100_000)


class Task(Section):
    version: int = Field(1, ge=1, le=1)
    name: Name
    instruction: str = Field(min_length=1, max_length=2000)
    robot: str = ""
    """The robot profile to use unless the settings name one: a shipped one, or a file."""
    scene: Path | None = None
    objects: tuple[ObjectSpec, ...] = Field((), max_length=16)
    goals: tuple[GoalSpec, ...] = Field((), max_length=16)
    layout: LayoutSpec = LayoutSpec()
    budgets: Budgets = Budgets()
    student: Path | None = None
    demonstrations: int = Field(40, ge=1, le=10_000)

    @model_validator(mode="after")
    def _goals_name_objects(self) -> "Task":
        things = {spec.name: spec.thing for spec in self.objects}
        if len(things) < len(self.objects):
            raise ValueError("two objects have the same name")
        for goal in self.goals:
            for name in (goal.object, goal.target) if goal.relation in _TARGET_SHAPES else (goal.object,):
                if name not in things:
                    raise ValueError(f"goals: {unknown_name('object', name, things)}")
            if things[goal.object].fixed:
                raise ValueError(f"goals: {goal.object} is a {things[goal.object].shape}, which cannot move")
            if len(set(goal.arms)) < len(goal.arms):
                raise ValueError(f"goals: {goal.arms[0]} cannot hand {goal.object} to itself")
            shapes = _TARGET_SHAPES.get(goal.relation)
            if shapes and (things[goal.target].shape not in shapes or goal.target == goal.object):
                raise ValueError(f"goals: '{goal.relation}' needs another {' or '.join(shapes)} as target")
        return self

    @model_validator(mode="after")
    def _standing_goals_stand_apart(self) -> "Task":
        moving = [goal for goal in self.goals if goal.relation != "standing"]
        if self.goals and (not moving or list(self.goals[: len(moving)]) != moving):
            raise ValueError("goals: 'standing' goals come last, after at least one of another kind")
        handled = {name for goal in moving for name in (goal.object, goal.target)}
        for goal in self.goals[len(moving) :]:
            if goal.object in handled:
                raise ValueError(f"goals: {goal.object} must be left standing, so no other goal may name it")
        return self


def load_task(name_or_file: str) -> Task:
    """Paths in the file are relative to it. The student defaults to the .onnx file of the same name."""
    path = find_config("task", "tasks", name_or_file)
    task = load_model(Task, path)
    folder = path.resolve().parent
    scene = folder / expand_home(str(task.scene)) if task.scene else None
    student = folder / expand_home(str(task.student or f"./{path.stem}.onnx"))
    is_file = task.robot and task.robot not in shipped_names("robots")
    robot = str(folder / expand_home(task.robot)) if is_file else task.robot
    return task.model_copy(update={"scene": scene, "student": student, "robot": robot})
