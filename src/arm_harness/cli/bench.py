"""`arm-harness bench`."""

import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from rich import progress
from rich.console import Console
from typer import Option

from arm_harness.benchmark.findings import Findings, check_lines, draw_plots, write_json, write_page
from arm_harness.benchmark.lab import Lab, Progress
from arm_harness.benchmark.plan import BLOCK, QUICK, Plan
from arm_harness.benchmark.protocol import SECTIONS, WORLD_SECTIONS, about, preface
from arm_harness.cli import options
from arm_harness.errors import BadInput, unknown_name
from arm_harness.rollouts.pool import Pool
from arm_harness.run.setup import Setup
from arm_harness.run.students import make_student
from arm_harness.settings.load import changed, flatten, load_settings
from arm_harness.settings.schema import Settings
from arm_harness.util.extras import require_extra

_PROTOCOL_SETS = (
    *("task", "env", "seed", "episodes", "review", "drive", "program", "frozen", "shadow", "disturb"),
    *("store", "out", "realtime", "hardware.enabled"),
)

Tasks = Annotated[
    list[str] | None, Option("--task", metavar="NAME|FILE", help="May repeat; the four shipped by default.")
]
Envs = Annotated[
    list[str] | None, Option("--env", metavar="WORLD", help="A foreign world, as for sim. May repeat.")
]
Sections = Annotated[
    list[str] | None, Option("--section", metavar="NAME", help=f"May repeat: {', '.join(SECTIONS)}.")
]
Layouts = Annotated[int | None, Option(metavar="N", min=1, max=BLOCK, help="For each task; 20 by default.")]
FirstSeed = Annotated[int | None, Option(metavar="SEED", help="15000 by default, and 100 with --quick.")]


def bench(
    quick: Annotated[
        bool, Option("--quick", help="A few layouts, and one store that learns briefly.")
    ] = False,
    tasks: Tasks = None,
    envs: Envs = None,
    sections: Sections = None,
    layouts: Layouts = None,
    first_seed: FirstSeed = None,
    out: Annotated[Path, Option(metavar="DIR", help="Results, and the episodes to resume from.")] = Path(
        "runs/bench"
    ),
    docs: Annotated[Path | None, Option(metavar="DIR", help="Also draw the plots in DIR/results.")] = None,
    robot: options.Robot = None,
    patch: options.Patch = None,
    config: options.Config = None,
    assignments: options.Set = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
) -> None:
    """Run the benchmark on all cores. The same command again resumes it."""
    base = load_settings(config, {"robot": robot, "patch": patch}, assignments or ())
    plan = QUICK if quick else Plan()
    plan = replace(
        plan,
        tasks=_listed(tasks) or plan.tasks,
        envs=tuple(changed(base, {"env": env}).env for env in _listed(envs)) or plan.envs,
        first_seed=plan.first_seed if first_seed is None else first_seed,
        layouts=layouts or plan.layouts,
    )
    names = _sections(_listed(sections), has_tasks=bool(tasks), has_envs=bool(envs))
    _check(base, plan.tasks if names != ["foreign"] else ())
    require_extra("bench", "bench")
    for folder in filter(None, (out, docs)):
        if folder.exists() and not folder.is_dir():
            raise BadInput(f"{folder} is a file; give a folder")
        folder.mkdir(parents=True, exist_ok=True)
    once = {
        "layouts": layouts,
        "first-seed": plan.first_seed,
        "robot": robot,
        "patch": patch,
        "config": config,
    }
    command = _command(quick, once, {"task": tasks, "env": envs, "section": sections, "set": assignments})
    found: dict[str, Findings] = {}
    with Pool(workers, ray) as pool:
        lab = Lab(plan, base, pool, out)
        run = about(lab, command, bool(ray))
        for number, name in enumerate(names, start=1):
            with _bar(f"{number}/{len(names)} {name}") as lab.progress:
                found[name] = SECTIONS[name](lab)
            write_json(out / "results.json", run, found)
    page = write_page(out, preface(lab, run), found)
    if docs:
        draw_plots(docs, found)
    print(*check_lines(found), sep="\n")
    print(f"The tables and plots are in {page}", file=sys.stderr)


def _command(quick: bool, once: Mapping[str, object], repeated: Mapping[str, list[str] | None]) -> str:
    """The command that gives these figures, without the flags that only say where things run or go."""
    given = [*once.items(), *((flag, each) for flag, some in repeated.items() for each in some or ())]
    words = [word for flag, value in given if value for word in (f"--{flag}", str(value))]
    return shlex.join(["arm-harness", "bench", *(["--quick"] if quick else []), *words])


def _listed(values: Sequence[str] | None) -> tuple[str, ...]:
    """`--task lift,stack` is `--task lift --task stack`."""
    parts = (
        part.strip() for each in values or () for part in ([each] if Path(each).suffix else each.split(","))
    )
    return tuple(dict.fromkeys(parts))


def _sections(names: Sequence[str], *, has_tasks: bool, has_envs: bool) -> list[str]:
    for name in names:
        if name not in SECTIONS:
            raise BadInput(unknown_name("section", name, SECTIONS))
    if names and has_envs and "foreign" not in names:
        raise BadInput("--env is for the section foreign; add it, or leave --section out")
    if names:
        return list(names)
    asked = {"full": has_tasks, "foreign": has_envs}
    return [name for name, is_asked in asked.items() if is_asked] or list(WORLD_SECTIONS)


def _check(base: Settings, tasks: Sequence[str]) -> None:
    """What would otherwise be ignored, or found only after minutes."""
    given = flatten(base.model_dump(exclude_defaults=True))
    for key in _PROTOCOL_SETS:
        if key in given:
            raise BadInput(f"the benchmark sets {key} itself; leave it out of --set and --config")
    setups = [Setup.load(changed(base, {"task": task})) for task in tasks]
    if len({setup.task.name for setup in setups}) < len(setups):
        raise BadInput("two of the tasks have the same name; give each file a `name` of its own")
    for setup in setups:
        make_student(setup.settings, setup.task, setup.robot)


@contextmanager
def _bar(section: str) -> Iterator[Progress]:
    """A bar on a terminal, and a line for each step in a log."""
    console = Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(section)

        def show(step: str, done: int, total: int) -> None:
            if not done:
                bar.reset(task, total=total, description=f"{section}: {step}")
            bar.update(task, completed=done)
            if not console.is_terminal and not done:
                print(f"{section}: {step}, {total} to run", file=sys.stderr, flush=True)

        yield show
