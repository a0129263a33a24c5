"""Opens a world, a student and a teacher in this process."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from arm_harness.harness.plant import Parts
from arm_harness.run.envs import open_env
from arm_harness.run.identity import files_of
from arm_harness.run.setup import AnySetup, Setup
from arm_harness.run.students import make_student
from arm_harness.run.teachers import check_teacher_can_review, make_teacher
from arm_harness.settings.schema import Settings


@contextmanager
def local_parts(setup: Setup) -> Iterator[Parts]:
    """The simulator, controller, student and teacher, all in this process."""
    from arm_harness.worlds.sim.arm import LocalArm
    from arm_harness.worlds.sim.simulation import Simulation

    settings, task, robot = setup.settings, setup.task, setup.robot
    files = files_of(settings, task.student)
    student, teacher = make_student(settings, task, robot), make_teacher(settings)
    with closing(Simulation(task, robot, settings.disturb, settings.teacher.rendered_px)) as simulation:
        simulation.render()  # so that a missing OpenGL is said once, before any episode
        yield Parts(LocalArm(robot, simulation), student, teacher, simulation, loaded=lambda: files)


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
