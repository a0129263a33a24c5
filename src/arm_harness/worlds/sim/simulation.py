"""The simulated robot: a driver, a lockstep clock and a world, on one MuJoCo state."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from arm_harness.control.chunk import TICK_NS, TICK_S
from arm_harness.control.driver import JointTrajectory
from arm_harness.errors import ArmFault
from arm_harness.geometry import Floats
from arm_harness.harness.plant import Outcome
from arm_harness.observation import IMAGE_PX, JointReading, Pixels
from arm_harness.robot.profile import Robot
from arm_harness.settings.task import Task
from arm_harness.worlds.sim.cameras import Renderer
from arm_harness.worlds.sim.follower import Follower, rejection
from arm_harness.worlds.sim.gl import mujoco
from arm_harness.worlds.sim.layout import draw_layout, within_reach
from arm_harness.worlds.sim.lights import Lighting
from arm_harness.worlds.sim.mishap import Mishap
from arm_harness.worlds.sim.mounts import reported_mounts, true_mounts
from arm_harness.worlds.sim.robot_model import place_at_rest
from arm_harness.worlds.sim.scene import STEP_NS, build_model
from arm_harness.worlds.sim.servos import ArmServos
from arm_harness.worlds.sim.sheets import slide_sheets
from arm_harness.worlds.sim.truth import Truth

STEPS_PER_TICK = TICK_NS // STEP_NS
FIRST_TICK = 20
"""Time does not start at zero, since a goal stamped zero means now."""
STANDING_TICKS = 10
"""The outcome is read this long after the episode, so that a falling tower does not count."""
_UNSTABLE = slice(int(mujoco.mjtWarning.mjWARN_BADQPOS), int(mujoco.mjtWarning.mjWARN_BADQACC) + 1)
"""After any of these MuJoCo puts everything back at its start, and carries on."""


class Simulation:
    """Time only moves in `run_until`, and keeps counting across resets."""

    def __init__(self, task: Task, robot: Robot, disturb: float = 0.0, image_px: int = IMAGE_PX) -> None:
        task = within_reach(task, robot)
        self._task, self._robot, self._disturb = task, robot, disturb
        self.brief = robot.brief(task)
        self.model = model = build_model(task, robot)
        self.data = mujoco.MjData(model)
        self._warnings = self.data.warning.number
        self.arms = [ArmServos(arm, model, self.data) for arm in robot.by_arm.values()]
        self._columns = robot.columns()
        self._tool_frames = [arm.tool_frame for arm in robot.by_arm.values()]
        self._positions = np.array([model.joint(name).qposadr[0] for name in robot.joints])
        self._speeds = np.array([model.joint(name).dofadr[0] for name in robot.joints])
        hands = {name: arm.hand.bodies(model) for name, arm in zip(robot.by_arm, self.arms, strict=True)}
        self.truth = Truth(model, self.data, self.brief, hands)
        self._true_mounts = true_mounts(robot, image_px)
        self._lighting = Lighting(model)
        self._renderer: Renderer | None = None
        self._tick = FIRST_TICK
        self.reset(0)

    def reset(self, seed: int) -> None:
        model, data = self.model, self.data
        mujoco.mj_resetData(model, data)
        place_at_rest(data, self._robot)
        self._place_objects(seed)
        self._lighting.vary(self._task.layout.light, seed)
        self.mounts = reported_mounts(self._true_mounts, self._task.layout, seed)
        self._mishap = Mishap(self.brief, seed, self._disturb)
        self._started = self._tick
        mujoco.mj_forward(model, data)
        self.truth.reset()
        for arm in self.arms:
            arm.reset()

    def _place_objects(self, seed: int) -> None:
        for name, at in draw_layout(self._task, seed).items():
            body = self.model.body(name)
            position_m = at.position_m + np.array([0.0, 0.0, self.brief.table_z_m])
            quat = (math.cos(at.yaw_rad / 2), 0, 0, math.sin(at.yaw_rad / 2))
            if body.mocapid[0] >= 0:
                self.data.mocap_pos[body.mocapid[0]] = position_m
                self.data.mocap_quat[body.mocapid[0]] = quat
            else:
                self.data.joint(body.jntadr[0]).qpos = (*position_m, *quat)

    def outcome(self) -> Outcome:
        """A task with no goals is unscored."""
        self.run_until(self._tick + STANDING_TICKS)
        unmet = self.truth.unmet()
        return Outcome(
            success=not unmet if self.brief.goals else None,
            irreversible=self.truth.irreversible(),
            disturbance=self._mishap.description,
            detail="; ".join(unmet),
        )

    def read(self) -> JointReading:
        return JointReading(
            stamp_ns=self._tick * TICK_NS,
            joints_rad=self.data.qpos[self._positions],
            speeds_rad_s=self.data.qvel[self._speeds],
            widths_m=tuple(arm.measured_width_m() for arm in self.arms),
        )

    def follow(self, trajectory: JointTrajectory, arms: Sequence[int] = ()) -> None:
        """For the arms with these numbers, or for all."""
        numbers, now = arms or range(len(self.arms)), self.read()
        counts = [len(now.joints_rad[self._columns[number]]) for number in numbers]
        reason = rejection(trajectory, sum(counts), now.stamp_ns)
        if reason:
            raise ArmFault(f"the trajectory was rejected: {reason}")
        for number, count, end in zip(numbers, counts, accumulate(counts), strict=True):
            goal = trajectory.of_joints(slice(end - count, end))
            self.arms[number].follower = Follower(goal, now.of_joints(self._columns[number]))

    def goal_end_ns(self, arm: int) -> int:
        """When its running trajectory ends, or 0 if the arm is holding."""
        follower = self.arms[arm].follower
        return follower.end_ns if follower else 0

    def grip(self, arm: int, width_m: float) -> None:
        self.arms[arm].grip(width_m)

    def halt(self, arms: Sequence[int] = ()) -> None:
        for number in arms or range(len(self.arms)):
            self.arms[number].halt()

    def now(self) -> int:
        return self._tick

    def stamp_ns(self, tick: int) -> int:
        return tick * TICK_NS

    def run_until(self, tick: int) -> list[JointReading]:
        if tick <= self._tick:
            return []
        readings = [self._run_tick(targets) for targets in self._targets(tick - self._tick)]
        if self._warnings[_UNSTABLE].any():
            self._warnings[_UNSTABLE] = 0
            raise ArmFault("the physics became unstable: check the scene's masses, sizes and overlaps")
        return readings

    def _run_tick(self, targets: Floats) -> JointReading:
        nudge = self._mishap.tick(self.data, self.truth, self._tool_frames)
        for arm in self.arms:
            arm.slip(targets, slipping=self._mishap.slipping)
        ctrl = self.data.ctrl
        for target in targets:
            ctrl[:] = target
            if nudge:
                nudge.apply()
            mujoco.mj_step(self.model, self.data)
        self._tick += 1
        self.truth.watch()
        return self.read()

    def render(self) -> tuple[Pixels, ...]:
        """One picture for each of `mounts`."""
        if not self.mounts:
            return ()
        # A step leaves positions one step stale. A copy is refreshed, so that looking changes nothing.
        if self._renderer is None:
            self._renderer, self._view = Renderer(self.model, self._true_mounts), mujoco.MjData(self.model)
        view = self._view
        view.qpos, view.mocap_pos, view.mocap_quat = self.data.qpos, self.data.mocap_pos, self.data.mocap_quat
        slide_sheets(self.model, view, self._task, (self._tick - self._started) * TICK_S)
        mujoco.mj_kinematics(self.model, view)
        mujoco.mj_comPos(self.model, view)
        mujoco.mj_camlight(self.model, view)
        return self._renderer.render(view)

    def close(self) -> None:
        if self._renderer:
            self._renderer.close()
            self._renderer = None

    def _targets(self, ticks: int) -> Floats:
        """Servo targets, (ticks, physics steps, actuators)."""
        steps = ticks * STEPS_PER_TICK
        targets = np.zeros((steps, self.model.nu))
        for arm in self.arms:
            arm.aim(targets, self._tick * TICK_NS + np.arange(steps) * STEP_NS)
        return targets.reshape(ticks, STEPS_PER_TICK, -1)
