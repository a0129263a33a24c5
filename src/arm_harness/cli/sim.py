"""`arm-harness sim`."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Annotated, TextIO

from typer import Option

from arm_harness.cli import options
from arm_harness.cli.output import results_only, say
from arm_harness.cli.suite import load_suite, recorded_folders, rerun_note
from arm_harness.errors import BadInput, Fault
from arm_harness.harness.events import Result
from arm_harness.run.ending import Interrupted, ends_run
from arm_harness.run.journal import Journal
from arm_harness.settings.env_rules import not_for_env
from arm_harness.settings.schema import Settings
from arm_harness.util.extras import require_extra
from arm_harness.views.progress import episode_line, summary_line
from arm_harness.views.spending import forecast, spent_line
from arm_harness.views.terms import counted


def sim(
    tasks: options.Tasks = None,
    robot: options.Robot = None,
    env: options.Env = None,
    episodes: options.Episodes = None,
    seed: options.Seed = None,
    review: options.Review = None,
    max_loss: options.MaxLoss = None,
    drive: options.Drive = None,
    program: options.Program = None,
    patch: options.Patch = None,
    budget: options.Budget = None,
    resume: options.Resume = None,
    grade: options.Grade = None,
    frozen: options.Frozen = None,
    shadow: options.Shadow = None,
    disturb: options.Disturb = None,
    transport: options.Transport = None,
    realtime: options.Realtime = None,
    idle: Annotated[
        bool, Option("--idle", help="Start the graph, and run an episode for each goal.")
    ] = False,
    view: options.View = None,
    video: options.Video = False,
    store: options.Store = None,
    out: options.Out = None,
    config: options.Config = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Run episodes in MuJoCo, and learn which reviews can be skipped."""
    flags = {name: value for name, value in locals().items() if name in Settings.model_fields}
    suite = load_suite(tasks or (), config, flags, assignments or ())
    if suite[0].env:
        _refuse_for_env(tasks=tasks, robot=robot, transport=transport)
    if video and not suite[0].evidence.enabled:
        raise BadInput("--video is made from the recording, so it cannot go with evidence.enabled=false")
    if video:
        require_extra("video", "--video")
    if idle:
        _check_idle(suite, episodes=episodes, seed=seed)
    journal, runs = Journal.of(*suite), []
    with (
        results_only() as stdout,
        _one_view(suite, journal),
        suppress(KeyboardInterrupt) if idle else nullcontext(),
    ):
        try:
            for settings in suite:
                if len(suite) > 1:
                    say(f"task {settings.task}")
                runs.append(journal.results(settings) if idle else journal.finished(settings))
                _run(settings, journal, runs[-1], stdout if as_json else None, video=video, idle=idle)
        finally:
            paid = [each for run in runs for each in run]
            if paid and suite[0].budget is not None:
                say(spent_line(paid, journal.budget.spent_usd, suite[0].budget))
    if len(suite) > 1:
        say(f"all {len(suite)} tasks: {summary_line([each for run in runs for each in run])}")


def _refuse_for_env(*, tasks: list[str] | None, robot: str | None, transport: str | None) -> None:
    """The settings refuse the rest. They cannot tell these flags from their defaults."""
    for flag, given in {"--task": tasks, "--robot": robot, "--transport ros": transport == "ros"}.items():
        if given:
            raise BadInput(not_for_env(flag))


def _check_idle(suite: list[Settings], *, episodes: int | None, seed: int | None) -> None:
    if not _on_ros(suite[0]):
        raise BadInput("--idle waits for ROS goals, so it cannot go with --transport local or --env")
    if len(suite) > 1 or episodes is not None or seed is not None:
        raise BadInput("--idle takes one task, and no --episodes or --seed: each goal has its own seed")


def _run(
    settings: Settings,
    journal: Journal,
    results: list[Result],
    json_lines: TextIO | None,
    *,
    video: bool,
    idle: bool,
) -> None:
    """One task's episodes, each printed as it ends and added to the `results` of a resumed run."""
    earlier, planned = recorded_folders(settings), None if idle else settings.episodes
    resumed = len(results)
    if settings.resume:
        say(f"resuming after {counted(resumed, 'episode')}")

    def show(result: Result) -> None:
        note = "" if results or idle or settings.resume else rerun_note(settings, result.task, earlier)
        if note:
            say(note)
        results.append(result)
        say(episode_line(result, len(results), planned))
        if line := forecast(results, planned, journal.budget.spent_usd, settings.budget):
            say(line)
        if json_lines:
            print(json.dumps(result.as_json()), file=json_lines, flush=True)

    try:
        for result in _results(settings, journal, idle=idle):
            show(result)
            if video:
                _write_video(result)
    except Interrupted as interrupted:
        for result in interrupted.results:
            show(result)
        raise
    finally:
        if results:  # However the run ends, its calls have been paid for.
            say(summary_line(results, settings.max_loss))
    if len(results) > resumed and ends_run(settings, results):
        raise Fault(results[-1].error)


def _one_view(suite: list[Settings], journal: Journal) -> AbstractContextManager[None]:
    """For all the tasks of a suite. In a ROS graph, the arbiter node has the view."""
    if _on_ros(suite[0]):
        return nullcontext()
    from arm_harness.run.watching import live_view

    return live_view(suite[0], episodes=sum(each.episodes - len(journal.finished(each)) for each in suite))


def _write_video(result: Result) -> None:
    from arm_harness.evidence.reader import Recording
    from arm_harness.replay.video import write_video

    say(f"wrote {write_video(Recording.open(Path(result.dir)))}")


def _on_ros(settings: Settings) -> bool:
    return settings.transport == "ros" and not settings.env


def _results(settings: Settings, journal: Journal, *, idle: bool) -> Iterator[Result]:
    if _on_ros(settings):
        from arm_harness.ros.starter import run_graph

        return run_graph(settings, journal, idle=idle)
    from arm_harness.run import run_episodes

    return run_episodes(settings, journal=journal)
