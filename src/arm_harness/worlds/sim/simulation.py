"""The simulated arm: a driver, a lockstep clock and a world, on one MuJoCo state."""

import math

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
from arm_harness.worlds.sim.robot_model import SERVO_LAG_S, Fingers, place_at_rest
from arm_harness.worlds.sim.scene import STEP_NS, build_model
from arm_harness.worlds.sim.sheets import slide_sheets
from arm_harness.worlds.sim.truth import Truth

STEPS_PER_TICK = TICK_NS // STEP_NS
FIRST_TICK = 20
"""Time does not start at zero, since a goal stamped zero means now."""
STANDING_TICKS = 10
"""The outcome is read this long after the episode, so that a falling tower does not count."""
SLIP_OPENING_M = 0.006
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
        self._hand = Fingers(robot)
        fingers = [joint.name for joint in self._hand.joints]
        self._positions = np.array([model.joint(name).qposadr[0] for name in robot.joints])
        self._speeds = np.array([model.joint(name).dofadr[0] for name in robot.joints])
        self._fingers = np.array([model.joint(name).qposadr[0] for name in fingers])
        self._finger_servos = slice(len(robot.joints), len(robot.joints) + len(fingers))
        self.truth = Truth(model, self.data, self.brief, self._hand.bodies(model))
        self._true_mounts = true_mounts(robot, image_px)
        self._lighting = Lighting(model)
        self._renderer: Renderer | None = None
        self._tick = FIRST_TICK
        self.reset(0)

    def reset(self, seed: int) -> None:
        model, data = self.model, self.data
        mujoco.mj_resetData(model, data)
        place_at_rest(data, self._robot)
        self._width_m = self._wanted_width_m = self._slip_width_m = self._robot.gripper.open_width_m
        self._place_objects(seed)
        self._lighting.vary(self._task.layout.light, seed)
        self.mounts = reported_mounts(self._true_mounts, self._task.layout, seed)
        self._mishap = Mishap(self.brief, seed, self._disturb)
        self._started = self._tick
        mujoco.mj_forward(model, data)
        self.halt()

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
            width_m=self._measured_width_m(),
        )

    def follow(self, trajectory: JointTrajectory) -> None:
        reason = rejection(trajectory, len(self._positions), self._tick * TICK_NS)
        if reason:
            raise ArmFault(f"the trajectory was rejected: {reason}")
        self._follower: Follower | None = Follower(trajectory, self.read())

    @property
    def goal_end_ns(self) -> int:
        """When the running trajectory ends, or 0 if the arm is holding."""
        return self._follower.end_ns if self._follower else 0

    def grip(self, width_m: float) -> None:
        self._wanted_width_m = min(max(width_m, 0.0), self._robot.gripper.open_width_m)
        # A squeezing servo aims well inside the object. Opening starts from the fingers, not from there.
        self._width_m = max(self._width_m, min(self._wanted_width_m, self._measured_width_m()))

    def halt(self) -> None:
        self._follower = None
        self._held_rad = self.data.qpos[self._positions]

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
        nudge = self._mishap.tick(self.data, self.truth, self._robot.tool_frame)
        if self._mishap.slipping:
            loose_m = min(self._slip_width_m + SLIP_OPENING_M, self._robot.gripper.open_width_m)
            targets[:, self._finger_servos] = self._hand.at(loose_m)
        else:
            self._slip_width_m = self._measured_width_m()
        ctrl = self.data.ctrl
        for target in targets:
            ctrl[:] = target
            if nudge:
                nudge.apply()
            mujoco.mj_step(self.model, self.data)
        self._tick += 1
        return self.read()

    def _measured_width_m(self) -> float:
        return self._robot.gripper.width_of(self.data.qpos.item(self._fingers[0]))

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
        joints = len(self._positions)
        targets = np.zeros((steps, self.model.nu))
        if self._follower:
            positions, speeds = self._follower.sample(self._tick * TICK_NS + np.arange(steps) * STEP_NS)
            targets[:, :joints] = positions + SERVO_LAG_S * speeds
        else:
            targets[:, :joints] = self._held_rad
        # Stepped one at a time, so that the sums do not depend on how the ticks were batched.
        most_m = self._robot.gripper.speed_m_s * STEP_NS / 1e9
        widths_m = np.full(steps, self._wanted_width_m)
        for step in range(steps):
            if abs(self._wanted_width_m - self._width_m) <= most_m:
                self._width_m = self._wanted_width_m
                break
            self._width_m += math.copysign(most_m, self._wanted_width_m - self._width_m)
            widths_m[step] = self._width_m
        targets[:, self._finger_servos] = self._hand.at(widths_m[:, None])
        return targets.reshape(ticks, STEPS_PER_TICK, -1)
