"""What a worker is asked and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from arm_harness.errors import BadInput
from arm_harness.harness.events import Result
from arm_harness.settings.schema import Settings
from arm_harness.settings.task import Task, load_task

MAX_FILE_BYTES = 64_000_000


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
    """`module:name` of your own `f(runner, setup, seed, argument) -> (Result, value)`."""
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


@dataclass(frozen=True)
class Packed:
    """A job with its task and each file that they name, by path and content. It needs no shared folder."""

    job: Job
    task: Task
    files: dict[str, tuple[Path, bytes]]
    account: Path | None = None
    """Where the workers on this host share a budget."""


def pack(job: Job) -> Packed:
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
    # What is not a file stays behind. Whoever needs it says so in their own words.
    files = {key: _carried(Path(path)) for key, path in named.items() if path and Path(path).is_file()}
    return Packed(
        job, task, files | {key: (Path(f"{key}.py"), text.encode()) for key, text in job.texts.items()}
    )


def _carried(path: Path) -> tuple[Path, bytes]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise BadInput(f"{path} is over the limit of {MAX_FILE_BYTES} bytes for a file that a job carries")
    return path.resolve(), path.read_bytes()
