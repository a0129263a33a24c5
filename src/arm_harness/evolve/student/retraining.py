"""Retrains the built-in student on its own demonstrations plus recorded episodes that ended well."""

from collections import Counter
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from arm_harness.errors import BadInput
from arm_harness.evidence.reader import Recording
from arm_harness.evolve.student.cloning import refit
from arm_harness.evolve.student.corrections import Examples, read_examples
from arm_harness.evolve.student.demonstrator import Demonstrator
from arm_harness.evolve.student.samples import Sample
from arm_harness.evolve.student.weights import Weights
from arm_harness.robot.profile import load_robot
from arm_harness.run.setup import Setup
from arm_harness.settings.schema import Settings
from arm_harness.student.builtin.keypoints import FrontEnd
from arm_harness.student.builtin.network import NetworkPolicy

CORRECTION_REPEATS = 4
"""Corrections are few, so each counts this many times. Too many, and the student copies their noise."""


class Retraining:
    """Takes in recordings one at a time, and can then write a student as often as asked."""

    def __init__(self, setup: Setup, student: Path) -> None:
        if setup.robot.arms:
            raise BadInput(
                f"retraining on corrections needs a robot with one arm, and {setup.robot.name} has more"
            )
        NetworkPolicy(student, setup.brief, setup.robot)  # refuses a file that is no student for this task
        self._setup, self._start = setup, Weights.load(student)
        self._front_end = FrontEnd(setup.brief, setup.robot)
        self.examples = Examples()
        self.used: Counter[str] = Counter()
        """Episodes, by whether they were "reviewed" or "unreviewed"."""
        self.left_out: Counter[str] = Counter()
        """Episodes, by why they teach nothing."""

    def add(self, recording: Recording) -> None:
        unfit = self._why_unfit(recording)
        if unfit:
            self.left_out[unfit] += 1
            return
        found = read_examples(recording.events(), self._setup.brief, self._front_end, self._start.chunk_steps)
        if not (found.corrected or found.own):
            self.left_out["with no student, or with a return to a checkpoint"] += 1
            return
        self.examples.corrected += found.corrected
        self.examples.own += found.own
        result = recording.summary.result
        self.used["reviewed" if result and result.teacher_calls else "unreviewed"] += 1

    def write(self, weights: Path) -> None:
        """Always starts from the first student, so the result depends only on which episodes were added."""
        if not self.used:
            raise BadInput(f"no episode to learn {self._setup.task.name} from; {self.describe_left_out()}")
        examples = self.examples
        samples = self.demonstrations + examples.own + examples.corrected * CORRECTION_REPEATS
        replace(self._start, layers=refit(self._start.layers, samples)).save(weights)

    def describe_left_out(self) -> str:
        counts = ", ".join(f"{count} {reason}" for reason, count in self.left_out.items())
        return f"left out: {counts or 'none'}"

    @cached_property
    def demonstrations(self) -> list[Sample]:
        """Those that the student was trained on, made again from their seeds."""
        task, start = self._setup.task, self._start
        robot = load_robot(start.robot or Settings().robot)
        with closing(Demonstrator(task, robot, start.chunk_steps)) as demonstrator:
            found = demonstrator.successes(start.demonstrations or task.demonstrations)
            return [sample for demonstration in found for sample in demonstration.samples]

    def _why_unfit(self, recording: Recording) -> str:
        summary, task = recording.summary, self._setup.task
        if summary.name != task.name:
            return "of another task"
        if summary.robot.get("name") != self._setup.robot.name:
            return "of another robot"
        if not (summary.result and summary.result.success):
            return "that did not end well"
        now = task.model_dump(mode="json")
        if any(summary.task.get(key) != now[key] for key in ("objects", "goals")):
            return "from before the task's objects or goals were changed"
        return ""
