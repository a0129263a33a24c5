"""`arm-harness sim`."""

import json
import sys
from collections.abc import Iterator

from arm_harness.cli import options
from arm_harness.core.errors import Fault
from arm_harness.core.events import Result
from arm_harness.settings.load import load_settings
from arm_harness.settings.schema import Settings
from arm_harness.views.progress import episode_line, summary_line


def sim(
    task: options.Task = None,
    robot: options.Robot = None,
    episodes: options.Episodes = None,
    seed: options.Seed = None,
    review: options.Review = None,
    drive: options.Drive = None,
    program: options.Program = None,
    patch: options.Patch = None,
    frozen: options.Frozen = None,
    shadow: options.Shadow = None,
    disturb: options.Disturb = None,
    transport: options.Transport = None,
    realtime: options.Realtime = None,
    store: options.Store = None,
    out: options.Out = None,
    config: options.Config = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Run episodes in MuJoCo, and learn which reviews can be skipped."""
    flags = {name: value for name, value in locals().items() if name in Settings.model_fields}
    settings = load_settings(config, flags, assignments or ())
    results: list[Result] = []
    for result in _results(settings):
        results.append(result)
        print(episode_line(result, len(results), settings.episodes), file=sys.stderr, flush=True)
        if as_json:
            print(json.dumps(result.as_json()), flush=True)
    if results and results[-1].error:
        raise Fault(results[-1].error)
    print(summary_line(results), file=sys.stderr)


def _results(settings: Settings) -> Iterator[Result]:
    if settings.transport == "ros":
        from arm_harness.ros.starter import run_graph

        return run_graph(settings)
    from arm_harness.app.run import run_episodes

    return run_episodes(settings)
