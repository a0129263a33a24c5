"""`arm-harness serve`."""

import json
import signal
import threading
from contextlib import suppress
from typing import Annotated, TextIO

from typer import Option

from arm_harness.cli import options
from arm_harness.cli.output import results_only, say
from arm_harness.errors import BadInput
from arm_harness.harness.budget import Budget
from arm_harness.harness.events import Result
from arm_harness.run.journal import Journal
from arm_harness.run.watching import answer_from_page, live_view
from arm_harness.settings.load import load_settings
from arm_harness.settings.schema import Settings
from arm_harness.views.progress import episode_line, summary_line
from arm_harness.views.spending import forecast, spent_line


def serve(
    wire: Annotated[
        str | None, Option(metavar="openpi|vla-eval", help="What your client speaks; openpi by default.")
    ] = None,
    upstream: Annotated[
        str | None,
        Option(metavar="URL", help="Your policy server: ws:// on the same wire, tcp:// for GR00T."),
    ] = None,
    port: Annotated[int | None, Option(metavar="N", help="Where to listen; 8001 by default.")] = None,
    host: Annotated[str | None, Option(metavar="ADDRESS", help="127.0.0.1 by default.")] = None,
    rows: Annotated[int | None, Option(metavar="N", help="How many rows of a chunk the client runs.")] = None,
    review: options.Review = None,
    max_loss: options.MaxLoss = None,
    simulated: Annotated[
        bool | None, Option("--simulated", help="The world is a simulation, so successes may save calls.")
    ] = None,
    seed: options.Seed = None,
    patch: options.Patch = None,
    budget: options.Budget = None,
    resume: options.Resume = None,
    grade: options.Grade = None,
    frozen: options.Frozen = None,
    shadow: options.Shadow = None,
    view: options.View = None,
    store: options.Store = None,
    out: options.Out = None,
    config: options.Config = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Stand between your benchmark and your policy server, and review the chunks that pass."""
    flags = {name: value for name, value in locals().items() if name in Settings.model_fields}
    own = {"wire": wire, "port": port, "host": host, "rows": rows}
    flags |= {f"serve.{name}": value for name, value in own.items()}
    names = {f"serve.{name}": f"--{name}" for name in own} | {"student.url": "--upstream"}
    if upstream:
        is_gr00t = upstream.startswith("tcp://")
        flags |= {"student.url": upstream, "student.backend": "gr00t" if is_gr00t else wire or "openpi"}
    settings = load_settings(config, flags, assignments or (), flag_names=names)
    if upstream and not is_gr00t and settings.serve.wire != (wire or "openpi"):
        raise BadInput("--upstream takes its protocol from --wire: give that too")
    with results_only() as stdout, live_view(settings):
        _run(settings, stdout if as_json else None)


def _run(settings: Settings, json_lines: TextIO | None) -> None:
    """Until Ctrl-C or SIGTERM, either of which is how a server is meant to end."""
    from arm_harness.serve.checks import cautions, check_settings
    from arm_harness.serve.server import PolicyServer

    check_settings(settings)
    journal = Journal.of(settings)
    results = _Results(json_lines, journal.results(settings), journal.budget)
    server = PolicyServer(settings, report=results.add, say=say, journal=journal)
    answer_from_page(server.crews.person)
    signal.signal(signal.SIGTERM, _interrupt_once)
    try:
        for caution in cautions(settings):
            say(f"note: {caution}")
        say(f"serving {settings.serve.wire} clients at {server.url}; Ctrl-C ends it")
        with suppress(KeyboardInterrupt):
            server.run()
    finally:
        server.stop()
    if results.all:
        say(summary_line(results.all, settings.max_loss))
    if settings.budget is not None:
        say(spent_line(results.all, journal.budget.spent_usd, settings.budget))


def _interrupt_once(*_: object) -> None:
    """`timeout` and job schedulers signal twice, and the second must not cut the last recordings short."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


class _Results:
    """Prints each episode as it ends, one client at a time."""

    def __init__(self, json_lines: TextIO | None, earlier: list[Result], budget: Budget) -> None:
        self._json_lines, self._budget = json_lines, budget
        self._lock = threading.Lock()
        self.all = earlier

    def add(self, result: Result) -> None:
        with self._lock:
            self.all.append(result)
            say(f"{result.task}  {episode_line(result, len(self.all))}")
            if result.error:
                say(f"  {result.error}")
            if line := forecast(self.all, None, self._budget.spent_usd, self._budget.limit_usd):
                say(line)
            if self._json_lines:
                print(json.dumps(result.as_json()), file=self._json_lines, flush=True)
