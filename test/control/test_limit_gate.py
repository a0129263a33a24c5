from dataclasses import replace

import numpy as np
import pytest
from made_up_arms import joint_chunk, odd_arm, profile, tool_chunk

from arm_harness.control.chunk import TICK_S, Refusal
from arm_harness.control.planner import JointPlan, Planner
from arm_harness.errors import BadInput
from arm_harness.robot.collision import Clearance
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import load_robot
from one_arm import with_path

STEPS = np.arange(1, 11)[:, None]
WALL = {"name": "wall", "centre_m": [0.6, 0, 0.25], "size_m": [0.1, 0.6, 0.1]}
POST = {"name": "post", "centre_m": [0.1, 0.35, 0.3], "size_m": [0.1, 0.1, 0.6], "rpy_rad": [0.1, 0, 0.5]}


class Bench:
    def __init__(self, robot, joints_rad=None):
        self.robot, self.kinematics = robot, Kinematics(robot)
        self.planner = Planner(robot)
        self.joints = np.array(robot.home_rad if joints_rad is None else joints_rad, dtype=float)
        self.tool = self.kinematics.tool_pose(self.joints)

    def plan(self, chunk):
        return self.planner.plan(chunk, np.array([self.joints, self.joints]), [self.tool])

    def line(self, step_m, steps=10):
        return tool_chunk(self.tool.position_m + np.arange(1, steps + 1)[:, None] * step_m, self.tool.quat)

    def turn(self, joint, offsets_rad):
        joints = np.tile(self.joints, (len(offsets_rad), 1))
        joints[:, joint] += np.ravel(offsets_rad)
        return joint_chunk(self.kinematics, joints)


@pytest.fixture(scope="module")
def panda():
    return Bench(load_robot("panda"))


def spoiled(chunk, field, index, value):
    values = getattr(chunk.path, field).copy()
    values[index] = value
    return with_path(chunk, **{field: values})


@pytest.mark.parametrize(
    ("make", "waypoint", "quantity", "value", "bound"),
    [
        (lambda b: b.line((0, 0, 0), 0), 0, "chunk length", 0, 1),
        (lambda b: b.line((0, 0, 0), 401), 0, "chunk length", 401, 400),
        (
            lambda b: replace(
                b.line((0, 0, 0)), paths=(replace(b.line((0, 0, 0)).path, quats=np.zeros((9, 4))),)
            ),
            0,
            "number of orientation values",
            36,
            40,
        ),
        (
            lambda b: spoiled(b.line((0, 0, 0)), "positions_m", (4, 1), np.inf),
            4,
            "position (must",
            np.inf,
            np.inf,
        ),
        (
            lambda b: spoiled(b.turn(0, 0 * STEPS), "joints_rad", (2, 1), np.nan),
            2,
            "joint position",
            np.nan,
            np.inf,
        ),
        (lambda b: spoiled(b.line((0, 0, 0)), "widths_m", 3, 0.09), 3, "gripper width", 0.09, 0.08),
        (lambda b: spoiled(b.line((0, 0, 0)), "quats", 5, (2, 0, 0, 0)), 5, "quaternion length", 2, 1.001),
        (lambda b: b.line((0, 0, -0.01), 30), 22, "height above the table", 0.0012, 0.008),
        (lambda b: b.line((0.01, 0, 0), 30), 27, "tool x", 0.7525, 0.75),
        (lambda b: b.line((0, -0.01, 0), 50), 45, "tool y", -0.46, -0.45),
        (lambda b: b.line((0, 0.013, 0)), 0, "tool speed", 0.26, 0.25),
        (lambda b: b.turn(6, 0.1 * np.arange(1, 31)), 21, "panda_joint7 position", 2.9854, 2.8973),
        (lambda b: b.turn(6, 0.15 * STEPS), 0, "panda_joint7 speed", 3, 2.61),
        (lambda b: b.turn(6, [0, 0, 0, 0.05, 0.1]), 3, "panda_joint7 acceleration", 20, 10),
    ],
)
def test_each_check_refuses_with_waypoint_value_and_bound(panda, make, waypoint, quantity, value, bound):
    refusal = panda.plan(make(panda))
    assert refusal.quantity.startswith(quantity)
    assert (refusal.waypoint, refusal.bound) == (waypoint, bound)
    assert refusal.value == pytest.approx(value, abs=1e-4, nan_ok=True)


