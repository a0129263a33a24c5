"""Makes a recording's video. Where the episode replays, fresh physics gives a picture for every step."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from arm_harness.control.chunk import Receipt
from arm_harness.errors import BadInput
from arm_harness.evidence.folder import VIDEO_NAME
from arm_harness.evidence.reader import Recording
from arm_harness.harness.events import Braked, Command
from arm_harness.observation import JointReading
from arm_harness.replay.commands import recorded_setup, replay_commands
from arm_harness.views.video import Film, Screen, mp4_screen
from arm_harness.views.video_frame import CAMERAS_PX


def write_video(recording: Recording, out: Path | None = None) -> Path:
    path = out or recording.folder / VIDEO_NAME
    with mp4_screen(path) as screen:
        play(recording, screen)
    return path


def play(recording: Recording, screen: Screen, *, heading: str = "", steps_a_frame: int = 1) -> None:
    film = Film(screen, recording.summary, heading)
    if _replays(recording):
        _play_again(recording, film, steps_a_frame)
    else:
        for event in recording.events():
            film(event)


def _replays(recording: Recording) -> bool:
    """A video must show what happened, so the rerun is used only if it is the same to the last bit."""
    try:
        replayed = replay_commands(recording)
    except BadInput:
        return False
    return replayed.ticks > 0 and not replayed.difference


def _play_again(recording: Recording, film: Film, steps_a_frame: int) -> None:
    from arm_harness.worlds.sim.arm import LocalArm
    from arm_harness.worlds.sim.simulation import Simulation

    class Filmed(Simulation):
        take_frame: Callable[[], None]

        def run_until(self, tick: int) -> list[JointReading]:
            readings = []
            while self.now() < tick:
                readings += super().run_until(self.now() + 1)
                if self.now() % steps_a_frame == 0:
                    self.take_frame()
            return readings

    with (
        recorded_setup(recording) as setup,
        closing(Filmed(setup.task, setup.robot, setup.settings.disturb, image_px=CAMERAS_PX)) as simulation,
    ):
        simulation.reset(recording.summary.seed)
        arm = LocalArm(setup.robot, simulation)
        simulation.take_frame = lambda: film.show(arm.observe().images, steps_a_frame)
        arm.begin()
        film.show(arm.observe().images, steps=0)
        for event in recording.events():
            if isinstance(event, Command):
                command = event
            elif isinstance(event, Receipt):
                arm.execute(command.chunk)  # Only now is it known that the command reached the arm.
            elif isinstance(event, Braked):
                arm.brake()
            film(event)
