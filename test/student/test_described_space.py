"""A profile read both ways: a foreign world's rows as a tool path, and the teacher's motions as its rows."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arm_harness.control.chunk import Setpoint
from arm_harness.control.primitives import Grip, Hold, MoveBy, MoveTo, RotateDown
from arm_harness.errors import StudentError
from arm_harness.geometry import Pose, wrap
from arm_harness.robot.profile import load_robot
from arm_harness.run.students import foreign_profile, make_generator
from arm_harness.settings.load import load_settings
from arm_harness.student.profile import Actions, Frame, load_profile
from arm_harness.student.space import ForeignSpace, holding_row

JOINTS = [*load_robot("panda").home_rad, 0.0]
STATES = {
    "libero": [-0.21, 0, 1.17, np.pi, 0, 0, 0.04, -0.04],
    "metaworld": [0, 0.6, 0.2, 1.0, *np.zeros(35)],
    "droid": JOINTS,
    "droid-jointpos": JOINTS,
}


def space_of(name):
    chosen = load_settings(
        flags={"student.backend": "python", "student.path": "a:b", "student.profile": name}
    )
    return make_generator(chosen, foreign_profile(chosen))


def start_of(space, state):
    return Setpoint(0, space.arms(np.array(state, dtype=float)))


SPACES = {name: space_of(name) for name in STATES}
TURNED = load_profile("libero").model_copy(
    update={
        "workspace": None,
        "frame": Frame(yaw_deg=70, tool_yaw_deg=-45),
        "actions": Actions(space="tool", axes="tool", scale_m=0.01, scale_rad=0.05, clip=1),
    }
)
SPACES["turned"], STATES["turned"] = ForeignSpace(TURNED), STATES["libero"]


def test_liberos_state_is_read_in_the_frame_of_the_arms_base():
    start = start_of(SPACES["libero"], STATES["libero"])
    assert start.arm.tool.position_m == pytest.approx(
        [0.45, 0, 0.258]
    ) and start.arm.width_m == pytest.approx(0.08)
    assert start.arm.tool.rotation[2, 2] == pytest.approx(-1)


def test_a_state_of_another_size_is_named():
    with pytest.raises(StudentError, match="has 9 values, but profile libero describes 8"):
        SPACES["libero"].arms(np.zeros(9))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    name=st.sampled_from(sorted(SPACES)),
    offset_m=st.tuples(*[st.floats(-0.08, 0.08)] * 3),
    turn_rad=st.floats(-0.6, 0.6),
    speed_m_s=st.sampled_from([None, 0.05, 9.0]),
)
def test_a_correction_reaches_its_goal_in_rows_that_are_within_bounds(name, offset_m, turn_rad, speed_m_s):
    space = SPACES[name]
    start = start_of(space, STATES[name])
    path = space.from_motions([MoveBy(*offset_m, turn_rad, speed_m_s)], start, start.arms)
    end = Pose(path.positions_m[-1], path.quats[-1])
    assert end.position_m - start.arm.tool.position_m == pytest.approx(offset_m, abs=1e-3)
    turned_rad = 0 if name == "metaworld" else turn_rad
    assert wrap(end.yaw_rad - start.arm.tool.yaw_rad) == pytest.approx(turned_rad, abs=5e-3)
    assert name == "droid-jointpos" or np.abs(path.rows).max() <= 1


def test_a_grip_is_the_worlds_own_value_and_stays_for_the_rest_of_the_correction():
    space = SPACES["libero"]
    start = start_of(space, STATES["libero"])
    rows = space.from_motions([Hold(2), Grip(0.0), MoveBy(dz_m=0.015)], start, start.arms).rows
    assert rows[:, 6].tolist() == [-1] * 2 + [1] * 12
    assert not rows[:12, :6].any() and rows[12:, 2] == pytest.approx([0.0075 / 0.05 / 0.235] * 2)


@pytest.mark.parametrize(
    ("name", "motion"),
    [("droid", MoveTo(2.0, 0, 0.3)), ("libero", MoveTo(0.45, 0, -0.4)), ("libero", MoveBy(dx_m=np.nan))],
)
def test_a_motion_that_cannot_be_made_gives_no_rows_and_ends_the_correction(name, motion):
    start = start_of(SPACES[name], STATES[name])
    path = SPACES[name].from_motions([motion, Grip(0.0)], start, start.arms)
    assert path.steps == 0 and path.unmade


def any_motion(rng, near_m):
    size = rng.choice([0.03, 0.03, 0.1, 0.5, 1e6])
    (x, y, z), angle = rng.normal(0, size, 3), rng.normal(0, 10 * size)
    speed = rng.choice([None, None, -3.0, 1e-9, 1e6])
    moves = [MoveBy(x, y, z, angle, speed), MoveTo(*np.add(near_m, (x, y, z)), None, speed)]
    return rng.choice([*moves, *moves, RotateDown(angle), Grip(x), Hold(int(angle))])


@pytest.mark.parametrize("name", sorted(SPACES))
def test_whatever_the_teacher_asks_the_rows_stay_in_bounds_and_in_the_workspace(name):
    rng, space, made = np.random.default_rng(0), SPACES[name], 0
    start = start_of(space, STATES[name])
    box = None if name == "turned" else load_profile(name).workspace
    for _ in range(80):
        motions = [any_motion(rng, start.arm.tool.position_m) for _ in range(rng.integers(1, 6))]
        path = space.from_motions(motions, start, start.arms)
        if not path.steps:
            continue
        made += 1
        assert np.abs(path.rows).max() <= (4 if name == "droid-jointpos" else 1)
        if box:
            assert (path.positions_m > np.add(box.low_m, -1e-6)).all()
            assert (path.positions_m < np.add(box.high_m, 1e-6)).all()
        else:
            assert np.linalg.norm(path.positions_m - start.arm.tool.position_m, axis=1).max() < 0.153
    assert made > 20


def test_a_tool_under_the_workspace_may_rise_and_may_not_sink():
    space = SPACES["libero"]
    start = start_of(space, [-0.21, 0, 0.89, np.pi, 0, 0, 0.04, -0.04])
    up, down = (space.from_motions([MoveBy(dz_m=dz_m)], start, start.arms) for dz_m in (0.01, -0.01))
    assert up.steps > 0 == down.steps


ALOHA = space_of("aloha")
AT_REST = [0, -0.96, 1.16, 0, -0.3, 0, 1.0]


def test_alohas_tools_are_where_the_makers_dimensions_put_them():
    left, right = ALOHA.arms(np.zeros(14))
    assert (left.name, right.name) == ("left", "right")
    assert left.tool.position_m == pytest.approx([-0.469 + 0.35955 + 0.2135, 0, 0.42705])
    assert right.tool.position_m == pytest.approx(left.tool.position_m * (-1, 1, 1))
    assert right.tool.rotation[:, 2] == pytest.approx([-1, 0, 0])


def two_armed(space, mode):
    parts = ["joints"] if space == "joint" else ["tool_position", "tool_axis_angle"]
    profile = load_profile("aloha").model_copy(
        update={
            "state": {"state": (*parts, "gripper") * 2},
            "frame": Frame(origin_m=(0.1, 0.5, 0), yaw_deg=30, tool_yaw_deg=-45, tool_offset_m=0.02),
            "actions": Actions(space=space, mode=mode, arms=2),
        }
    )
    poses = [0, 0.5, 0.2, 3.0, 0.2, 0.3, 1.0, 0.3, 0.6, 0.2, 2.8, -0.4, 0, 0.5]
    generator = make_generator(load_settings(), profile)
    return generator, start_of(generator, [*AT_REST, *AT_REST[:6], 0.5] if space == "joint" else poses)


@pytest.mark.parametrize("mode", ["step", "from_start", "absolute"])
@pytest.mark.parametrize("kind", ["joint", "tool", "position"])
def test_each_arm_is_corrected_in_turn_while_the_other_holds_still(kind, mode):
    space, start = two_armed(kind, mode)
    motions = [MoveBy(0.03, -0.02, -0.04, arm="right"), Grip(0.0, "right")]
    first = space.from_motions(motions, start, start.arms)
    both = space.from_motions([*motions, MoveBy(dz_m=0.02, arm="left")], start, start.arms)
    (left, right), (left_start, right_start) = both.paths, (arm.tool for arm in start.arms)

    assert np.abs(first.paths[0].positions_m - left_start.position_m).max() < 1e-9
    assert np.abs(right.positions_m[first.steps :] - first.paths[1].end.position_m).max() < 1e-9
    assert right.end.position_m - right_start.position_m == pytest.approx([0.03, -0.02, -0.04], abs=1e-3)
    assert left.end.position_m - left_start.position_m == pytest.approx([0, 0, 0.02], abs=1e-3)
    assert right.end.rotation == pytest.approx(right_start.rotation, abs=5e-3)
    assert set(left.widths_m) == {0.07} and right.widths_m[[0, -1]] == pytest.approx([0.035, 0])


@pytest.mark.parametrize("kind", ["joint", "tool"])
def test_each_part_of_a_correction_counts_from_its_own_start(kind):
    space, start = two_armed(kind, "from_start")
    whole = replace(
        space.from_motions([MoveBy(0.06, dyaw_rad=0.2, arm="left")], start, start.arms), source="correction"
    )
    there = tuple(
        replace(arm, tool=path[:10].end, joints_rad=path.joints_rad[9:10].ravel())
        for arm, path in zip(start.arms, whole.paths, strict=True)
    )
    sent = space.from_rows(space.rows_to_send(whole[10:], there), whole.space, Setpoint(10, there))
    assert sent.paths[0].tool_rows == pytest.approx(whole.paths[0][10:].tool_rows, abs=1e-6)


def test_no_correction_goes_under_the_table():
    start = start_of(ALOHA, [0, 0.3, 0.5, 0, 0.2, 0, 1.0] * 2)
    height_m = start.arms[0].tool.position_m[2]
    assert (
        ALOHA.from_motions([MoveBy(dz_m=-height_m - 0.01, arm="left")], start, start.arms).unmade
        == "goes under the table"
    )


def test_joints_of_two_arms_with_no_urdf_have_no_paths_but_named_columns():
    space = make_generator(
        load_settings(), load_profile("aloha").model_copy(update={"urdf": "", "tools": {}})
    )
    assert space.opaque and space.action_space.gripper_columns == (6, 13)
    assert space.action_space.columns[7].name == "right joint 1"


def test_a_holding_row_repeats_targets_and_zeroes_steps():
    assert holding_row(load_profile("aloha"), np.arange(14.0)).tolist() == list(range(14))
    assert holding_row(load_profile("libero"), np.ones(7)).tolist() == [0] * 6 + [1]
