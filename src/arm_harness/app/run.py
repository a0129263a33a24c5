"""Runs episodes from Python, as `arm-harness sim` does."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from copy import deepcopy
from functools import partial

from arm_harness.app.ending import ends_run
from arm_harness.app.envs import open_env
from arm_harness.app.runner import Runner
from arm_harness.app.setup import AnySetup, Setup
from arm_harness.app.students import make_student
from arm_harness.app.teachers import check_teacher_can_review, make_teacher
from arm_harness.app.watching import live_view
from arm_harness.core.events import Event, Listener, Result
from arm_harness.core.plant import Parts
from arm_harness.settings.schema import Settings


@contextmanager
def local_parts(setup: Setup) -> Iterator[Parts]:
    """The simulator, controller, student and teacher, all in this process."""
    from arm_harness.sim.arm import LocalArm
    from arm_harness.sim.simulation import Simulation

    settings, task, robot = setup.settings, setup.task, setup.robot
    student, teacher = make_student(settings, task, robot), make_teacher(settings)
    with closing(Simulation(task, robot, settings.disturb, settings.teacher.rendered_px)) as simulation:
        simulation.render()  # so that a missing OpenGL is said once, before any episode
        yield Parts(LocalArm(robot, simulation), student, teacher, simulation)


@contextmanager
def open_local(settings: Settings) -> Iterator[tuple[AnySetup, Parts]]:
    """Our own simulator, or the foreign world that `settings.env` names."""
    if settings.env:
        with open_env(settings) as opened:
            yield opened
    else:
        setup = Setup.load(settings)
        check_teacher_can_review(setup)
        with local_parts(setup) as parts:
            yield setup, parts


def run_episodes(settings: Settings, listeners: Sequence[Listener] = ()) -> Iterator[Result]:
    """Each episode's result, in this process whatever `settings.transport` says. A fault ends the run."""
    with open_local(settings) as (setup, parts), live_view(settings):
        runner = Runner(setup, parts)
        for seed in range(settings.seed, settings.seed + settings.episodes):
            result = runner.run(seed, [partial(_give_copy, listener) for listener in listeners])
            yield result
            if ends_run(settings, result):
                return


def _give_copy(listener: Listener, event: Event) -> None:
    """A listener that edits an array must not change the chunk that runs."""
    listener(deepcopy(event))