def test_a_pose_that_the_arm_cannot_take_is_refused_by_its_residual(tmp_path):
    odd = Bench(odd_arm(tmp_path))
    refusal = odd.plan(odd.line((0, 0.003, 0)))
    assert (refusal.waypoint, refusal.quantity, refusal.bound) == (1, "IK residual (rad)", 0.01)
    far = Bench(profile(tmp_path, extends="ur5e", limits={"workspace_high_m": [2, 1, 1]}))
    refusal = far.plan(far.line((0.01, 0, 0), 60))
    assert (refusal.quantity, refusal.bound) == ("IK residual (m)", 0.001)
    assert refusal.value > refusal.bound


def test_a_braking_tail_that_would_leave_the_limits_refuses_the_chunk(panda):
    ramp = np.cumsum(np.minimum(0.02 * np.arange(1, 22), 0.11))
    refusal = panda.plan(panda.turn(6, ramp))
    assert panda.joints[6] + ramp[-1] < refusal.bound == 2.8973
    assert refusal.waypoint >= len(ramp)


def test_a_continuous_joint_takes_the_short_way_from_3_13_to_minus_3_13(tmp_path):
    odd = Bench(odd_arm(tmp_path), [1.5, 3.13, 0.05, 0.4])
    plan = odd.plan(odd.turn(1, [0.01, -6.26, -6.26]))
    assert plan.joints_rad[-1, 1] - 3.13 == pytest.approx(0.0232, abs=1e-4)


@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_whatever_passes_keeps_every_limit_across_seams_and_through_the_tail(name):
    bench, rng = Bench(load_robot(name)), np.random.default_rng(1)
    kinematics, limits = bench.kinematics, bench.robot.limits
    before, tool, passed = np.array([bench.joints, bench.joints]), bench.tool, 0
    for _ in range(300):
        chunk = tool_chunk(tool.position_m + STEPS * rng.normal(0, 0.005, 3), bench.tool.quat)
        plan = bench.planner.plan(chunk, before, [tool])
        if isinstance(plan, Refusal):
            continue
        path = np.concatenate((before, plan.joints_rad, plan.joints_rad[-1:]))
        positions_m = kinematics.tool_positions(path)
        assert ((kinematics.lower_rad <= path) & (path <= kinematics.upper_rad)).all()
        assert (np.abs(np.diff(path, axis=0)) / TICK_S <= kinematics.speed_rad_s + 1e-5).all()
        assert np.abs(np.diff(path, 2, axis=0)).max() / TICK_S**2 <= limits.joint_acceleration_rad_s2 + 1e-5
        assert (positions_m >= np.array([*limits.workspace_low_m[:2], limits.table_clearance_m]) - 1e-3).all()
        assert (positions_m <= np.array(limits.workspace_high_m) + 1e-3).all()
        before, tool, passed = plan.joints_rad[8:10], plan.ends[0], passed + 1
    assert 150 < passed < 300


def test_a_declared_obstacle_stops_the_hand_at_its_clearance(tmp_path):
    bench = Bench(profile(tmp_path, extends="panda", limits={"obstacles": [WALL]}))
    assert isinstance(bench.plan(bench.line((0.003, 0, 0))), JointPlan)
    refusal = bench.plan(bench.line((0.005, 0, 0)))
    assert (refusal.waypoint, refusal.quantity) == (7, "distance of panda_hand from wall (m)")
    assert (refusal.value, refusal.bound) == pytest.approx((0.55 - 0.4725 - 0.028 - 0.04, 0.01), abs=1e-4)
    limits = {"obstacles": [WALL], "may_touch": [["wall", "panda_hand"]]}
    allowed = Bench(profile(tmp_path, extends="panda", limits=limits))
    assert isinstance(allowed.plan(allowed.line((0.005, 0, 0))), JointPlan)


