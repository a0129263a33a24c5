"""A ros2_control arm as its documentation describes it, run as a process of its own.

It shares no trajectory code with the bridge, and is as awkward as the contract allows: joints shuffled at
500 Hz with an extra one and NaN velocities, padded best-effort bgr8 images, goal status polled at 20 Hz, and
no check of limits. It reads one JSON object a line, sets those knobs, and answers with what it has seen.
"""

import json
import math
import os
import random
import signal
import sys
import threading
import time
from array import array

import numpy as np
import rclpy
from control_msgs.action import FollowJointTrajectory, GripperCommand, ParallelGripperCommand
from geometry_msgs.msg import TransformStamped
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image, JointState
from tf2_msgs.msg import TFMessage

from arm_harness.robot.profile import load_robot
from ros.strict_plants import IdealPlant, PhysicsPlant
from ros.strict_trajectory import Trajectory, why_rejected

KNOBS = {
    "robot": "ur5e",
    "gripper": "gripper_command",
    "task": "",  # with one, MuJoCo supplies the physics and the pictures
    "rate_hz": 500,
    "reliable_images": False,
    "calibrated": True,  # or no CameraInfo is sent
    "slider": 1.0,
    "lag_rad": 0.0,
    "frozen": False,  # the arm stands still while the trajectory's time runs on
    "nudge_rad": 0.0,
    "object_m": 0.0,
    "joints": "ok",  # or "silent", "nan", "missing"
    "images": "ok",  # or "silent"
    "vanished": False,
}


