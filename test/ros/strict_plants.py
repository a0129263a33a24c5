"""What the strict driver moves: an ideal arm with knobs for faults, or a MuJoCo scene."""

import numpy as np

from arm_harness.geometry import Pose


class IdealPlant:
    def __init__(self, robot, knobs):
        self.robot, self.knobs = robot, knobs
        self.reset(0)

    def reset(self, seed):
        self.joints, self.speeds = np.array(self.robot.home_rad), np.zeros(len(self.robot.joints))
        self.width_m = self.robot.gripper.open_width_m

    def state(self):
        return self.joints + self.knobs["nudge_rad"], self.speeds

    def step(self, span_s, joints_rad, speeds_rad_s, width_m):
        if not self.knobs["frozen"]:
            lag = self.knobs["lag_rad"] if speeds_rad_s.any() else 0.0
            self.joints, self.speeds = np.clip(self.joints, joints_rad - lag, joints_rad + lag), speeds_rad_s
        most_m = self.robot.gripper.speed_m_s * span_s
        moved_m = self.width_m + min(max(width_m - self.width_m, -most_m), most_m)
        self.width_m = max(moved_m, self.knobs["object_m"])

    def tool(self):
        return Pose.down([0.4, 0.0, 0.3])

    def mounts(self):
        matrix = np.array([[60.0, 0, 31.5], [0, 60, 23.5], [0, 0, 1]])
        parents = {"wrist": self.robot.tool_frame}
        return [
            (each.name, parents.get(each.name, self.robot.base_frame), Pose.down([0.0, 0.0, 0.5]), matrix)
            for each in self.robot.cameras
        ]

    def pictures(self):
        picture = np.zeros((48, 64, 3), np.uint8)
        picture[:8, :8, 0] = 255  # red, at the top left
        return [picture] * len(self.robot.cameras)

    def unmet(self):
        return []


class PhysicsPlant:
    """The project's scene and servos, driven here step by step and not through the simulation's own goals."""

    def __init__(self, robot, task):
        from arm_harness.settings.task import load_task
        from arm_harness.worlds.sim import robot_model
        from arm_harness.worlds.sim.gl import mujoco
        from arm_harness.worlds.sim.simulation import Simulation

        self.robot, self.lag_s, self.mujoco = robot, robot_model.SERVO_LAG_S, mujoco
        self.world = Simulation(load_task(task), robot)
        self.fingers = robot_model.Fingers(robot)
        self.reset(0)

    def reset(self, seed):
        self.world.reset(seed)
        self.reading, self.owed_s = self.world.read(), 0.0
        self.aim_m = self.width_m = self.reading.widths_m[0]

    def state(self):
        return self.reading.joints_rad, self.reading.speeds_rad_s

    def step(self, span_s, joints_rad, speeds_rad_s, width_m):
        model, data, gripper = self.world.model, self.world.data, self.robot.gripper
        self.owed_s += span_s
        while self.owed_s >= model.opt.timestep:
            self.owed_s -= model.opt.timestep
            most_m = gripper.speed_m_s * model.opt.timestep
            self.aim_m = max(self.aim_m, min(width_m, self.width_m))
            self.aim_m += min(max(width_m - self.aim_m, -most_m), most_m)
            data.ctrl[: len(joints_rad)] = joints_rad + (self.lag_s - self.owed_s) * speeds_rad_s
            data.ctrl[len(joints_rad) :][: len(self.fingers.joints)] = self.fingers.at(self.aim_m)
            self.mujoco.mj_step(model, data)
            self.reading = self.world.read()
            self.width_m = self.reading.widths_m[0]

    def tool(self):
        body = self.world.data.body(self.robot.tool_frame)
        return Pose(body.xpos.copy(), body.xquat[[1, 2, 3, 0]])

    def mounts(self):
        frames = {True: self.robot.tool_frame, False: self.robot.base_frame}
        return [(each.name, frames[each.on_tool], each.pose, each.intrinsics) for each in self.world.mounts]

    def pictures(self):
        return self.world.render()

    def unmet(self):
        return self.world.truth.unmet()
