"""What an unreviewed, unrecorded episode costs, against its bare physics steps and renders.

    python bench/overhead.py [TASK ...]

The bare side replays the episode's own servo targets through `mj_step`, renders at the same steps, and must
end in the same state. Both sides are CPU time, the least of a few alternating repeats. The student's time is
part of the episode's, and is also shown alone. Exits 1 when short.
"""

import os
import sys
import tempfile
import time
from unittest import mock

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from arm_harness.run.local import local_parts
from arm_harness.run.runner import Runner
from arm_harness.run.setup import Setup
from arm_harness.settings.load import load_settings
from arm_harness.views.tables import Table
from arm_harness.worlds.sim.cameras import Renderer
from arm_harness.worlds.sim.gl import mujoco

TASKS = ("lift", "stack", "sort", "insert")
SEEDS = range(100, 104)
REPEATS = 3
TARGET = 1.4


def recorded(runner, seed):
    """The servo targets between one render and the next."""
    stretches, step, render = [[]], mujoco.mj_step, Renderer.render

    def record_step(model, data):
        stretches[-1].append(data.ctrl.copy())
        step(model, data)

    def record_render(renderer, data):
        stretches.append([])
        return render(renderer, data)

    with (
        mock.patch.object(mujoco, "mj_step", record_step),
        mock.patch.object(Renderer, "render", record_render),
    ):
        runner.run(seed)
    return stretches


def bare(simulation, renderer, stretches):
    model, data, ctrl, step = simulation.model, simulation.data, simulation.data.ctrl, mujoco.mj_step
    for index, targets in enumerate(stretches):
        if index:
            renderer.render(data)
        for target in targets:
            ctrl[:] = target
            step(model, data)


def cpu_s(function, *arguments):
    started_s = time.process_time()
    function(*arguments)
    return time.process_time() - started_s


def episode_s(runner, student, seed):
    """CPU seconds for the episode, and for its student."""
    infer, spans_s = student.infer, []

    def timed(observation):
        started_s = time.process_time()
        action = infer(observation)
        spans_s.append(time.process_time() - started_s)
        return action

    with mock.patch.object(student, "infer", timed):
        return cpu_s(runner.run, seed), sum(spans_s)


def measure(task, store):
    """CPU seconds for the episodes, for their student, and for their bare steps and renders."""
    flags = {"task": task, "review": "never", "evidence.enabled": False, "store": store}
    setup = Setup.load(load_settings(flags=flags))
    with local_parts(setup) as parts:
        runner, simulation = Runner(setup, parts), parts.world
        renderer, least = Renderer(simulation.model, simulation.mounts), []
        for seed in SEEDS:
            stretches, times = recorded(runner, seed), []
            for _ in range(REPEATS):
                spans_s, ended = episode_s(runner, parts.student, seed), simulation.data.qpos.copy()
                simulation.reset(seed)
                times.append((*spans_s, cpu_s(bare, simulation, renderer, stretches)))
                if not np.array_equal(ended, simulation.data.qpos):
                    sys.exit(f"the bare replay of {task}, seed {seed}, ended in another state")
            least.append(np.min(times, axis=0))
        renderer.close()
    return np.mean(least, axis=0)


def main():
    rows = []
    with tempfile.TemporaryDirectory() as store:
        for task in sys.argv[1:] or TASKS:
            whole_ms, student_ms, bare_ms = 1e3 * measure(task, store)
            row = {"task": task, "episode, ms": whole_ms, "its student, ms": student_ms, "bare, ms": bare_ms}
            rows.append(row | {"ratio": whole_ms / bare_ms})
    print(Table(f"The aim is a ratio of at most {TARGET}", rows))
    return int(any(row["ratio"] > TARGET for row in rows))


if __name__ == "__main__":
    sys.exit(main())
