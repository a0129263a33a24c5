"""`arm-harness train`."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.progress import Progress
from typer import Option

from arm_harness.app.run import run_episodes
from arm_harness.app.setup import Setup
from arm_harness.cli import options
from arm_harness.core.errors import BadInput, unknown_name
from arm_harness.learn.demonstrator import FIRST_SEED
from arm_harness.learn.training import train_student
from arm_harness.settings.load import changed, load_settings
from arm_harness.util.resources import shipped_names

CHECK_SEED = FIRST_SEED + 500_000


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
    chunk_steps: Annotated[int, Option(min=4, max=50, help="Steps in a proposal.")] = 10,
    check: Annotated[int, Option(min=0, help="Layouts on which to try the student alone.")] = 40,
    policy: Annotated[
        str,
        Option(
            metavar="NAME", help="student, or workspace: when to use the workspace. Its --out is a folder."
        ),
    ] = "student",
    iterations: Annotated[int, Option(min=1, max=100_000, help="Of GRPO, for --policy workspace.")] = 200,
) -> None:
    """Collect demonstrations, clone them into a student, and measure it."""
    if policy == "workspace":
        _train_workspace(task, robot, out or Path("runs/workspace"), iterations, check)
        return
    if policy != "student":
        raise BadInput(unknown_name("policy", policy, ("student", "workspace")))
    settings = load_settings(flags={"task": task, "robot": robot})
    setup = Setup.load(settings)
    is_shipped = settings.task in shipped_names("tasks")
    weights = out or (Path("runs/students", f"{setup.task.name}.onnx") if is_shipped else setup.task.student)
    assert weights is not None
    if weights.is_dir():
        raise BadInput(f"--out {weights} is a folder; name the file, such as {weights / 'student.onnx'}")
    weights.parent.mkdir(parents=True, exist_ok=True)
    count = demonstrations or setup.task.demonstrations
    with Progress(console=Console(stderr=True), transient=True) as bar:
        job = bar.add_task("demonstrating, then fitting", total=count + 1)
        done = train_student(setup, weights, count, chunk_steps, lambda: bar.advance(job))
    print(
        f"wrote {weights} ({weights.stat().st_size // 1000} kB) from {done.demonstrations} demonstrations; "
        f"the median one takes {done.median_steps} steps, so budgets.steps should be {2 * done.median_steps}",
        file=sys.stderr,
    )
    if check:
        with tempfile.TemporaryDirectory() as store:
            alone = {
                "review": "never",
                "evidence.enabled": False,
                "store": store,
                "student.path": str(weights),
            }
            results = run_episodes(changed(settings, alone | {"seed": CHECK_SEED, "episodes": check}))
            print(f"alone, it solves {sum(bool(each.success) for each in results)} of {check} other layouts")
    if weights != setup.task.student:
        print(f"use it with: --set student.path={weights}", file=sys.stderr)


def _train_workspace(task: str | None, robot: str | None, out: Path, iterations: int, check: int) -> None:
    from arm_harness.learn.workspace_env import workspace_env
    from arm_harness.learn.workspace_training import run_study

    if out.is_file():
        raise BadInput(f"--out {out} is a file; --policy workspace writes a folder")
    if not check:
        raise BadInput("--policy workspace needs --check 1 or more")
    with workspace_env(task, robot) as env:
        out.mkdir(parents=True, exist_ok=True)
        run_study(env, out, iterations, check, lambda line: print(line, flush=True))
    print(f"wrote {out}; use a policy with: --set workspace.policy={out / 'policy-0.json'}", file=sys.stderr)
