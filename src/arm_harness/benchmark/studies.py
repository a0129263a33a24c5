"""Side studies: what the result owes to mishaps, to each gate, to the teacher and to the chunks."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from arm_harness.benchmark import figures
from arm_harness.benchmark.findings import Check, Findings
from arm_harness.benchmark.lab import Lab, Runs, Variant
from arm_harness.benchmark.ledger import job_key
from arm_harness.benchmark.rivals import ALWAYS, LEARNED, NEVER, interval
from arm_harness.evolve.student.training import train_student
from arm_harness.rollouts.job import Job
from arm_harness.run.setup import Setup
from arm_harness.settings.review import GateName
from arm_harness.settings.schema import Settings
from arm_harness.settings.task import load_task
from arm_harness.util.files import write_whole
from arm_harness.views.statistics import ratio, saving, success_gain
from arm_harness.views.tables import Row, Table

DISTURB = 0.3
ERROR_RATE = 0.1
SHORT_CHUNK, LONG_CHUNK = 5, 20


def disturbed(lab: Lab) -> Findings:
    variants = {"always": ALWAYS, "learned": replace(LEARNED, stores=lab.plan.stores)}
    mishaps = {label: each.plus({"disturb": DISTURB}) for label, each in variants.items()}
    runs = lab.measure("disturbed", mishaps, lab.plan.tasks, lab.plan.seeds)
    always = runs["always"]
    text = (
        f"With `--disturb {DISTURB}`, on the same layouts and with the same experience. Under `always`, "
        f"a mishap struck {sum(bool(each['disturbance']) for each in always)} of {len(always)} episodes."
    )
    check = Check("success against `always`, points", success_gain(runs["learned"], always), least=-5)
    shown = [figures.levels(runs, "Figures"), figures.against(runs, "learned"), figures.by_task(runs)]
    return Findings("Disturbed", text, shown, [check])


def gates(lab: Lab) -> Findings:
    variants = {name: LEARNED.plus({"gates.off": [name]}) for name in get_args(GateName)}
    variants["first_episode"] = LEARNED.relearned({"gates.off": ["first_episode"]})
    runs = _measure(lab, "gates", {"none": LEARNED, **variants})
    rows: list[Row] = [
        {"gate left out": label, **figures.brief(some), **figures.paired(some, runs["none"])}
        for label, some in runs.items()
    ]
    text = (
        "`learned` with one gate off, on the same experience. `first_episode` acts only while learning, so "
        f"its row learns again. {_where(lab)}"
    )
    return Findings("Each gate left out", text, [Table("A ratio is over that with every gate on", rows)])


def wrong_teacher(lab: Lab) -> Findings:
    wrong, tasks = {"teacher.error_rate": ERROR_RATE}, [lab.plan.study_task]
    runs = _measure(
        lab, "a wrong teacher", {"always": ALWAYS.plus(wrong), "learned": LEARNED.relearned(wrong)}
    )
    first = _measure(lab, "`interval`", {"": interval(tasks, runs["learned"]).plus(wrong)})[""]
    runs |= _measure(lab, "`interval`", {"interval": interval(tasks, runs["learned"], first).plus(wrong)})
    missed = ratio(runs["learned"], runs["interval"], "missed_faults")
    text = (
        f"{ERROR_RATE:.0%} of the teacher's verdicts are made wrong, also while learning. Missed faults are "
        f"counted by the teacher that does not err. {_where(lab)}"
    )
    shown = [figures.levels(runs, "Figures"), figures.against(runs, "learned")]
    check = Check("missed faults over those of `interval`", missed, most=0.5)
    return Findings("A teacher that errs", text, shown, [check])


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
            rows.append({"steps a chunk": steps, "mode": name, **figures.brief(some), "calls saved %": saved})
    text = (
        f"Chunks of {SHORT_CHUNK} are the first half of the same student's proposals. "
        f"Chunks of {LONG_CHUNK} come from another student, trained on as many demonstrations. "
        f"{_where(lab)}"
    )
    return Findings("Chunk length", text, [Table("Figures", rows)])


def train_long_student(settings: Settings) -> bytes:
    """Runs on a worker, which may be on another machine, and so returns the file's bytes."""
    setup = Setup.load(settings)
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder, "student.onnx")
        train_student(setup, weights, setup.task.demonstrations, LONG_CHUNK)
        return weights.read_bytes()


def _long_student(lab: Lab) -> Path:
    settings = lab.settings(lab.plan.study_task, {})
    weights = lab.folder / "students" / job_key(Job(settings, ())) / f"chunks-of-{LONG_CHUNK}.onnx"
    if not weights.exists():
        title = f"training a student for chunks of {LONG_CHUNK}"
        lab.progress(title, 0, 1)
        (content,) = lab.pool.map(train_long_student, [settings])
        write_whole(weights, content)
        lab.progress(title, 1, 1)
    return weights


def _measure(lab: Lab, title: str, variants: Mapping[str, Variant]) -> Runs:
    return lab.measure(title, variants, [lab.plan.study_task], lab.plan.seeds)


def _where(lab: Lab) -> str:
    return f"The figures are from {lab.plan.layouts} layouts of `{lab.plan.study_task}`."
