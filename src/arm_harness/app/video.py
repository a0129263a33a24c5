"""Makes a recording's video. Where the episode replays, fresh physics gives a picture for every step."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from arm_harness.app.replay import recorded_setup, replay_commands
from arm_harness.core.chunk import Receipt
from arm_harness.core.errors import BadInput
from arm_harness.core.events import Braked, Command
from arm_harness.core.observation import JointReading
from arm_harness.evidence.folder import VIDEO_NAME
from arm_harness.evidence.reader import Recording
from arm_harness.views.video import Film, Screen, mp4_screen
from arm_harness.views.video_frame import CAMERAS_PX


def write_video(recording: Recording, out: Path | None = None) -> Path:
    path = out or recording.folder / VIDEO_NAME
    with mp4_screen(path) as screen:
        play(recording, screen)
    return path


def play(recording: Recording, screen: Screen, heading: str = "") -> None:
    film = Film(screen, recording.summary.step_s, heading)
    if _replays(recording):
        _play_again(recording, film)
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


def _play_again(recording: Recording, film: Film) -> None:
    from arm_harness.sim.arm import LocalArm
    from arm_harness.sim.simulation import Simulation

    class Filmed(Simulation):
        after_tick: Callable[[], None]

        def run_until(self, tick: int) -> list[JointReading]:
            readings = []
            while self.now() < tick:
                readings += super().run_until(self.now() + 1)
                self.after_tick()
            return readings

    with (
        recorded_setup(recording) as setup,
        closing(Filmed(setup.task, setup.robot, setup.settings.disturb, image_px=CAMERAS_PX)) as simulation,
    ):
        simulation.reset(recording.summary.seed)
        arm = LocalArm(setup.robot, simulation)
        simulation.after_tick = lambda: film.show(arm.observe().images)
        arm.begin()
        simulation.after_tick()
        for event in recording.events():
            if isinstance(event, Command):
                command = event
            elif isinstance(event, Receipt):
                arm.execute(command.chunk)  # Only now is it known that the command reached the arm.
            elif isinstance(event, Braked):
                arm.brake()
            film(event)
