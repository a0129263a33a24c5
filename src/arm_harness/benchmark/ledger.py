"""Finished work on disk, so that a run resumes. A key covers all that its episode depends on."""

import hashlib
import json
import re
import secrets
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import arm_harness
from arm_harness.robot.profile import load_robot
from arm_harness.rollouts.job import Job, pack
from arm_harness.settings.scene_file import read_scene
from arm_harness.settings.schema import Settings
from arm_harness.settings.task import Task

LEDGER_VERSION = 2
CHANGES_NO_EPISODE = ("benchmark", "cli", "ros", "data", "views", "serve", "replay")
LIBRARIES = ("mujoco", "numpy", "onnxruntime", "scikit-learn", "scipy")
_THIS_RUN = secrets.token_hex()
"""An address or a checkpoint may have other weights next time, so only a named one's episodes keep."""


class Ledger:
    """One JSON object a line. A line that a kill cut short, or that another release wrote, is passed over."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._values: dict[str, Any] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            try:
                entry = json.loads(line)
                if entry["version"] == LEDGER_VERSION:
                    self._values[entry["key"]] = entry["value"]
            except (ValueError, KeyError, TypeError, RecursionError):
                continue

    def get(self, key: str) -> Any:
        return self._values.get(key)

    def put(self, key: str, value: Any) -> None:
        self._values[key] = value
        # The line break comes first, so that a line cut short cannot spoil the next one.
        with self._path.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps({"version": LEDGER_VERSION, "key": key, "value": value}))


def job_key(job: Job) -> str:
    """A digest of the settings, files, experience, seeds and code."""
    packed = pack(job)
    settings, task = job.settings, packed.task
    files = {key: hashlib.sha256(content).hexdigest() for key, (_, content) in packed.files.items()}
    if task.scene:
        files["task.scene"] = digest(read_scene(task.scene))
    student = settings.student
    is_unknown = (student.is_served or student.backend == "lerobot") and not student.name
    return digest(
        [
            asdict(replace(job, seeds=list(job.seeds)))
            | {"settings": settings.model_dump(mode="json", exclude={"budget"})},
            task.model_dump(mode="json", exclude={"scene", "student"}),
            files | _contents(_further_files(settings, task)),
            _THIS_RUN if is_unknown else "",
            _robot_digest(settings.robot),
            code_digest(),
        ]
    )


def _further_files(settings: Settings, task: Task) -> dict[str, Path]:
    """Those that a job does not carry: a plug-in's source, and a scene's meshes and textures."""
    plugins = (settings.student.path, settings.teacher.model, settings.success)
    paths = [Path(each.rpartition(":")[0]) for each in plugins]
    if task.scene:
        text = read_scene(task.scene)
        folders = [task.scene.parent / each for each in ("", *re.findall(r'dir="([^"]*)"', text))]
        paths += [folder / name for folder in folders for name in re.findall(r'file="([^"]*)"', text)]
    return {str(path): path for path in paths if path.is_file()}


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


@cache
def code_digest() -> str:
    package = Path(arm_harness.__file__).parent
    sources = {path.relative_to(package): path for path in package.rglob("*.py")}
    files = {str(name): path for name, path in sources.items() if name.parts[0] not in CHANGES_NO_EPISODE}
    return digest([_contents(files), [version(name) for name in LIBRARIES]])


def _robot_digest(name_or_file: str) -> str:
    robot = load_robot(name_or_file)
    return digest([robot.model_dump(mode="json", exclude={"urdf", "extends"}), robot.urdf_text()])


def _contents(files: Mapping[str, Path]) -> dict[str, str]:
    return {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in files.items()}
