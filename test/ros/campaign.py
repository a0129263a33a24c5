"""Seeded faults on the virtual rig, judged by the driver's own record. bench/ros_faults.py runs more."""

import random
from dataclasses import dataclass, field, fields

import numpy as np

from arm_harness.errors import ArmFault, Fault
from arm_harness.robot.kinematics import Kinematics
from ros.virtual import ROBOT, Rig
from ros.virtual_driver import Knobs

ARM = Kinematics(ROBOT)
NOTICE_S = 12.0


@dataclass(frozen=True)
class Kind:
    """`words` must be in the line that ends the episode. A kind without any must not end it."""

    words: tuple[str, ...] = ()
    knobs: dict = field(default_factory=dict)
    stop: bool = False
    foreign_goal: bool = False
    listed: bool = True
    review_s: float = 0.0


KINDS = {
    "stop": Kind(("stop was requested",), stop=True),
    "stop under another client's goal": Kind(("stop was requested",), stop=True, foreign_goal=True),
    "another client's goal": Kind(("aborted the goal", "from its command", "without us"), foreign_goal=True),
    "another client's goal during a review": Kind(
        ("aborted the goal", "without us"), foreign_goal=True, review_s=1.2
    ),
    "a trajectory by topic during a review": Kind(
        ("aborted the goal", "without us"), foreign_goal=True, listed=False, review_s=1.5
    ),
    "stop, cancel refused": Kind(("stop was requested",), {"refuses_cancel": True}, stop=True),
    "another client's goal, cancel refused": Kind(
        ("stop was requested",), {"refuses_cancel": True}, stop=True, foreign_goal=True
    ),
    "joints silent": Kind(("was last heard",), {"joints": "silent"}),
    "joints NaN": Kind(("is not finite",), {"joints": "nan"}),
    "protective stop, time runs on": Kind(("has not moved", "from its command"), {"frozen": True}),
    "protective stop, time paused": Kind(("no progress",), {"slider": 0.0}),
    "steady error over the goal tolerance": Kind(("goal tolerance",), {"steady_error_rad": 0.008}),
    "arm controller deactivated": Kind(("inactive", "did not accept"), {"inactive": "arm"}),
    "gripper controller deactivated": Kind(("gripper is inactive",), {"inactive": "gripper"}),
    "gripper dead": Kind(("the gripper has not moved",), {"gripper": "dead"}),
    "driver restarted": Kind(("nothing serves", "did not accept"), {"down": True}),
    "Franka's aborted grasp": Kind(knobs={"gripper": "franka", "object_m": 0.03}),
    "a grasp that is never answered": Kind(knobs={"gripper": "never stalls", "object_m": 0.03}),
    "gripper 0.6 s late": Kind(knobs={"gripper_late_s": 0.6, "object_m": 0.03}),
}


def rough_rig(rng):
    """Every run has some lag, noise, network delay and clock offset."""
    return Rig(
        speed=rng.choice([1.0, 1.0, 0.5]),
        seed=rng.getrandbits(32),
        lag_s=rng.uniform(0, 0.12),
        noise_rad=rng.uniform(0, 2e-4),
        delay_s=rng.choice([0, 0, 0.005, 0.01]),
        offset_s=rng.uniform(-0.13, 0.13),
    )


def episode(rig, rng, review_s=0.0):
    """Sweeps along, grips, lifts and lets go. Returns the fault that ended it, if any."""
    try:
        if review_s:
            rig.run([0.0, 0.09, 0.0], 3)
            rig.brake()
            rig.pause(review_s)
        for width_m in (None, None, None, 0.0, None, 0.08):
            rig.run([rng.uniform(-0.03, 0.03), 0.09, rng.uniform(-0.03, 0.03)], rng.randint(8, 12), width_m)
            rig.pause(rng.uniform(0, 0.1))
        rig.brake()
    except Fault as fault:
        return fault
    return None


def inject(rig, kind):
    for name, value in kind.knobs.items():
        setattr(rig.knobs, name, value)
    if kind.foreign_goal:
        rig.send_foreign_goal() if kind.listed else rig.send_foreign_goal(0.5, 1.0, listed=False)
    if kind.stop:
        rig.stop()


def heal(rig, kind):
    for knob in fields(Knobs):
        if knob.name in kind.knobs:
            setattr(rig.knobs, knob.name, knob.default)


def run_fault(name, seed):
    """The rules that were broken, and how long the command moved after the fault."""
    kind, rng = KINDS[name], random.Random(seed)
    rig = rough_rig(rng)
    after_s = rng.uniform(0.05, 1.0)
    at_s = rig.steady_s() + after_s
    rig.after(after_s, lambda: inject(rig, kind))
    fault = episode(rig, rng, kind.review_s)
    if kind.words:
        rules = {"the fault is named": any(words in str(fault) for words in kind.words)}
        rules["the fault is noticed in time"] = rig.steady_s() - at_s < NOTICE_S
        rules |= ending_rules(rig, kind)
    else:
        rules = {"no false fault": fault is None}
    moved_s = max(rig.record.moved_s - at_s, 0.0)
    rules |= motion_rules(rig)
    if kind.words:
        rules |= restart_rules(rig)
    return [rule for rule, kept in rules.items() if not kept], moved_s


def ending_rules(rig, kind):
    goals = len(rig.actuators.sent_s)
    try:
        rig.supervisor.await_rest()
        confirmed = True
    except ArmFault:
        confirmed = False
    answered_s = rig.steady_s()
    heal(rig, kind)
    rig.pause(0.5)
    can_stop = kind.listed and not {"refuses_cancel", "joints", "down"} & set(kind.knobs)
    moved_on = rig.record.moved_s > answered_s
    return {
        "latched": rig.supervisor.latch is not None,
        "no goal after the episode": len(rig.actuators.sent_s) == goals,
        "a confirmed stop is a real one": not (confirmed and moved_on),
        "an unconfirmed stop is loud": confirmed or "emergency stop" in str(rig.supervisor.latch),
        "a driver that obeys is stopped": confirmed or not can_stop,
        "only a driver that refuses moves on": not moved_on or "refuses_cancel" in kind.knobs,
    }


def motion_rules(rig):
    positions, speeds, _ = np.array(rig.record.commands).transpose(1, 0, 2)
    return {
        "position limit": (positions >= ARM.lower_rad).all() and (positions <= ARM.upper_rad).all(),
        "speed limit": (np.abs(speeds) <= ARM.speed_rad_s).all(),
        "acceleration limit": rig.hardest_acceleration() <= ROBOT.limits.joint_acceleration_rad_s2 * 1.000001,
        "no step into a goal": rig.is_smooth(),
        "no goal on another's motion": max(rig.record.takeovers, default=0) <= 2 * rig.knobs.delay_s + 0.006,
        "no goal rejected": not rig.record.rejections,
    }


def restart_rules(rig):
    for _ in range(60):  # a driver that refused the cancel runs its goal to the end
        refusal = rig.supervisor.resume()
        if not refusal:
            break
        rig.pause(0.1)
    armed_s = rig.steady_s()
    try:
        rig.begin()
        rig.run([0.0, 0.0, 0.05], 3)
    except Fault:
        return {"the next episode runs": False}
    return {"resume works": not refusal, "motion starts within 1 s": rig.actuators.sent_s[-1] - armed_s < 1}
