"""Ways to get a recording: by running episodes, or from a list of events."""

import json
from pathlib import Path

from arm_harness.app.identity import experience_key
from arm_harness.app.recording import recording
from arm_harness.app.run import run_episodes
from arm_harness.app.setup import Setup
from arm_harness.core.events import Started
from arm_harness.settings.load import load_settings

EAGER = {"trust.z": 0.1, "trust.tolerance": 1, "gates.off": ["unfamiliar", "near_failure"]}
"""Skips chunks after two episodes, where the defaults need many."""


def settings_in(folder, **flags):
    places = {"store": str(folder / "store"), "out": str(folder / "episodes")}
    return load_settings(flags={"task": "lift", "episodes": 1, "transport": "local"} | places | flags)


def run(folder, **flags):
    """The events of each episode."""
    episodes = []

    def listen(event):
        if isinstance(event, Started):
            episodes.append([])
        episodes[-1].append(event)

    list(run_episodes(settings_in(folder, **flags), [listen]))
    return episodes


def record(folder, events, **flags):
    setup = Setup.load(settings_in(folder, **flags))
    with recording(setup, experience_key(setup), events[0].seed) as (made, (listener,)):
        for event in events:
            listener(event)
    return Path(made)


def first(events, cls):
    return next(event for event in events if isinstance(event, cls))


def edit_summary(folder, change):
    path = folder / "summary.json"
    summary = json.loads(path.read_text())
    change(summary)
    path.write_text(json.dumps(summary))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