def test_from_too_close_the_arm_may_move_away_but_not_closer(tmp_path, panda):
    near = panda.plan(panda.line((0.0045, 0, 0))).joints_rad[9]
    bench = Bench(profile(tmp_path, extends="panda", limits={"obstacles": [WALL]}), near)
    assert isinstance(bench.plan(bench.line((-0.001, 0, 0))), JointPlan)
    assert bench.plan(bench.line((0.0002, 0, 0))).waypoint == 0


def test_a_home_inside_an_obstacle_is_refused_at_start(tmp_path):
    with pytest.raises(BadInput, match=r"at home, panda_\w+ is within 0.01 m of wall"):
        Bench(profile(tmp_path, extends="panda", limits={"obstacles": [WALL | {"centre_m": [0.5, 0, 0.25]}]}))


@pytest.mark.parametrize(
    ("joint", "step_rad", "quantity"),
    [
        (3, 0.03, "distance of hand from forearm_link (m)"),
        (2, 0.01, "distance of hand from base_link (m)"),
    ],
)
def test_an_arm_that_folds_into_itself_is_refused(tmp_path, joint, step_rad, quantity):
    limits = {"workspace_low_m": [-1, -1, -1], "workspace_high_m": [1, 1, 1], "table_clearance_m": -1}
    bench = Bench(profile(tmp_path, extends="ur5e", limits=limits))
    refusal = bench.plan(bench.turn(joint, step_rad * np.arange(1, 101)))
    assert (refusal.quantity, refusal.bound) == (quantity, 0.01)


def test_an_elbow_may_not_hit_the_table():
    robot = load_robot("ur5e")
    lowered = np.array([[0, 0.3, -1.5, 0, 0, 0]])
    refusal = Clearance(robot, Kinematics(robot).chain).check(np.array(robot.home_rad), lowered)
    assert refusal.quantity == "distance of upper_arm_link from the table (m)"


@pytest.mark.parametrize("name", ["panda", "ur5e", "odd"])
def test_skipping_far_pairs_gives_the_answer_of_measuring_them_all(tmp_path, name):
    limits = {"obstacles": [POST]}
    robot = (
        odd_arm(tmp_path, limits=limits) if name == "odd" else profile(tmp_path, extends=name, limits=limits)
    )
    kinematics, rng = Kinematics(robot), np.random.default_rng(2)
    skipping, thorough = Clearance(robot, kinematics.chain), Clearance(robot, kinematics.chain)
    lazy = thorough._links.unsure
    thorough._links.unsure = lambda rows: np.ones_like(lazy(rows))
    here, refusals = np.array(robot.home_rad), 0
    for _ in range(250):
        path = np.clip(
            here + STEPS * rng.normal(0, 0.05, len(here)), kinematics.lower_rad, kinematics.upper_rad
        )
        refusal = skipping.check(here, path)
        assert refusal == thorough.check(here, path)
        here, refusals = (here, refusals + 1) if refusal else (path[-1], refusals)
    assert 10 < refusals < 200


def posed(robot, position_m, turn_rad=(0, 0, 0)):
    """A bench whose tool stands there, turned from its pose at home."""
    bench, shares = Bench(robot), np.linspace(0, 1, 40)[:, None]
    path_m = bench.tool.position_m + shares * (position_m - bench.tool.position_m)
    solution = bench.kinematics.solve(bench.joints, path_m, bench.tool.turned(shares * turn_rad))
    return Bench(robot, solution.joints_rad[-1])


