"""`arm-harness train`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.progress import Progress, track
from typer import Argument, Option

from arm_harness.cli import options
from arm_harness.cli.output import say
from arm_harness.errors import BadInput, unknown_name
from arm_harness.evidence.reader import Recording, find_recordings
from arm_harness.evolve.student.training import solved_alone, train_student
from arm_harness.run.setup import Setup
from arm_harness.settings.load import load_settings
from arm_harness.util.extras import require_extra
from arm_harness.util.resources import shipped_names

STUDENTS = Path("runs/students")
CHUNK_STEPS = 10


def train(
    task: options.Task = None,
    robot: options.Robot = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The ONNX file. By default beside your task file, or in runs/students."),
    ] = None,
    demonstrations: Annotated[
        int | None, Option(min=1, max=10_000, help="By default the task's number.")
    ] = None,
    chunk_steps: Annotated[
        int | None, Option(min=4, max=50, help=f"Steps in a proposal; {CHUNK_STEPS} by default.")
    ] = None,
    corrections: Annotated[
        list[Path] | None,
        Option(metavar="DIR...", help="Retrain the student on the recorded episodes that ended well."),
    ] = None,
    more_corrections: Annotated[list[Path] | None, Argument(hidden=True, metavar="DIR")] = None,
    student: Annotated[
        Path | None, Option(metavar="FILE", help="The student to retrain; by default the task's.")
    ] = None,
    check: Annotated[int, Option(min=0, help="Layouts on which to try the student alone.")] = 40,
    policy: Annotated[
        str,
        Option(
            metavar="NAME", help="student, or workspace: when to use the workspace. Its --out is a folder."
        ),
    ] = "student",
    iterations: Annotated[int, Option(min=1, max=100_000, help="Of GRPO, for --policy workspace.")] = 200,
) -> None:
    """Train a student from demonstrations, or retrain one on its corrections, and measure it."""
    if policy not in ("student", "workspace"):
        raise BadInput(unknown_name("policy", policy, ("student", "workspace")))
    if not corrections and more_corrections:
        raise BadInput(f"unexpected argument {more_corrections[0]}; recordings go after --corrections")
    if not corrections and student:
        raise BadInput("--student names the student to retrain, so it needs --corrections")
    if corrections and (demonstrations or chunk_steps or policy == "workspace"):
        raise BadInput("--corrections cannot go with --demonstrations, --chunk-steps or --policy workspace")
    if policy == "workspace":
        _train_workspace(task, robot, out or Path("runs/workspace"), iterations, check)
        return
    if out and out.is_dir():
        raise BadInput(f"--out {out} is a folder; name the file, such as {out / 'student.onnx'}")

    if corrections:
        recordings = _recordings([*corrections, *(more_corrections or ())])
        setup = _setup(task or _recorded("task", recordings), robot or _recorded("robot", recordings))
        weights = _retrain(setup, recordings, student, out)
    else:
        setup = _setup(task, robot)
        weights = _train(setup, out, demonstrations or setup.task.demonstrations, chunk_steps or CHUNK_STEPS)
    if check:
        print(
            f"alone, it solves {sum(solved_alone(setup.settings, weights, check))} of {check} other layouts"
        )
    if weights != setup.task.student:
        say(f"use it with: --set student.path={weights}")


def _setup(task: str | None, robot: str | None) -> Setup:
    setup = Setup.load(load_settings(flags={"task": task, "robot": robot}))
    if not setup.task.goals:
        raise BadInput(f"the task {setup.task.name} has no goals to demonstrate")
    return setup


def _train(setup: Setup, out: Path | None, demonstrations: int, chunk_steps: int) -> Path:
    is_shipped = setup.settings.task in shipped_names("tasks")
    weights = out or (STUDENTS / f"{setup.task.name}.onnx" if is_shipped else setup.task.student)
    assert weights is not None
    require_extra("train", "training")
    weights.parent.mkdir(parents=True, exist_ok=True)  # so that a bad --out fails before the long part
    with Progress(console=Console(stderr=True), transient=True) as bar:
        job = bar.add_task("demonstrating, then fitting", total=demonstrations + 1)
        done = train_student(setup, weights, demonstrations, chunk_steps, progress=lambda: bar.advance(job))
    say(
        f"wrote {weights} ({weights.stat().st_size // 1000} kB) from {done.demonstrations} demonstrations; "
        f"the median one takes {done.median_steps} steps, so budgets.steps should be {2 * done.median_steps}"
    )
    return weights


def _retrain(setup: Setup, recordings: Sequence[Recording], student: Path | None, out: Path | None) -> Path:
    require_extra("train", "training")
    from arm_harness.evolve.student.retraining import Retraining

    start = student or setup.task.student
    assert start is not None
    retraining = Retraining(setup, start)
    weights = out or STUDENTS / f"{setup.task.name}-retrained.onnx"
    weights.parent.mkdir(parents=True, exist_ok=True)
    for recording in track(recordings, "reading episodes", console=Console(stderr=True), transient=True):
        retraining.add(recording)
    retraining.write(weights)
    used, examples = retraining.used, retraining.examples
    say(
        f"wrote {weights} from {used['reviewed']} reviewed and {used['unreviewed']} unreviewed episodes, "
        f"which gave {len(examples.corrected)} samples of corrections and {len(examples.own)} of the "
        f"student's own chunks; {retraining.describe_left_out()}"
    )
    return weights


def _recordings(folders: Sequence[Path]) -> list[Recording]:
    recordings, problems = find_recordings(folders)
    if problems:
        raise BadInput(problems[0])
    if not recordings:
        raise BadInput(f"there is no recorded episode under {', '.join(map(str, folders))}")
    return recordings


def _recorded(setting: str, recordings: Sequence[Recording]) -> str:
    """The task or the robot that all the episodes were run with."""
    values = sorted({str(recording.summary.settings.get(setting)) for recording in recordings})
    if len(values) > 1:
        raise BadInput(f"the episodes are of several {setting}s ({', '.join(values)}); pick with --{setting}")
    return values[0]


def _train_workspace(task: str | None, robot: str | None, out: Path, iterations: int, check: int) -> None:
    require_extra("bench", "the plot of --policy workspace")
    from arm_harness.evolve.workspace.env import workspace_env
    from arm_harness.evolve.workspace.training import run_study

    if out.is_file():
        raise BadInput(f"--out {out} is a file; --policy workspace writes a folder")
    if not check:
        raise BadInput("--policy workspace needs --check 1 or more")
    with workspace_env(task, robot) as env:
        out.mkdir(parents=True, exist_ok=True)
        run_study(env, out, iterations, check, lambda line: print(line, flush=True))
    say(f"wrote {out}; use a policy with: --set workspace.policy={out / 'policy-0.json'}")
