"""Runs a simulated episode's commands again, to take a picture at every step. A recording has one a chunk."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from arm_harness.control.chunk import Receipt
from arm_harness.errors import BadInput
from arm_harness.evidence.frames import ArmFrame
from arm_harness.evidence.reader import Recording
from arm_harness.harness.events import Braked, Command
from arm_harness.observation import JointReading
from arm_harness.replay.commands import changed_versions, recorded_setup, replay_commands
from arm_harness.run.setup import Setup
from arm_harness.worlds.sim.arm import LocalArm
from arm_harness.worlds.sim.simulation import Simulation


class FilmedSimulation(Simulation):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup.task, setup.robot, setup.settings.disturb)
        self.frames: list[ArmFrame] = []

    def run_until(self, tick: int) -> list[JointReading]:
        readings = []
        while self.now() < tick:
            self.frames.append(self._frame())
            readings += super().run_until(self.now() + 1)
        return readings

    def _frame(self) -> ArmFrame:
        reading = self.read()
        return ArmFrame(
            joints_rad=reading.joints_rad,
            widths_m=reading.widths_m,
            pictures={mount.name: rgb for mount, rgb in zip(self.mounts, self.render(), strict=True)},
            commanded_widths_m=tuple(arm.wanted_width_m for arm in self.arms),
            is_correction=False,
        )


def refilm(recording: Recording) -> Iterator[ArmFrame]:
    """Raises BadInput if the physics does not repeat the recording, since the frames would then be false."""
    if replay_commands(recording).difference:
        cause = changed_versions(recording) or "`arm-harness replay` shows where"
        raise BadInput(f"{recording.folder} does not repeat here, so it cannot be rendered again ({cause})")
    with recorded_setup(recording) as setup, closing(FilmedSimulation(setup)) as simulation:
        simulation.reset(recording.summary.seed)
        arm = LocalArm(setup.robot, simulation)
        arm.begin()
        tick = 0
        # A chunk is sent while the one before it still runs, so a step's source goes by its tick.
        source_from_tick = {0: "student"}
        for event in recording.events():
            if isinstance(event, Command):
                chunk = event.chunk
            elif isinstance(event, Receipt):
                arm.execute(chunk)
                if not event.refusal:
                    source_from_tick[event.commanded.tick - event.steps] = chunk.source
            elif isinstance(event, Braked):
                arm.brake()
            for frame in simulation.frames:
                started = max(start for start in source_from_tick if start <= tick)
                yield replace(frame, is_correction=source_from_tick[started] != "student")
                tick += 1
            simulation.frames.clear()
