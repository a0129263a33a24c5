"""Saves the programs of a clean success, so that they can run again with the model off."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field

from arm_harness.errors import BadInput
from arm_harness.harness.events import Command, Event, Result
from arm_harness.robot.profile import Robot
from arm_harness.settings.files import Section, load_json
from arm_harness.settings.task import Task
from arm_harness.teacher.contract import Answer
from arm_harness.teacher.language import as_program
from arm_harness.teacher.replies import Primitives, ProgramReply
from arm_harness.util.files import write_whole
from arm_harness.util.resources import shipped_names

FILE_NAME = "programs.json"
FROZEN_VERSION = 1


class Frozen(Section):
    """`student` is a name, and empty if nothing was delegated: a file must not choose what code is loaded."""

    model_config = ConfigDict(str_strip_whitespace=False)

    version: int = Field(ge=1, le=FROZEN_VERSION)
    task: str
    robot: str
    seed: int
    disturb: float
    student: str
    scene_sha256: str
    actions_sha256: str
    trajectory_sha256: str
    programs: tuple[str, ...] = Field(min_length=1)


class ActionDigest:
    """A listener that hashes every waypoint commanded."""

    def __init__(self) -> None:
        self.sha256 = hashlib.sha256()

    def __call__(self, event: Event) -> None:
        if isinstance(event, Command):
            for path in event.chunk.paths:
                for values in (path.positions_m, path.quats, path.widths_m, path.joints_rad):
                    self.sha256.update(values.astype("<f8").tobytes())


@dataclass(frozen=True)
class Origin:
    """What a run's programs need in order to replay. `task` and `robot` are as the user named them."""

    task: str
    robot: str
    disturb: float
    student: str
    scene_sha256: str


class Freezer:
    """A listener for one episode in which a model drives."""

    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._actions = ActionDigest()
        self._programs: list[str] = []

    def __call__(self, event: Event) -> None:
        self._actions(event)
        if isinstance(event, Answer) and isinstance(event.reply, Primitives | ProgramReply):
            self._programs.append(as_program(event.reply))
        elif isinstance(event, Result) and event.dir and self._programs and _is_clean(event):
            text = self._frozen(event).model_dump_json(indent=1)
            write_whole(Path(event.dir, FILE_NAME), text + "\n")

    def _frozen(self, result: Result) -> Frozen:
        origin = self._origin
        delegated = any(each.name == "student_calls" for each in result.tallies)
        return Frozen(
            version=FROZEN_VERSION,
            task=_findable(origin.task, "tasks"),
            robot=_findable(origin.robot, "robots"),
            seed=result.seed,
            disturb=origin.disturb,
            student=origin.student if delegated else "",
            scene_sha256=origin.scene_sha256,
            actions_sha256=self._actions.sha256.hexdigest(),
            trajectory_sha256=result.trajectory_sha256,
            programs=tuple(self._programs),
        )


def load_frozen(path: Path) -> Frozen:
    """`path` is the file, or the episode's folder."""
    if path.is_dir():
        if not (path / FILE_NAME).exists():
            raise BadInput(f"{path} has no {FILE_NAME}; only a clean success by a driving teacher is frozen")
        path /= FILE_NAME
    return load_json(Frozen, path, FROZEN_VERSION)


def scene_sha256(task: Task, robot: Robot) -> str:
    """Of all that a seed's physics is built from, wherever its files are."""
    elsewhere: dict[str, Any] = dict.fromkeys(
        ("urdf", "extends", "xacro_args", "cameras", "ros", "simulated", "arms"), True
    )
    # Limits that 0.1.0 lacked count only when they are given, so that its hashes still hold.
    unset = {name for name in ("table_z_m", "held_reach_m") if getattr(robot.limits, name) is None}
    parts = (
        task.model_dump_json(include={"objects", "goals", "layout"}),
        *(arm.model_dump_json(exclude=elsewhere | {"limits": unset}) for arm in robot.by_arm.values()),
        robot.urdf_text(),
    )
    return hashlib.sha256(
        "\0".join(parts).encode() + (task.scene.read_bytes() if task.scene else b"")
    ).hexdigest()


def _is_clean(result: Result) -> bool:
    mishaps = any(each.count and each.name in ("program_errors", "refused_chunks") for each in result.tallies)
    return bool(result.success) and result.end_reason == "finished" and not (mishaps or result.irreversible)


def _findable(name_or_file: str, folder: str) -> str:
    is_shipped = name_or_file in shipped_names(folder)
    return name_or_file if is_shipped else str(Path(name_or_file).resolve())
