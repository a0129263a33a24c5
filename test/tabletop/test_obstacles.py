"""Things that must be left standing: the way round them, the teacher's verdicts, and the score."""

from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest

from arm_harness.brief import Placement
from arm_harness.errors import BadInput
from arm_harness.geometry import Pose
from arm_harness.observation import ArmState
from arm_harness.robot.profile import load_robot
from arm_harness.run import run_episodes
from arm_harness.settings.load import load_settings
from arm_harness.settings.task import load_task
from arm_harness.teacher.builtin.aim import Lost, take_aim
from arm_harness.teacher.builtin.obstacles import ROOM_M, Obstacle, WayRound, first_touch
from arm_harness.util.resources import shipped
from arm_harness.worlds.sim.simulation import Simulation

ROBOT = load_robot("panda")
BRIEF = ROBOT.brief(load_task("weave"))
BOTTLE = BRIEF.thing("blue_bottle")


def at(x_m, y_m, z_m=0.08, upright=True):
    return Placement(np.array([x_m, y_m, z_m]), 0.0, upright)


def level_path(points_m, z_m=0.07):
    path_m = np.vstack([np.linspace(start_m, end_m, 50) for start_m, end_m in pairwise(points_m)])
    return np.column_stack([path_m, np.full(len(path_m), z_m)])


def test_the_way_round_any_obstacles_leaves_room_beside_the_hand():
    rng = np.random.default_rng(0)
    bent = 0
    for _ in range(60):
        obstacles = [Obstacle(BOTTLE, at(rng.uniform(0.35, 0.6), rng.uniform(-0.1, 0.1))) for _ in range(3)]
        z_m = rng.uniform(0.03, 0.15)
        start_m, target_m = np.array([rng.uniform(0.3, 0.65), -0.35]), np.array([0.5, 0.35, z_m])
        yaw_rad = rng.uniform(-0.5, 0.5)
        corners_m = WayRound(BRIEF, obstacles, target_m, yaw_rad).corners(start_m)
        path_m = level_path([start_m, *corners_m, target_m[:2]], z_m)
        gaps_m = [each.gaps_m(path_m, np.full(len(path_m), yaw_rad)).min() for each in obstacles]
        assert min(gaps_m) > ROOM_M - 0.001
        bent += len(corners_m) > 0
    assert bent > 30


@pytest.mark.parametrize(("apart_m", "goes_between"), [(0.13, True), (0.09, False)])
def test_the_way_leads_between_two_obstacles_only_if_the_hand_fits(apart_m, goes_between):
    obstacles = [Obstacle(BOTTLE, at(0.5 + side * apart_m / 2, 0)) for side in (-1, 1)]
    corners_m = WayRound(BRIEF, obstacles, np.array([0.5, 0.2, 0.09]), 0.0).corners(np.array([0.42, -0.2]))
    assert (np.abs(corners_m[:, 0] - 0.5) < apart_m / 2).all() == goes_between


@pytest.mark.parametrize(
    ("points_m", "z_m", "touched"),
    [
        ([(0.47, -0.2), (0.47, 0.2)], 0.07, "blue_bottle"),
        ([(0.45, -0.2), (0.45, 0.2)], 0.07, ""),
        ([(0.5, -0.2), (0.5, 0.2)], 0.2, ""),
        ([(0.459, 0.0), (0.42, 0.0)], 0.07, ""),
    ],
    ids=["the palm brushes it", "beside it", "over it", "backing away"],
)
def test_a_path_is_at_fault_when_it_brings_the_hand_against_an_obstacle(points_m, z_m, touched):
    path_m = level_path(points_m, z_m)
    assert first_touch([Obstacle(BOTTLE, at(0.5, 0))], path_m, np.zeros(len(path_m))) == touched


def aim_with(blue, purple):
    places = {"tin": at(0.5, -0.2, 0.065), "pad": at(0.5, 0.2, 0), "blue_bottle": blue}
    return take_aim(
        BRIEF, (places | {"purple_bottle": purple}).get, [ArmState(Pose.down([0.5, -0.2, 0.07]), 0.04)]
    )


def test_the_hand_stays_low_while_there_is_a_way_round_and_goes_over_when_there_is_none():
    assert aim_with(at(0.5, 0), at(0.7, 0)).safe_z_m < 0.1
    assert aim_with(at(0.5, 0), at(0.5, 0.3)).safe_z_m > BOTTLE.size_m[2] + 0.03


def test_the_task_is_lost_once_an_obstacle_is_down():
    lying = at(0.5, 0, 0.012, upright=False)
    assert aim_with(lying, at(0.7, 0)) == Lost("blue_bottle has toppled", for_good=True)


def test_a_toppled_obstacle_fails_an_otherwise_finished_task():
    with closing(Simulation(load_task("weave"), ROBOT)) as simulation:

        def put(name, *pose):
            simulation.data.joint(simulation.model.body(name).jntadr[0]).qpos = pose

        put("tin", *simulation.truth.placements()["pad"].position_m[:2], 0.026, 1, 0, 0, 0)
        assert simulation.outcome().success
        put("blue_bottle", 0.3, 0.3, 0.013, 0.7071, 0.7071, 0, 0)
        outcome = simulation.outcome()
    assert (outcome.success, outcome.irreversible) == (False, ("blue_bottle toppled",))


def test_review_saves_a_bottle_that_the_student_alone_knocks_over(tmp_path):
    def play(review, episodes):
        flags = {"task": "weave", "seed": 100, "episodes": episodes, "review": review, "store": str(tmp_path)}
        results = run_episodes(load_settings(flags=flags | {"evidence.enabled": False}))
        return [result.as_json() for result in results]

    assert play("never", 1)[0]["irreversible"] == ("purple_bottle toppled",)
    reviewed = play("always", 2)
    assert all(each["success"] for each in reviewed)
    student_steps = sum(each["steps_by_source"]["student"] for each in reviewed)
    assert student_steps > 0.7 * sum(each["steps"] for each in reviewed)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("goals:\n", "goals:\n  - {object: blue_bottle, relation: standing}\n", "come last"),
        ("  - {object: tin, relation: on, target: pad}\n", "", "at least one"),
        ("target: pad", "target: blue_bottle", "no other goal may name it"),
    ],
)
def test_standing_goals_that_contradict_the_others_are_refused(tmp_path, old, new, words):
    path = tmp_path / "task.yaml"
    path.write_text(shipped("config", "tasks", "weave.yaml").read_text().replace(old, new))
    with pytest.raises(BadInput, match=words):
        load_task(str(path))
