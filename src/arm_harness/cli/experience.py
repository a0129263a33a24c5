"""`arm-harness experience`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from typer import Argument, Option

from arm_harness.cli import options
from arm_harness.cli.output import say
from arm_harness.errors import BadInput, unknown_name
from arm_harness.harness.experience import listing
from arm_harness.harness.experience.exports import Rows, WholeStore, read_export, setup_id, write_export
from arm_harness.settings.load import load_settings
from arm_harness.settings.schema import Settings

ACTIONS = ("show", "export", "import", "reset")


def experience(
    action: Annotated[str, Argument(metavar="|".join(ACTIONS))] = "show",
    file: Annotated[Path | None, Argument(metavar="FILE", help="The JSON file to export or import.")] = None,
    store: options.Store = None,
    task: Annotated[str | None, Option(metavar="NAME", help="Only this task's setups.")] = None,
    setup: Annotated[str | None, Option(metavar="ID", help="Only this setup, by the id shown.")] = None,
    force: Annotated[bool, Option("--force", help="With export, write over FILE if it exists.")] = False,
    replace: Annotated[bool, Option("--replace", help="With import, replace setups that differ.")] = False,
    config: options.Config = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Show, export, import or reset what was learned. What an import or a reset removes is backed up."""
    if action not in ACTIONS:
        raise BadInput(unknown_name("action", action, ACTIONS))
    if (file is None) == (action in ("export", "import")):
        raise BadInput(f"experience {action} {'takes no' if file else 'needs a'} FILE")
    if (force and action != "export") or (replace and action != "import"):
        raise BadInput("--force is only for export, and --replace only for import")
    settings = load_settings(config, {"store": store}, assignments or ())
    opened, chosen = WholeStore(Path(settings.store)), _chooser(task, setup)
    if file and action == "export":
        rows = chosen(opened.rows())
        _check_export(rows, file, opened.path, force=force)
        write_export(file, rows)
        _report(as_json, "exported", rows, f"to {file}", file=str(file))
    elif file:
        rows = chosen(read_export(file))
        backup = opened.put(rows, replace).backup
        kept = f"; what was replaced is in {backup}" if backup else ""
        _report(as_json, "imported", rows, f"into {settings.store}{kept}", backup=backup and str(backup))
    elif action == "reset":
        rows, backup = opened.drop(chosen)
        undo = f"; to undo this, import {backup}" if backup else ""
        _report(as_json, "removed", rows, f"from {settings.store}{undo}", backup=backup and str(backup))
    else:
        _show(chosen(opened.rows()), settings, as_json)


def _show(rows: Rows, settings: Settings, as_json: bool) -> None:
    if not rows:
        say(f"nothing has been learned in {settings.store}; `arm-harness sim` fills it")
    for key, body in rows.items():
        described = listing.describe(key, body, settings)
        if as_json:
            print(json.dumps(described))
        else:
            listing.show(described, Console())


def _check_export(rows: Rows, file: Path, database: Path, *, force: bool) -> None:
    if not rows:
        raise BadInput(f"nothing has been learned in {database.parent}, so there is nothing to export")
    if file.exists() and file.samefile(database):
        raise BadInput(f"{file} is the store itself; name another file")
    if file.is_file() and not force:
        raise BadInput(f"{file} exists; name another file, or add --force")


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


def _report(as_json: bool, verb: str, rows: Rows, where: str, **more: Any) -> None:
    line = f"{verb} {len(rows)} setup{'s' * (len(rows) != 1)} {where}"
    print(json.dumps({verb: list(map(setup_id, rows))} | more) if as_json else line)