class StrictDriver:
    def __init__(self, knobs):
        self.knobs, self.lock = knobs, threading.RLock()
        self.robot = robot = load_robot(knobs["robot"])
        self.plant = PhysicsPlant(robot, knobs["task"]) if knobs["task"] else IdealPlant(robot, knobs)
        self.node = node = rclpy.create_node("strict_driver", namespace=f"/{robot.ros.namespace.strip('/')}")
        self.command = np.array([robot.home_rad, *np.zeros((2, len(robot.joints)))])
        self.trajectory = self.goal = self.grip = None
        self.goal_time_ns = self.cycle_ns = time.time_ns()
        self.wanted_m, self.moved_s, self.last_m = robot.gripper.open_width_m, 0.0, 0.0
        self.endings = {}
        self.seen = {"goals": [], "grips": [], "rejected": [], "cancels_s": [], "stalls": 0, "moved_s": 0.0}
        self.seen |= {"speed": 0.0, "acceleration": 0.0, "low": robot.home_rad, "high": robot.home_rad}

        self.parallel = knobs["gripper"] == "parallel"
        self.gripper_type = ParallelGripperCommand if self.parallel else GripperCommand
        self.server = self.serve(FollowJointTrajectory, robot.ros.trajectory_action, self.judge, self.follow)
        self.serve(self.gripper_type, robot.ros.gripper_action, self.judge_grip, self.start_grip)
        self.joint_states = [node.create_publisher(JointState, topic, 10) for topic in robot.ros.joint_states]
        qos = 2 if knobs["reliable_images"] else qos_profile_sensor_data
        self.cameras = [
            (node.create_publisher(Image, each.image, qos), node.create_publisher(CameraInfo, each.info, qos))
            for each in (robot.ros.camera(camera.name) for camera in robot.cameras)
        ]
        self.tf = node.create_publisher(TFMessage, "/tf", 100)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.tf_static = node.create_publisher(TFMessage, "/tf_static", latched)
        self.publish_mounts()
        node.create_timer(0.05, self.poll_goals)

    def serve(self, kind, name, judge, start):
        async def execute(goal):
            how, result = await self.endings[bytes(goal.goal_id.uuid)]
            (goal.canceled if goal.is_cancel_requested else getattr(goal, how))()
            return result

        def accept(goal):
            self.endings[bytes(goal.goal_id.uuid)] = Future()
            with self.lock:
                start(goal)
            goal.execute()

        callbacks = {
            "goal_callback": judge,
            "handle_accepted_callback": accept,
            "cancel_callback": self.cancel,
        }
        group = ReentrantCallbackGroup()
        return ActionServer(
            self.node, kind, name, execute, callback_group=group, result_timeout=5, **callbacks
        )

    def end(self, goal, how, result):
        if goal is not None:
            self.endings[bytes(goal.goal_id.uuid)].set_result((how, result))

    def judge(self, request):
        reason = why_rejected(request.trajectory, self.robot.joints, time.time_ns())
        if reason:
            self.seen["rejected"].append(reason)
        return GoalResponse.REJECT if reason else GoalResponse.ACCEPT

    def follow(self, goal):
        self.cycle()
        self.end(self.goal, "abort", FollowJointTrajectory.Result(error_code=-1))
        before, self.goal_time_ns = self.command, self.cycle_ns
        self.trajectory = Trajectory(
            goal.request.trajectory, self.robot.joints, self.cycle_ns, *self.plant.state()
        )
        self.command = self.trajectory.sample(self.cycle_ns)
        self.seen["goals"].append(
            {
                "at_s": self.cycle_ns / 1e9,
                "ends_s": self.trajectory.end_ns / 1e9,
                "joined": self.goal is not None and bool(np.abs(before[1]).max() > 0),
                "jumps": np.abs(self.command - before).max(axis=1).tolist(),
                "from_measured_rad": float(np.abs(self.command[0] - self.plant.state()[0]).max()),
                "last_speed": max(map(abs, goal.request.trajectory.points[-1].velocities)),
            }
        )
        self.goal = goal

    def cancel(self, goal):
        with self.lock:
            if goal is self.goal:
                self.seen["cancels_s"].append(time.time())
                self.hold()
                self.end(goal, "abort", FollowJointTrajectory.Result(error_code=0))
        return CancelResponse.ACCEPT

    def hold(self):
        self.trajectory = self.goal = None
        self.command = np.array([self.plant.state()[0], *np.zeros_like(self.command[1:])])

    def judge_grip(self, request):
        fits = not self.parallel or len(request.command.position) == 1
        return GoalResponse.ACCEPT if fits else GoalResponse.REJECT

    def start_grip(self, goal):
        position = goal.request.command.position[0] if self.parallel else goal.request.command.position
        self.end(self.grip, "abort", self.gripper_type.Result())
        by_joint = self.robot.ros.gripper_goal == "joint"
        self.wanted_m = self.robot.gripper.width_of(position) if by_joint else position
        self.grip, self.moved_s = goal, time.monotonic()
        self.seen["grips"].append({"at_s": time.time(), "position": position})

    def poll_goals(self):
        with self.lock:
            if self.knobs["vanished"] and self.server:
                self.hold()
                self.server = self.server.destroy()
            if self.goal and self.goal_time_ns >= self.trajectory.end_ns:
                self.end(self.goal, "succeed", FollowJointTrajectory.Result())
                self.goal = None
            elif self.goal:
                feedback = FollowJointTrajectory.Feedback(joint_names=self.robot.joints[::-1])
                feedback.header.stamp = Time(nanoseconds=self.cycle_ns).to_msg()
                feedback.desired.positions = self.command[0, ::-1].tolist()
                feedback.actual.positions = self.plant.state()[0][::-1].tolist()
                self.goal.publish_feedback(feedback)
            if abs(self.plant.width_m - self.last_m) > 2e-4:
                self.moved_s, self.last_m = time.monotonic(), self.plant.width_m
            reached = abs(self.plant.width_m - self.wanted_m) < 0.001
            if self.grip and (reached or time.monotonic() - self.moved_s > 0.3):
                result = self.gripper_type.Result(reached_goal=reached, stalled=not reached)
                self.end(self.grip, "succeed" if reached else "abort", result)
                self.grip, self.seen["stalls"] = None, self.seen["stalls"] + (not reached)

    def cycle(self):
        span_ns = time.time_ns() - self.cycle_ns
        self.cycle_ns += span_ns
        self.goal_time_ns += round(span_ns * self.knobs["slider"])
        if self.trajectory:
            before, self.command = self.command, self.trajectory.sample(self.goal_time_ns)
            seen, (position, speed, acceleration) = self.seen, self.command
            seen["speed"] = max(seen["speed"], np.abs(speed).max())
            seen["acceleration"] = max(seen["acceleration"], np.abs(acceleration).max())
            seen["low"], seen["high"] = np.minimum(seen["low"], position), np.maximum(seen["high"], position)
            seen["moved_s"] = self.cycle_ns / 1e9 if (before[0] != position).any() else seen["moved_s"]
        self.plant.step(span_ns / 1e9, self.command[0], self.command[1] * self.knobs["slider"], self.wanted_m)

    def publish_joints(self, count):
        mode, gripper = self.knobs["joints"], self.robot.gripper
        joints = dict(zip(self.robot.joints, self.plant.state()[0].tolist(), strict=True))
        if mode == "nan":
            joints[self.robot.joints[2]] = math.nan
        if mode == "missing":
            del joints[self.robot.joints[2]]
        messages = [(self.joint_states[0], joints | {"conveyor_joint": 7.0})]
        if count % max(self.knobs["rate_hz"] // 50, 1) == 0:
            messages.append((self.joint_states[-1], {gripper.joint: gripper.joint_of(self.plant.width_m)}))
        for publisher, positions in messages if mode != "silent" else ():
            names = random.sample(list(positions), len(positions))
            message = JointState(
                name=names, position=[positions[n] for n in names], velocity=[math.nan] * len(names)
            )
            message.header.stamp = Time(nanoseconds=self.cycle_ns).to_msg()
            publisher.publish(message)

    def control_loop(self):
        period_s, due_s, count = 1 / self.knobs["rate_hz"], time.monotonic(), 0
        while True:
            with self.lock:
                self.cycle()
            count += 1
            self.publish_joints(count)
            due_s = max(due_s + period_s, time.monotonic())
            time.sleep(max(due_s - time.monotonic(), 0))

    def publish_mounts(self):
        edges = [transform(parent, f"{name}_lens", pose, 0) for name, parent, pose, _ in self.plant.mounts()]
        self.tf_static.publish(TFMessage(transforms=edges))

    def camera_loop(self):
        while True:
            time.sleep(0.05)
            with self.lock:
                stamp_ns, tool = self.cycle_ns, self.plant.tool()
            edge = transform(self.robot.base_frame, self.robot.tool_frame, tool, stamp_ns)
            self.tf.publish(TFMessage(transforms=[edge]))
            if self.knobs["images"] == "silent":
                continue
            for (images, infos), rgb, mount in zip(
                self.cameras, self.plant.pictures(), self.plant.mounts(), strict=True
            ):
                height, width = rgb.shape[:2]
                rows = np.pad(rgb[..., ::-1].reshape(height, -1), ((0, 0), (0, 8)))
                info = CameraInfo(height=height, width=width, k=mount[3].ravel())
                info.header.stamp, info.header.frame_id = edge.header.stamp, f"{mount[0]}_lens"
                shape = {"height": height, "width": width, "step": rows.shape[1], "encoding": "bgr8"}
                if self.knobs["calibrated"]:
                    infos.publish(info)
                images.publish(Image(header=info.header, data=array("B", rows.tobytes()), **shape))

    def command_loop(self):
        for line in sys.stdin:
            with self.lock:
                self.knobs |= json.loads(line)
                seed = self.knobs.pop("reset", None)
                if seed is not None:
                    self.plant.reset(seed)
                    self.end(self.goal, "abort", FollowJointTrajectory.Result())
                    self.hold()
                    self.publish_mounts()
                now = {
                    "joints": self.plant.state()[0],
                    "width_m": self.plant.width_m,
                    "active": bool(self.goal),
                }
                answer = json.dumps(
                    self.seen | now | {"unmet": self.plant.unmet()}, default=lambda a: a.tolist()
                )
            print(answer, flush=True)
        os._exit(0)


def transform(parent, child, pose, stamp_ns):
    edge = TransformStamped(child_frame_id=child)
    edge.header.stamp, edge.header.frame_id = Time(nanoseconds=stamp_ns).to_msg(), parent
    at, turn = edge.transform.translation, edge.transform.rotation
    (at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w) = pose.position_m.tolist(), pose.quat.tolist()
    return edge


def die_loudly(failure):
    sys.__excepthook__(failure.exc_type, failure.exc_value, failure.exc_traceback)
    os._exit(1)


if __name__ == "__main__":
    threading.excepthook = die_loudly
    sys.setswitchinterval(0.001)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    driver = StrictDriver(KNOBS | json.loads(sys.argv[1]))
    for loop in (driver.control_loop, driver.camera_loop, driver.command_loop):
        threading.Thread(target=loop, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        rclpy.spin(driver.node, SingleThreadedExecutor())
    except SystemExit:
        threading.excepthook = lambda _: None  # the other threads fail as the node goes
        driver.node.destroy_node()
        rclpy.shutdown()
        os._exit(0)
