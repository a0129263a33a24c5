"""How soon reviews come back when the student, the light or the objects change under one setup.

    python bench/change.py [TASK [FIRST_SEED]]

A store learns for 30 episodes. Each change then starts from a copy of it, and runs until the arbiter says
that the world has changed. The run with no change shows whether it says so without cause.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from dataclasses import replace

from arm_harness.benchmark.figures import brief
from arm_harness.run.local import local_parts
from arm_harness.run.runner import Runner
from arm_harness.run.setup import Setup
from arm_harness.settings.load import changed, load_settings
from arm_harness.util.resources import shipped
from arm_harness.views.tables import Table

EPISODES = 8
OTHER_WEIGHTS = shipped("config", "tasks", "insert.onnx")
DRIFT_M = 0.008
DIMMER = 0.6
LARGER = 1.3


class Drifting:
    """The same student, with each chunk ending a little to one side."""

    def __init__(self, student):
        self._student = student
        self.reset = student.reset

    def infer(self, observation):
        action = self._student.infer(observation)
        for step, row in enumerate(action.offsets, start=1):
            row[1] += DRIFT_M * step / len(action.offsets)
        return action


class Dimmed:
    """The same simulator, with less light."""

    def __init__(self, simulation):
        self._simulation = simulation
        self.outcome = simulation.outcome

    def reset(self, seed):
        self._simulation.reset(seed)
        self._simulation.model.light_diffuse[0] *= DIMMER
        self._simulation.model.light_ambient[0] *= DIMMER


def with_larger_objects(setup):
    moved = {goal.object for goal in setup.task.goals}
    objects = tuple(
        each.model_copy(update={"size_m": tuple(LARGER * side for side in each.size_m)})
        if each.name in moved
        else each
        for each in setup.task.objects
    )
    return replace(setup, task=setup.task.model_copy(update={"objects": objects}))


def run(setup, seeds, change=lambda parts: parts):
    """Each episode's result, up to the one after the first alarm."""
    with local_parts(setup) as parts:
        runner, results = Runner(setup, change(parts)), []
        for seed in seeds:
            results.append(runner.run(seed))
            if any(each.change for each in results[:-1]):
                break
        return results


def main(task="lift", first_seed="100"):
    seeds = range(int(first_seed), int(first_seed) + EPISODES)
    with tempfile.TemporaryDirectory() as folder:
        settings = load_settings(
            flags={
                "task": task,
                "evidence.enabled": False,
                "store": f"{folder}/learned",
                "student.name": "same",
            }
        )
        run(Setup.load(settings), range(30))

        def fresh(name, **more):
            store = shutil.copytree(settings.store, Path(folder, name))
            return Setup.load(changed(settings, {"store": str(store), "shadow": True, **more}))

        runs = {
            "nothing": run(fresh("nothing"), seeds),
            "the student's weights": run(fresh("weights", **{"student.path": str(OTHER_WEIGHTS)}), seeds),
            "the student's aim": run(
                fresh("student"), seeds, lambda parts: replace(parts, student=Drifting(parts.student))
            ),
            "the light": run(fresh("light"), seeds, lambda parts: replace(parts, world=Dimmed(parts.world))),
            "the objects": run(with_larger_objects(fresh("objects")), seeds),
        }
    rows = []
    for name, results in runs.items():
        alarms = [(str(number), each.change) for number, each in enumerate(results, start=1) if each.change]
        number, said = alarms[0] if alarms else ("none", "")
        figures = brief([each.as_json() for each in results])
        rows.append({"what changed": name, "alarm in episode": number, **figures, "what it said": said})
    print(Table(task, rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
