"""`arm-harness export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from arm_harness.cli import options
from arm_harness.cli.output import say
from arm_harness.errors import BadInput
from arm_harness.evidence.folder import SUMMARY_NAME
from arm_harness.evidence.reader import Recording
from arm_harness.replay.lerobot_export import export_lerobot
from arm_harness.settings.load import load_settings

export = Typer(add_completion=False)


@export.callback()
def _formats() -> None:
    """Write recorded episodes in another tool's format."""


@export.command()
def lerobot(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Episodes, or folders of them.")],
    out: Annotated[Path, Option(metavar="DIR", help="The data set's folder, which must be new.")],
    solved: Annotated[bool, Option("--solved", help="Only the episodes that succeeded.")] = False,
    image_px: Annotated[
        int, Option(metavar="N", min=32, max=4096, help="Shrink pictures whose longer side is larger.")
    ] = 640,
    config: options.Config = None,
    assignments: options.Set = None,
) -> None:
    """Write a LeRobot v3 data set, with a frame for every step. Set lerobot.python."""
    settings = load_settings(config, assignments=assignments or ())
    episodes = dict.fromkeys(episode.resolve() for folder in folders for episode in _episodes_in(folder))
    recordings = [Recording.open(episode) for episode in episodes]
    if solved:
        recordings = [each for each in recordings if each.summary.result and each.summary.result.success]
        if not recordings:
            raise BadInput(f"none of these {len(episodes)} episodes succeeded")
    export_lerobot(recordings, out, settings, image_px=image_px, say=say)
    print(f"wrote {out}")


def _episodes_in(folder: Path) -> list[Path]:
    """A folder that holds no episode is returned too, so that opening it says what is wrong."""
    return sorted(path.parent for path in folder.glob(f"**/{SUMMARY_NAME}")) or [folder]
