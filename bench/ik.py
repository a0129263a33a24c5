"""Our IK against pink's, on one path at one tolerance, and the cost of the collision check.

Run `python bench/ik.py`. Times are CPU time, the best of several rounds. A missed target exits with 1.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import pink
import pinocchio as pin

from arm_harness.control.chunk import TICK_S
from arm_harness.geometry import Floats, Pose, quat_matrix
from arm_harness.robot.collision import Clearance
from arm_harness.robot.kinematics import DAMPING, MAX_ITERATIONS, TOLERANCE_M, TOLERANCE_RAD, Kinematics
from arm_harness.robot.profile import Robot, load_robot

WAYPOINTS, CHUNK, ROUNDS = 1000, 10, 7
LEAST_SPEEDUP = 2.0
MOST_CLEARANCE_US = 150.0


def sweep(start: Pose) -> tuple[Floats, Floats]:
    """Over the table at about 0.1 m/s, turning by up to 0.5 rad."""
    t = np.arange(1, WAYPOINTS + 1) * TICK_S
    offsets_m = np.column_stack(
        [0.12 * np.sin(0.6 * t), 0.17 * np.sin(0.45 * t), 0.1 * np.cos(0.7 * t) - 0.1]
    )
    return start.position_m + offsets_m, start.turned(np.outer(0.5 * np.sin(0.5 * t), (0, 0, 1)))


def ours(kinematics: Kinematics, home: Floats, positions_m: Floats, quats: Floats) -> Floats:
    solved = [home[None]]
    for i in range(0, WAYPOINTS, CHUNK):
        part = slice(i, i + CHUNK)
        solved.append(kinematics.solve(solved[-1][-1], positions_m[part], quats[part]).joints_rad)
    return np.concatenate(solved[1:])


def pinks(robot: Robot, model: pin.Model, targets: list[pin.SE3]) -> Floats:
    """pink at its leanest: one frame task, no posture task, no limits, and targets built beforehand."""
    configuration = pink.Configuration(model, model.createData(), np.array(robot.home_rad))
    task = pink.FrameTask(robot.tool_frame, position_cost=1.0, orientation_cost=1.0)
    solved = []
    for target in targets:
        task.set_target(target)
        for _ in range(MAX_ITERATIONS):
            velocity = pink.solve_ik(configuration, [task], TICK_S, "daqp", damping=DAMPING, limits=[])
            configuration.integrate_inplace(velocity, TICK_S)
            error = task.compute_error(configuration)
            if error[:3] @ error[:3] < TOLERANCE_M**2 and error[3:] @ error[3:] < TOLERANCE_RAD**2:
                break
        solved.append(configuration.q)
    return np.array(solved)


def cpu_s(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def measure(name: str) -> bool:
    robot = load_robot(name)
    kinematics, home = Kinematics(robot), np.array(robot.home_rad)
    positions_m, quats = sweep(kinematics.tool_pose(home))
    targets = [
        pin.SE3(quat_matrix(quat), position) for position, quat in zip(positions_m, quats, strict=True)
    ]
    model = pin.Model(kinematics.chain.model)
    model.lowerPositionLimit, model.upperPositionLimit = kinematics.lower_rad, kinematics.upper_rad
    solvers = (lambda: ours(kinematics, home, positions_m, quats), lambda: pinks(robot, model, targets))
    paths = [solve() for solve in solvers]
    misses_m = [np.linalg.norm(kinematics.tool_positions(path) - positions_m, axis=1).max() for path in paths]
    clearance, path = Clearance(robot, kinematics.chain), paths[0]

    def check_all() -> list[object]:
        return [clearance.check(path[i - 1], path[i : i + CHUNK]) for i in range(1, WAYPOINTS, CHUNK)]

    rounds = [[cpu_s(work) for work in (*solvers, check_all)] for _ in range(ROUNDS)]
    our_us, pink_us, clearance_us = np.min(rounds, axis=0) * 1e6 / WAYPOINTS * (1, 1, CHUNK)
    print(
        f"{name}: {our_us:.1f} us a waypoint, pink {pink_us:.1f} us ({pink_us / our_us:.1f} times as long); "
        f"worst miss {misses_m[0] * 1e3:.3f} mm, pink {misses_m[1] * 1e3:.3f} mm; "
        f"collision check {clearance_us:.0f} us a chunk"
    )
    sound = max(misses_m) < TOLERANCE_M and not any(check_all())
    return bool(sound and pink_us >= LEAST_SPEEDUP * our_us and clearance_us <= MOST_CLEARANCE_US)


if __name__ == "__main__":
    results = [measure(name) for name in ("panda", "ur5e")]
    sys.exit(0 if all(results) else 1)
