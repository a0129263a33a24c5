"""`arm-harness experience`. With no subcommand it shows."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from typer import Argument, Context, Option, Typer

from arm_harness.cli import options
from arm_harness.errors import BadInput, unknown_name
from arm_harness.harness.experience import listing as learned
from arm_harness.harness.experience.exports import Rows, WholeStore, read_export, setup_id, write_export
from arm_harness.settings.load import load_settings
from arm_harness.settings.schema import Settings

experience = Typer(add_completion=False, invoke_without_command=True)

OnlyTask = Annotated[str | None, Option("--task", metavar="NAME", help="Only this task's setups.")]
OnlySetup = Annotated[str | None, Option("--setup", metavar="ID", help="Only this setup, by the id shown.")]
File = Annotated[Path, Argument(metavar="FILE")]


@experience.callback()
def _bare(
    context: Context,
    store: options.Store = None,
    task: OnlyTask = None,
    setup: OnlySetup = None,
    config: options.Config = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Show each stage's record, bound and gap, or export, import or reset them."""
    # Flags before the subcommand count too. Otherwise `--store DIR reset` would reset another store.
    given = {name: value for name, value in context.params.items() if value not in (None, False, ())}
    context.default_map = dict.fromkeys(("show", "export", "import", "reset"), given)
    if context.invoked_subcommand is None:
        show(store, task, setup, config, assignments, as_json)


@experience.command()
def show(
    store: options.Store = None,
    task: OnlyTask = None,
    setup: OnlySetup = None,
    config: options.Config = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Show each setup's stages."""
    settings, opened = _open(store, config, assignments)
    rows = _chooser(task, setup)(opened.rows())
    if not rows:
        print(f"nothing has been learned in {settings.store}; `arm-harness sim` fills it", file=sys.stderr)
    for key, body in rows.items():
        described = learned.describe(key, body, settings)
        if as_json:
            print(json.dumps(described))
        else:
            learned.show(described, Console())


@experience.command()
def export(
    file: File,
    store: options.Store = None,
    task: OnlyTask = None,
    setup: OnlySetup = None,
    force: Annotated[bool, Option("--force", help="Write over FILE if it exists.")] = False,
    config: options.Config = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Write experience to a JSON file."""
    settings, opened = _open(store, config, assignments)
    rows = _chooser(task, setup)(opened.rows())
    if not rows:
        raise BadInput(f"nothing has been learned in {settings.store}, so there is nothing to export")
    if file.exists() and file.samefile(opened.path):
        raise BadInput(f"{file} is the store itself; name another file")
    if file.is_file() and not force:
        raise BadInput(f"{file} exists; name another file, or add --force")
    write_export(file, rows)
    _say(as_json, "exported", rows, f"to {file}", file=str(file))


@experience.command("import")
def import_(
    file: File,
    store: options.Store = None,
    task: OnlyTask = None,
    setup: OnlySetup = None,
    replace: Annotated[
        bool, Option("--replace", help="Back up and replace setups that the store has.")
    ] = False,
    config: options.Config = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Add an export's setups to the store: all of them, or none."""
    settings, opened = _open(store, config, assignments)
    rows = _chooser(task, setup)(read_export(file))
    backup = opened.put(rows, replace).backup
    kept = f"; what was replaced is in {backup}" if backup else ""
    _say(as_json, "imported", rows, f"into {settings.store}{kept}", backup=backup and str(backup))


@experience.command()
def reset(
    store: options.Store = None,
    task: OnlyTask = None,
    setup: OnlySetup = None,
    config: options.Config = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Forget all setups, or the chosen ones. A backup is kept in the store's folder."""
    settings, opened = _open(store, config, assignments)
    loss = opened.drop(_chooser(task, setup))
    rows, backup = loss.rows, loss.backup
    undo = f"; to undo this, import {backup}" if backup else ""
    _say(as_json, "removed", rows, f"from {settings.store}{undo}", backup=backup and str(backup))


def _open(
    store: str | None, config: Path | None, assignments: list[str] | None
) -> tuple[Settings, WholeStore]:
    settings = load_settings(config, {"store": store}, assignments or ())
    return settings, WholeStore(Path(settings.store))


def _chooser(task: str | None, setup: str | None) -> Callable[[Rows], Rows]:
    def choose(rows: Rows) -> Rows:
        for what, wanted, name_of in (("task", task, _task_of), ("setup", setup, setup_id)):
            if wanted is not None and rows:
                names = set(map(name_of, rows))
                if wanted not in names:
                    raise BadInput(unknown_name(what, wanted, names))
                rows = {key: body for key, body in rows.items() if name_of(key) == wanted}
        return dict(rows)

    return choose


def _task_of(key: str) -> str:
    return str(json.loads(key)["task"])


def _say(as_json: bool, verb: str, rows: Rows, where: str, **more: Any) -> None:
    line = f"{verb} {len(rows)} setup{'s' * (len(rows) != 1)} {where}"
    print(json.dumps({verb: list(map(setup_id, rows))} | more) if as_json else line)
