"""The MuJoCo bridge: a driver like a ros2_control arm's, plus services that only a simulator can have."""

from itertools import product
from typing import Any

from arm_harness_ros.srv import Advance, GetOutcome, ResetScene
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger

from arm_harness.control.chunk import TICK_NS, TICK_S
from arm_harness.errors import BadInput
from arm_harness.ros.bridge.actions import GripperServer, TrajectoryServer
from arm_harness.ros.bridge.quirks import Quirks, offer_quirks
from arm_harness.ros.bridge.sensors import BridgeSensors
from arm_harness.ros.nodes.base import Fields, HarnessNode
from arm_harness.ros.nodes.process import run_node
from arm_harness.ros.wire.convert import to_joint_state, to_message, to_time
from arm_harness.settings.task import load_task

TICKS_A_FRAME = 2
"""On the wall clock the cameras run free, at 10 Hz. In lockstep they publish only when asked."""
VIEWER_S = 1.0
"""Or this often for a viewer, which would otherwise have no arm and no picture until an episode runs."""
MAX_ADVANCE_TICKS = 10_000
RENDER_AHEAD_TICKS = 4
"""A capture usually follows an advance this long, so its pictures are made while the answer travels."""


class MujocoBridge(HarnessNode):
    def __init__(self) -> None:
        from arm_harness.worlds.sim.simulation import (
            Simulation,  # here, where a missing OpenGL becomes one line
        )

        super().__init__("mujoco_bridge")
        self._simulation = Simulation(
            load_task(self.settings.task),
            self.robot,
            self.settings.disturb,
            self.settings.teacher.rendered_px,
        )
        self._sensors = BridgeSensors(self, self._simulation)
        self._simulation.render()  # a missing OpenGL shows now, not in the first episode
        self._arms = [TrajectoryServer(self, self._simulation, action) for action in self.robot.controllers()]
        self._grippers = [
            GripperServer(self, self._simulation, arm) for arm in range(len(self._simulation.arms))
        ]
        self._clock_topic = self.publisher(Clock, "/clock")
        self._next_frame = self._clock_offset_ns = 0
        self.serve(ResetScene, "simulator/reset", self._reset)
        self.serve(GetOutcome, "simulator/outcome", self._outcome)
        if self.on_wall_clock:
            self._follow_wall_clock()
        else:
            self.serve(Advance, "simulator/advance", self._advance)
            self.create_service(Trigger, "simulator/capture", self._capture)
            self.every(VIEWER_S, self._show_to_viewer)
        offer_quirks(self, self._take_quirks)

    def _take_quirks(self, quirks: Quirks) -> None:
        names = list(self.robot.by_arm)
        for arm in self._arms:
            arm.quirks = quirks.of(*(names[number] for number in arm.arms))
            if arm.quirks.inactive == "arm":
                arm.abort()
        for name, gripper in zip(names, self._grippers, strict=True):
            gripper.quirks = quirks.of(name)
        if self.on_wall_clock:
            offset_ns = round(quirks.clock_offset_s * 1e9)
            self._shift(offset_ns - self._clock_offset_ns)
            self._clock_offset_ns = offset_ns

    def _driver_ns(self) -> int:
        """The wall clock, as the host that this driver pretends to run on reads it."""
        return self.stamp_ns() + self._clock_offset_ns

    def _physics_ns(self) -> int:
        return self._simulation.now() * TICK_NS + self._arms[0].offset_ns

    def _follow_wall_clock(self) -> None:
        self._align()
        self._timer = self.every(TICK_S, self._catch_up)

    def _align(self) -> None:
        self._shift(self._driver_ns() - self._physics_ns())

    def _shift(self, by_ns: int) -> None:
        for arm in self._arms:
            arm.offset_ns += by_ns

    def _catch_up(self) -> None:
        due = (self._driver_ns() - self._physics_ns() + TICK_NS // 10) // TICK_NS
        if due > 0:
            self._run(min(due, MAX_ADVANCE_TICKS))
        if self._simulation.now() >= self._next_frame:
            self._next_frame = self._simulation.now() + TICKS_A_FRAME
            self._show()

    def _run(self, ticks: int) -> Fields:
        simulation = self._simulation
        readings = simulation.run_until(simulation.now() + ticks) or [simulation.read()]
        for reading, gripper in product(readings, self._grippers):
            gripper.update(reading)
        for arm in self._arms:
            arm.update(readings[-1])
        self._sensors.publish_joints(readings[-1], self._physics_ns())
        if self._clock_topic.get_subscription_count():
            self._clock_topic.publish(Clock(clock=to_time(self._physics_ns())))
        return {"readings": [] if self.on_wall_clock else list(map(to_joint_state, readings))}

    def _show(self) -> None:
        self._sensors.publish_cameras(self._physics_ns())
        self._sensors.publish_links(self._physics_ns())

    def _show_to_viewer(self) -> None:
        if self._sensors.has_viewer():
            self._show()

    def _advance(self, request: Any) -> Fields:
        if not 0 <= request.ticks <= MAX_ADVANCE_TICKS:
            raise BadInput(f"ticks must be from 0 to {MAX_ADVANCE_TICKS}, not {request.ticks}")
        if request.ticks >= RENDER_AHEAD_TICKS:
            self.after_answering(self._sensors.render)
        return self._run(request.ticks)

    def _capture(self, _: Any, response: Any) -> Any:
        self._show()
        response.success = True
        return response

    def _reset(self, request: Any) -> Fields:
        if request.seed < 0:
            raise BadInput(f"a seed cannot be negative, as {request.seed} is")
        for server in (*self._arms, *self._grippers):
            server.end(succeeded=False)
        # A tick passes, so that no image of the old scene carries the new scene's stamp.
        self._simulation.run_until(self._simulation.now() + 1)
        self._simulation.reset(request.seed)
        self._resume()
        return {"stamp_ns": self._physics_ns()}

    def _outcome(self, _: Any) -> Fields:
        for arm in self._arms:
            arm.end(succeeded=False)
        self._simulation.halt()
        outcome = self._simulation.outcome()
        self._resume()
        return {"outcome": to_message(outcome)}

    def _resume(self) -> None:
        """After ticks that took no wall time."""
        if self.on_wall_clock:
            self._align()
            self._timer.reset()
        self._run(0)

    def close(self) -> None:
        self._simulation.close()


if __name__ == "__main__":
    run_node(MujocoBridge)
