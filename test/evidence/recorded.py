"""Ways to get a recording: by running episodes, or from a list of events."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from arm_harness.brief import Brief
from arm_harness.control.chunk import Chunk, Receipt, Setpoint
from arm_harness.evidence.folder import new_folder
from arm_harness.evidence.recorder import Recorder
from arm_harness.evidence.summary import VERSION, Summary
from arm_harness.harness.events import Command, Decision, Proposal, Result, Started
from arm_harness.observation import CameraImage, Observation
from arm_harness.run import run_episodes
from arm_harness.run.identity import experience_key
from arm_harness.run.recording import recording
from arm_harness.run.setup import Setup
from arm_harness.settings.load import load_settings
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.replies import Verdict
from arm_harness.teacher.request import Request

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


def result_of(seed=0, **fields):
    nothing = {"chunks": 0, "steps": 0, "teacher_calls": 0, "tokens": 0, "cost_usd": 0.0, "robot_time_s": 0.0}
    nothing |= {"steps_by_source": (), "reviews": (), "tallies": (), "irreversible": (), "wall_s": 0.0}
    nothing |= {"error": "", "disturbance": "", "trajectory_sha256": "", "tokens_estimated": False}
    ending = {"task": "ALE/Pong", "seed": seed, "success": None, "claimed": False, "end_reason": "finished"}
    return Result(**nothing | ending | fields)


def foreign_events(cameras):
    """A world with no robot, tool pose or calibration: one released chunk, then one that is corrected."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(5, 14))

    def step(number, route):
        sizes = [(48 + 17 * index, 64, 3) for index in range(len(cameras))]
        pixels = (rng.integers(0, 256, size, dtype=np.uint8) for size in sizes)
        images = tuple(map(CameraImage.uncalibrated, cameras, pixels))
        seen = Observation(number, 5 * number, 0, (), images, state=rng.normal(size=14))
        chunk = Chunk(rows).issued(number, "student", number, seen.tick)
        return [seen, Proposal(chunk), Decision(number, route, (), "", 0.0, 1, False, 0.0)]

    def run_rows(chunk, basis):
        end = Setpoint(chunk.start_tick + chunk.steps)
        return [
            Command(chunk, basis),
            Receipt(chunk.id, chunk.steps, end, joints_rad=rows[:0]),
        ]

    released, reviewed = step(1, "release"), step(2, "review")
    proposal = reviewed[1].chunk
    verdict = Verdict("reach", False, "ok", False, "drifting", "correct", correction_rows=((0.5,) * 14,) * 3)
    return [
        Started("ALE/Pong", 0),
        *released,
        *run_rows(released[1].chunk, "released"),
        *reviewed,
        Request(1, Brief.of_instruction("win"), reviewed[0], proposal=proposal, before=released[0].images),
        Answer(1, verdict, Usage()),
        *run_rows(replace(proposal.prefix(2), id=3, source="correction"), "corrected"),
        result_of(teacher_calls=1),
    ]


def foreign_summary(seed=0, *, name="ALE/Pong", student="mine", started=None, **settings):
    return Summary(
        format="arm-harness-episode",
        version=VERSION,
        started=started or datetime.now(UTC),
        name=name,
        seed=seed,
        world="foreign",
        versions={},
        identity={"world": "gym", "student": student, "teacher": "scripted expert (privileged)"},
        settings={"drive": "student", "review": "learned"} | settings,
        task={},
        robot={},
    )


def record_foreign(out, events, summary=None):
    summary = summary or foreign_summary()
    folder = new_folder(out, summary.name, summary.seed)
    recorder = Recorder(folder, summary, robot=None, scene=None, make_markers=None)
    for event in events:
        recorder(event)
    recorder.close()
    return folder
