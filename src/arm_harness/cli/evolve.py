"""`arm-harness evolve`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from arm_harness.cli import options
from arm_harness.cli.output import say
from arm_harness.errors import BadInput
from arm_harness.settings.load import changed, load_settings
from arm_harness.settings.schema import Settings

DEFAULTS = {"seed": 100, "episodes": 32, "out": "runs/evolve"}

Episodes = Annotated[int | None, Option(metavar="N", help="How many training seeds; 32 by default.")]
Seed = Annotated[int | None, Option(metavar="FIRST", help="The first training seed; 100 by default.")]
Patch = Annotated[str | None, Option(metavar="FILE", help="Start from this patch.")]
Store = Annotated[str | None, Option(metavar="DIR", help="Left alone: the search learns its own experience.")]
Transport = Annotated[str | None, Option(metavar="ros|local", help="Rollouts are local with either.")]
Out = Annotated[
    str | None, Option(metavar="DIR", help="For best.py and the lineage; runs/evolve by default.")
]
Adopt = Annotated[
    int | None,
    Option("--adopt", "--rollback", metavar="VERSION", help="Only make this version of the lineage best.py."),
]


def evolve(
    task: options.Task = None,
    robot: options.Robot = None,
    episodes: Episodes = None,
    seed: Seed = None,
    review: options.Review = None,
    drive: options.Drive = None,
    program: options.Program = None,
    patch: Patch = None,
    frozen: options.Frozen = None,
    shadow: options.Shadow = None,
    disturb: options.Disturb = None,
    transport: Transport = None,
    realtime: options.Realtime = None,
    store: Store = None,
    out: Out = None,
    config: options.Config = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
    workers: options.Workers = None,
    ray: options.Ray = None,
    version: Adopt = None,
) -> None:
    """Search for patches and settings that prove themselves. The same command resumes a search."""
    flags = {name: value for name, value in locals().items() if name in Settings.model_fields}
    settings = load_settings(config, flags, assignments or ())
    settings = changed(
        settings, {key: each for key, each in DEFAULTS.items() if key not in settings.model_fields_set}
    )
    if settings.realtime:
        raise BadInput("evolve compares reruns of the same seeds, which needs lockstep; drop --realtime")
    if settings.program or settings.drive != "student":
        raise BadInput("evolve patches the student, so it does not go with --program or --drive")
    if settings.env:
        raise BadInput("evolve works only in our own simulator, so it does not go with env")
    if settings.budget is not None and settings.evolve.engineer.provider != "builtin":
        raise BadInput("a budget covers the teacher's calls only, so it does not go with a model as engineer")
    if settings.success == "none":
        raise BadInput("evolve keeps what succeeds more often, so it does not go with success=none")

    from arm_harness.evolve.lineage import Folder
    from arm_harness.evolve.search import search
    from arm_harness.rollouts.pool import Pool

    folder = Folder(Path(settings.out))
    with folder.locked():
        if version is None:
            with Pool(workers, ray) as pool:
                lineage = search(settings, pool, folder, say)
        else:
            lineage = folder.adopt(version)
    say(str(lineage))
    say(f"version {lineage.adopted} is in {folder.path / 'best.py'} and best.yaml")
    if lineage.adopted != lineage.head:
        say(f"this is for hardware: read the diffs in lineage.json, then give --adopt {lineage.head}")
    if as_json:
        for each in lineage.versions:
            print(json.dumps(each.model_dump(exclude={"diff"}) | {"adopted": each.id == lineage.adopted}))
