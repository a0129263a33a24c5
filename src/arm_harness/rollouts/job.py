"""What a worker is asked and what it answers, and both as JSON values."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from arm_harness.errors import BadInput
from arm_harness.harness.events import Result
from arm_harness.settings.schema import Settings
from arm_harness.settings.task import load_task

MAX_FILE_BYTES = 64_000_000
RESULT = TypeAdapter(Result)


@dataclass(frozen=True)
class Job:
    """Episodes that one worker runs in order. It uses no store of the caller's."""

    settings: Settings
    seeds: Sequence[int]
    experience: str = ""
    """What is known at the start, as `Batch.experience` or `dump_experience` gives it."""
    texts: Mapping[str, str] = field(default_factory=dict)
    """The content of `patch` or `program`, for one that is in no file."""
    function: str = ""
    """`module:name` of your own `f(runner, setup, seed, argument) -> (Result, JSON value)`."""
    argument: Any = None
    store_files: Mapping[str, str] = field(default_factory=dict)
    """The JSON files beside the store at the start, such as the workspace's, by name."""


@dataclass(frozen=True)
class Batch:
    """`values` has what the job's function returned for each seed. `experience` is empty when frozen."""

    results: tuple[Result, ...]
    values: tuple[Any, ...]
    experience: str
    store_files: Mapping[str, str] = field(default_factory=dict)


def pack(job: Job) -> dict[str, Any]:
    """The job with the files that its task and settings name, so that it needs no shared folder."""
    settings, task = job.settings, load_task(job.settings.task)
    named = {
        "task.scene": task.scene,
        "task.student": task.student,
        "student.path": settings.student.path,
        "student.profile": settings.student.profile if Path(settings.student.profile).suffix else "",
        "teacher.prices": settings.teacher.prices,
        "workspace.policy": settings.workspace.policy,
        "patch": settings.patch,
        "program": settings.program,
    }
    files = {key: _carried(Path(path)) for key, path in named.items() if path}
    for key, text in job.texts.items():
        files[key] = {"path": f"{key}.py", "content": b64encode(text.encode()).decode()}
    return {
        "settings": settings.model_dump(mode="json"),
        "task": task.model_dump(mode="json"),
        "files": {key: file for key, file in files.items() if file},
        "seeds": [int(seed) for seed in job.seeds],
        "experience": job.experience,
        "store_files": dict(job.store_files),
        "function": job.function,
        "argument": job.argument,
    }


def unpack(answer: Mapping[str, Any]) -> Batch:
    results = tuple(RESULT.validate_python(each) for each in answer["results"])
    return Batch(results, tuple(answer["values"]), answer["experience"], answer["store_files"])


def _carried(path: Path) -> dict[str, str]:
    """Nothing for what is not a file; whoever needs it says so in their own words."""
    if not path.is_file():
        return {}
    if path.stat().st_size > MAX_FILE_BYTES:
        raise BadInput(f"{path} is over the limit of {MAX_FILE_BYTES} bytes for a file that a job carries")
    return {"path": str(path.resolve()), "content": b64encode(path.read_bytes()).decode()}
