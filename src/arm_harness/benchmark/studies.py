"""Side studies on one task: what the result owes to luck, to each gate, to the teacher and to the chunks."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from arm_harness.benchmark import tables
from arm_harness.benchmark.findings import Check, Findings, Row, Table
from arm_harness.benchmark.lab import Episodes, Lab, Variant
from arm_harness.benchmark.ledger import job_key
from arm_harness.benchmark.modes import ALWAYS, LEARNED, NEVER
from arm_harness.benchmark.rivals import calibrated
from arm_harness.benchmark.stats import ratio, saving, success_gain
from arm_harness.evolve.student.training import train_student
from arm_harness.rollouts.job import Job
from arm_harness.run.setup import Setup
from arm_harness.settings.review import GateName
from arm_harness.settings.schema import Settings
from arm_harness.settings.task import load_task
from arm_harness.util.files import write_whole

LEARNING_RUNS = 3
ERROR_RATE = 0.1
SHORT_CHUNK, LONG_CHUNK = 5, 20


def learning_runs(lab: Lab) -> Findings:
    count = lab.plan.learning_episodes
    variants = {
        f"{run * count} to {(run + 1) * count - 1}": replace(LEARNED, learning_run=run)
        for run in range(LEARNING_RUNS)
    }
    runs = _measure(lab, "learning runs", {"always": ALWAYS, **variants})
    rows = [_row("learned on seeds", label, runs[label], runs["always"]) for label in variants]
    text = f"Each run learns from an empty store, on seeds of its own. {_where(lab)}"
    return Findings("Independent learning runs", text, [Table("`learned`, against `always`", rows)])


def gates(lab: Lab) -> Findings:
    without = {name: LEARNED.plus({"gates.off": [name]}) for name in get_args(GateName)}
    without["first_episode"] = LEARNED.relearned({"gates.off": ["first_episode"]})
    runs = _measure(lab, "each gate left out", {"none": LEARNED, **without})
    rows: list[Row] = [
        {
            "left out": label,
            **_few(some),
            "calls, ratio": ratio(some, runs["none"], "teacher_calls"),
            "missed faults, ratio": ratio(some, runs["none"], "missed_faults"),
        }
        for label, some in runs.items()
    ]
    text = (
        "`learned` with one gate off, on the same experience. `first_episode` acts only while learning, so "
        f"its row learns again. {_where(lab)}"
    )
    return Findings("Each gate left out", text, [Table("A ratio is over that with every gate on", rows)])


def wrong_teacher(lab: Lab) -> Findings:
    wrong = {"teacher.error_rate": ERROR_RATE}
    erring = LEARNED.relearned(wrong)
    interval = calibrated(lab, erring, ["interval"], [lab.plan.study_task], common=wrong)["interval"]
    runs = _measure(
        lab, "a wrong teacher", {"always": ALWAYS.plus(wrong), "learned": erring, "interval": interval}
    )
    missed = ratio(runs["learned"], runs["interval"], "missed_faults")
    text = (
        f"{ERROR_RATE:.0%} of the teacher's verdicts are made wrong, also while learning. Missed faults are "
        f"counted by the teacher that does not err. {_where(lab)}"
    )
    shown = [tables.levels(runs, "Figures"), tables.against(runs, "learned", "`learned` against each rival")]
    return Findings(
        "A teacher that errs",
        text,
        shown,
        [Check("missed faults over those of `interval`", missed, most=0.5)],
    )


def chunks(lab: Lab) -> Findings:
    # Twice the chunks need twice the calls, or the cap and not the length would be measured.
    calls = 2 * load_task(lab.plan.study_task).budgets.calls
    short = {"student.chunk_steps": SHORT_CHUNK, "teacher.max_calls": calls}
    lengths: dict[str, dict[str, Any]] = {str(SHORT_CHUNK): short, "10": {}}
    if lab.base.student.backend == "builtin":
        lengths[str(LONG_CHUNK)] = {"student.path": str(_long_student(lab))}
    rows: list[Row] = []
    for steps, changes in lengths.items():
        modes = {"never": NEVER, "always": ALWAYS, "learned": LEARNED}
        runs = _measure(
            lab, f"chunks of {steps}", {name: each.relearned(changes) for name, each in modes.items()}
        )
        for name, some in runs.items():
            saved = saving(some, runs["always"], "teacher_calls") if name == "learned" else ""
            rows.append({"steps a chunk": steps, "mode": name, **_few(some), "calls saved %": saved})
    text = (
        f"Chunks of {SHORT_CHUNK} are the first half of the same student's proposals. "
        f"Chunks of {LONG_CHUNK} come from another student, trained on as many demonstrations. "
        f"{_where(lab)}"
    )
    return Findings("Chunk length", text, [Table("Figures", rows)])


def train_long_student(argument: Mapping[str, Any]) -> list[int]:
    """Runs on a worker, which may be on another machine, and so returns the file's bytes."""
    setup = Setup.load(Settings.model_validate(argument))
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder, "student.onnx")
        train_student(setup, weights, setup.task.demonstrations, LONG_CHUNK)
        return list(weights.read_bytes())


def _long_student(lab: Lab) -> Path:
    settings = lab.settings(lab.plan.study_task, {})
    weights = lab.folder / "students" / job_key(Job(settings, ())) / f"chunks-of-{LONG_CHUNK}.onnx"
    if not weights.exists():
        title = f"training a student for chunks of {LONG_CHUNK}"
        lab.progress(title, 0, 1)
        (content,) = lab.pool.map(f"{__name__}:train_long_student", [settings.model_dump(mode="json")])
        write_whole(weights, bytes(content))
        lab.progress(title, 1, 1)
    return weights


def _measure(lab: Lab, title: str, variants: Mapping[str, Variant]) -> dict[str, Episodes]:
    return lab.measure(title, variants, [lab.plan.study_task], lab.plan.seeds(lab.plan.side_layouts))


def _where(lab: Lab) -> str:
    return f"The figures are from {lab.plan.side_layouts} layouts of `{lab.plan.study_task}`."


def _few(episodes: Episodes) -> Row:
    figures = tables.figures(episodes)
    return {name: figures[name] for name in ("success %", "calls", "missed faults", "irreversible")}


def _row(heading: str, label: str, ours: Episodes, always: Episodes) -> Row:
    saved = saving(ours, always, "teacher_calls")
    return {
        heading: label,
        **_few(ours),
        "success, points": success_gain(ours, always),
        "calls saved %": saved,
    }
