"""The one place that turns settings into objects, and `run_episodes`, which runs them as `sim` does."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial

from arm_harness.harness.events import Event, Listener, Result
from arm_harness.run.ending import ends_run
from arm_harness.run.journal import Journal, seeds_left
from arm_harness.settings.schema import Settings


def run_episodes(
    settings: Settings, listeners: Sequence[Listener] = (), *, journal: Journal | None = None
) -> Iterator[Result]:
    """Each episode's result, in this process whatever `settings.transport` says. A fault may end the run."""
    # Every node imports this package for its setup, and most of them need none of these.
    from arm_harness.run.local import open_local
    from arm_harness.run.runner import Runner
    from arm_harness.run.watching import live_view

    if journal is None:
        is_kept = settings.resume or settings.budget is not None
        journal = Journal.of(settings) if is_kept else Journal(None, None)
    results = journal.finished(settings)
    with (
        open_local(settings) as (setup, parts),
        live_view(settings, episodes=settings.episodes - len(results)),
    ):
        runner = Runner(setup, parts, budget=journal.budget)
        for seed in seeds_left(settings, results):
            result = runner.run(seed, [partial(_give_copy, listener) for listener in listeners])
            result = journal.add(settings, result)
            results.append(result)
            yield result
            if ends_run(settings, results):
                return


def _give_copy(listener: Listener, event: Event) -> None:
    """A listener that edits an array must not change the chunk that runs."""
    listener(deepcopy(event))