def test_a_tilted_hand_stops_at_the_table_and_an_upright_one_still_reaches_it(panda):
    rolled = posed(panda.robot, (0.47, 0, 0.15), (np.radians(72), 0, 0))
    assert isinstance(rolled.plan(rolled.line((0, 0, -0.002), 30)), JointPlan)
    refusal = rolled.plan(rolled.line((0, 0, -0.002), 60))
    assert refusal.quantity == "distance of panda_hand from the table (m)"
    assert 0.15 - 0.002 * refusal.waypoint == pytest.approx(0.085, abs=0.002)
    upright = posed(panda.robot, (0.47, 0, 0.0181))
    assert isinstance(upright.plan(upright.line((0, 0, -0.001))), JointPlan)


def test_what_the_hand_may_hold_keeps_clear_of_obstacles(tmp_path):
    low_wall = {"name": "wall", "centre_m": [0.47, 0.2, 0.04], "size_m": [0.3, 0.02, 0.08]}
    robot = profile(tmp_path, extends="panda", limits={"obstacles": [low_wall], "held_reach_m": 0.12})

    def cross(height_m, widths_m, **known):
        bench = posed(robot, (0.47, 0, height_m))
        chunk = with_path(bench.line((0, 0.005, 0), 60), widths_m=np.repeat(widths_m, 60 // len(widths_m)))
        return bench.planner.plan(chunk, np.array([bench.joints] * 2), [bench.tool], **known)

    assert cross(0.15, [0.0]).quantity == "distance of the held object from wall (m)"
    assert cross(0.15, [0.08, 0.0]).waypoint == 30
    assert isinstance(cross(0.15, [0.08, 0.0, 0.0], shut=[0]), Refusal)
    for plan in (cross(0.215, [0.0]), cross(0.15, [0.08]), cross(0.15, [0.0], shut=[0])):
        assert isinstance(plan, JointPlan)


def test_a_joint_just_past_its_limit_may_stay_or_come_back_but_goes_no_further(panda):
    bench = Bench(panda.robot, [*panda.joints[:6], 2.8974])
    assert isinstance(bench.plan(bench.turn(0, 0.005 * STEPS)), JointPlan)
    assert isinstance(bench.plan(bench.turn(6, -1e-5 * STEPS)), JointPlan)
    refusal = bench.plan(bench.turn(6, 1e-5 * STEPS))
    assert (refusal.quantity, refusal.bound) == ("panda_joint7 position (rad)", 2.8973)
    far_out = Bench(panda.robot, [*panda.joints[:6], 3.0])
    assert far_out.plan(far_out.turn(0, 0.005 * STEPS)).quantity == "panda_joint7 position (rad)"


def test_so_may_a_tool_that_is_just_outside_the_workspace(panda):
    bench = posed(panda.robot, (0.752, 0, 0.2))
    assert isinstance(bench.plan(bench.line((-0.0005, 0, 0))), JointPlan)
    assert bench.plan(bench.line((0.0001, 0, 0))).quantity == "tool x (m)"


@pytest.mark.parametrize("table_z_m", [-0.2, 0.1])
def test_the_tool_stops_at_the_table_wherever_that_is(tmp_path, table_z_m):
    bench = posed(
        profile(tmp_path, extends="panda", limits={"table_z_m": table_z_m}), (0.5, 0, table_z_m + 0.051)
    )
    assert isinstance(bench.plan(bench.line((0, 0, -0.002), 20)), JointPlan)
    refusal = bench.plan(bench.line((0, 0, -0.002), 22))
    assert (refusal.quantity, refusal.value) == ("height above the table (m)", pytest.approx(0.007, abs=2e-4))


def test_with_no_table_only_the_workspace_bounds_the_tool(tmp_path):
    limits = {"table_z_m": "none", "workspace_low_m": [0.2, -0.4, -0.1]}
    bench = posed(profile(tmp_path, extends="panda", limits=limits), (0.5, 0, 0.05), (1.0, 0, 0))
    assert isinstance(bench.plan(bench.line((0, 0, -0.003), 45)), JointPlan)
    assert bench.plan(bench.line((0, 0, -0.003), 55)).quantity == "tool z (m)"
