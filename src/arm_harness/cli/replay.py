"""`arm-harness replay`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from arm_harness.cli import options
from arm_harness.errors import BadInput, HarnessError
from arm_harness.evidence.reader import Recording
from arm_harness.replay.commands import changed_versions, replay_commands
from arm_harness.replay.programs import replay_programs
from arm_harness.util.extras import require_extra

_OTHER = "With --programs: evaluate them on another {}."


def replay(
    path: Annotated[Path, Argument(metavar="DIR", help="One episode's evidence, or its programs.json.")],
    programs: Annotated[
        bool, Option("--programs", help="Run the episode's frozen programs instead of its commands.")
    ] = False,
    seed: Annotated[int | None, Option(metavar="N", help=_OTHER.format("layout"))] = None,
    task: Annotated[str | None, Option(metavar="NAME|FILE", help=_OTHER.format("task"))] = None,
    robot: Annotated[str | None, Option(metavar="NAME|FILE", help=_OTHER.format("arm"))] = None,
    video: options.Video = False,
    out: Annotated[
        str | None,
        Option(metavar="PATH", help="With --programs, where evidence goes; with --video, the MP4."),
    ] = None,
    config: options.Config = None,
    assignments: options.Set = None,
) -> None:
    """Rerun an episode in fresh physics, with no model. Exit 1 at a difference beyond rounding."""
    flags = {"seed": seed, "task": task, "robot": robot, "out": None if video else out}
    if programs or (path.suffix == ".json" and path.name != "summary.json"):
        if video:
            raise BadInput("--video shows a recorded episode, so it cannot go with --programs")
        rerun = replay_programs(path, flags, config, assignments or ())
        print(rerun.line)
        raise Exit(1 if rerun.is_replay and rerun.motion.divergence else 0)
    for name, value in (flags | {"config": config, "set": assignments or None}).items():
        if value is not None:
            raise BadInput(f"--{name} needs --programs; recorded commands replay only as they were recorded")
    if video:
        _write_video(Recording.open(path), out)
    else:
        _replay_commands(Recording.open(path))


def _write_video(recording: Recording, out: str | None) -> None:
    require_extra("video", "--video")
    from arm_harness.replay.video import write_video

    if out and not out.lower().endswith(".mp4"):
        raise BadInput(f"with --video, --out {out} must name an .mp4 file")
    print(f"wrote {write_video(recording, Path(out) if out else None)}")


def _replay_commands(recording: Recording) -> None:
    replayed = replay_commands(recording)
    if replayed.difference:
        changed = changed_versions(recording)
        raise HarnessError(f"the replay differs at {replayed.difference}{f' ({changed})' if changed else ''}")
    result = recording.summary.result
    ending = (
        {True: "solved", False: "not solved", None: "unscored"}[result.success]
        if result
        else "up to where the recording ends"
    )
    print(f"{replayed.verdict}: {replayed.chunks} chunks, {replayed.ticks} ticks, {ending}")
