"""Names the setup that experience belongs to. Trust earned under one never serves another.

A student and a teacher are known by what was loaded. Whoever loads one takes its digest at that moment, and
hands it on in `Parts.loaded`, so that a later edit of the file changes nothing.
"""

import hashlib
import importlib.util
import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from arm_harness.arbiter.arbiter import SetupKey, featurizer_for
from arm_harness.harness.plant import Loaded, Parts
from arm_harness.run.setup import AnySetup, ForeignSetup
from arm_harness.run.students import student_identity
from arm_harness.run.teachers import teacher_identity
from arm_harness.settings.load import flatten
from arm_harness.settings.schema import Settings
from arm_harness.student.lerobot import checkpoint_folder
from arm_harness.teacher.prompt import PROMPT_VERSION
from arm_harness.util.files import expand_home, read_text

_ALSO_MATTER: dict[str, Any] = {
    "mend": True,
    "student": {"buffered_rows"},
    "lerobot": {"fps", "cameras"},
    "teacher": {"reasoning_effort", "before_images"},
}
"""Further settings that change what runs, or how it is judged. Only those that were changed are named."""


class Identity:
    """What the settings say of a setup, read once."""

    def __init__(self, setup: AnySetup) -> None:
        settings = setup.settings
        self._student = settings.student
        self._named = _named(setup)
        self._details = flatten(settings.model_dump(include=_ALSO_MATTER, exclude_defaults=True))
        if setup.robot:
            self._details["instruction_sha256"] = _digest([setup.task.instruction.encode(errors="replace")])

    def key(self, loaded: Loaded) -> SetupKey:
        """A JSON object, with its keys in a fixed order. A student with a name is known by that name."""
        student, details = self._student, self._details | dict(loaded)
        content = details.pop("student_sha256", "")
        if student.name:
            content = details["server_sha256"] = ""
        files = {"student_sha256": content} if content else {}
        # Python code may load any weights, and a server's cannot be read.
        weights_were_read = student.backend in ("builtin", "onnx", "lerobot") and content
        is_our_clone = self._named["student"].startswith("cloned:")
        details = {name: value for name, value in sorted(details.items()) if value not in ("", None)}
        # 0.2.0 had no details and read fewer students' files. 0.1.0 read none, and had the first prompt.
        former = (self._with_prompt(2) | files, self._with_prompt(2), self._with_prompt(1))
        return SetupKey(
            text=json.dumps(self._named | files | {"details": details}),
            former_texts=tuple(map(json.dumps, former)),
            names_weights=bool(weights_were_read or is_our_clone),
        )

    def _with_prompt(self, version: int) -> dict[str, Any]:
        teacher = re.sub(r"prompt=\d+", f"prompt={version}", self._named["teacher"])
        return self._named | {"teacher": teacher, "prompt": version}


def experience_key(setup: AnySetup) -> str:
    """Of the files as they are now, with no server asked."""
    return Identity(setup).key(files_of(setup.settings, setup.task.student)).text


def loaded_in(setup: AnySetup, parts: Parts) -> Callable[[], Loaded]:
    """Ask it after the student's reset, which is when a server says what it is."""
    files = {} if parts.loaded else files_of(setup.settings, setup.task.student)
    return lambda: {**server_of(parts.student), **(parts.loaded() if parts.loaded else files)}


def files_of(settings: Settings, task_student: Path | None = None) -> Loaded:
    return {**student_files(settings, task_student), **teacher_files(settings)}


def student_files(settings: Settings, task_student: Path | None = None) -> Loaded:
    student = settings.student
    weights = student.path or (task_student if student.backend == "builtin" else "")
    files = [Path(name) for name in (weights, student.profile) if name and Path(name).is_file()]
    checkpoint = checkpoint_folder(student.path) if student.backend == "lerobot" else None
    if checkpoint:
        files += sorted(checkpoint.glob("*.safetensors"))
    code = _code(student.path) if student.backend == "python" else []
    return {"student_sha256": _digest([*code, *map(_file, files)])}


def teacher_files(settings: Settings) -> Loaded:
    teacher = settings.teacher
    return {"teacher_sha256": _digest(_code(teacher.model) if teacher.provider == "python" else [])}


def server_of(student: object) -> Loaded:
    """What the student's server said of itself when it was last connected to."""
    metadata = getattr(student, "metadata", None)
    return {"server_sha256": _digest([_in_order(metadata).encode()] if metadata else [])}


def _named(setup: AnySetup) -> dict[str, Any]:
    settings = setup.settings
    if isinstance(setup, ForeignSetup):
        robot, cameras, student, teacher = "", [], setup.student, setup.teacher
    else:
        robot = setup.robot.name
        cameras = [setup.robot.ros.camera(camera.name).image for camera in setup.robot.cameras]
        student, teacher = student_identity(settings, setup.task), teacher_identity(settings)
    patch = read_text(Path(settings.patch)) if settings.patch else ""
    return {
        "task": setup.task.name,
        "robot": robot,
        "world": setup.world,
        "student": student,
        "cameras": cameras,
        "chunk_steps": settings.student.chunk_steps,
        "teacher": teacher,
        "prompt": PROMPT_VERSION,
        "features": featurizer_for(setup.generator.action_space).name,
        "patch": _digest([patch.encode()] if patch else []),
    }


def _code(reference: str) -> list[bytes]:
    """Of `file.py:name` or `module:name`. One that cannot be found is refused by whoever loads it."""
    where = reference.rpartition(":")[0]
    if not where.endswith(".py"):
        return _module(where)
    path = Path(expand_home(where))
    return [_file(path)] if path.is_file() else []


@cache
def _module(name: str) -> list[bytes]:
    """Python imports a module only once, so its first content is the one that runs."""
    try:
        spec = importlib.util.find_spec(name)
    except (Exception, SystemExit):  # Finding it runs the user's packages above it.
        return []
    return [_file(Path(spec.origin))] if spec and spec.origin and Path(spec.origin).is_file() else []


def _file(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _digest(parts: Iterable[bytes]) -> str:
    whole = b"".join(parts)
    return hashlib.sha256(whole).hexdigest()[:16] if whole else ""


def _in_order(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(sorted(f"({key!r}: {_in_order(each)})" for key, each in value.items()))
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_in_order, value))}]"
    return repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
