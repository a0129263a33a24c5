"""The loop's Arm for `--transport local`: the controller and the cameras on a Simulation in this process."""

from arm_harness.control.chunk import Chunk, Receipt, Setpoint
from arm_harness.control.controller import Controller
from arm_harness.observation import Observation
from arm_harness.robot.profile import Robot
from arm_harness.worlds.sim.simulation import Simulation


class LocalArm:
    def __init__(self, robot: Robot, simulation: Simulation) -> None:
        self._simulation = simulation
        self.controller = Controller(
            robot, driver=simulation, clock=simulation, held_reach_m=simulation.brief.held_reach_m
        )

    def begin(self) -> Setpoint:
        return self.controller.begin()

    def observe(self) -> Observation:
        reading = self._simulation.read()
        arms = self.controller.state(reading)
        pictures = zip(self._simulation.mounts, self._simulation.render(), strict=True)
        images = tuple(mount.image(rgb, [arm.tool for arm in arms]) for mount, rgb in pictures)
        return Observation(
            id=0, tick=self.controller.tick, stamp_ns=reading.stamp_ns, arms=arms, images=images
        )

    def execute(self, chunk: Chunk) -> Receipt:
        return self.controller.execute(chunk)

    def brake(self) -> Receipt:
        return self.controller.brake()

    def stop(self) -> None:
        self.controller.stop()
