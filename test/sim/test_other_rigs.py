"""The simulator with other cameras, tables, tool poses and scenes than the shipped ones."""

import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from arm_harness.control.generator import MotionGenerator
from arm_harness.control.primitives import Grip, MoveBy, MoveTo
from arm_harness.errors import BadInput
from arm_harness.evidence.reader import Recording
from arm_harness.geometry import Pose
from arm_harness.replay.commands import replay_commands
from arm_harness.robot.profile import load_robot
from arm_harness.run import run_episodes
from arm_harness.settings.load import load_settings
from arm_harness.settings.scene_file import read_scene
from arm_harness.settings.task import Task, load_task
from arm_harness.worlds.sim.arm import LocalArm
from arm_harness.worlds.sim.simulation import Simulation

LIFT = load_task("lift")
ONLY_WORDS = Task(name="wave", instruction="Wave.")
RAIL = '<geom name="rail" type="box" size="0.2 0.01 0.01" pos="0.45 0.37 0.01"/>'


def saved(path, **keys):
    path.write_text(yaml.safe_dump(keys))
    return str(path)


def rig(folder, **keys):
    return load_robot(saved(folder / "rig.yaml", extends="panda", **keys))


def pictures(robot):
    with closing(Simulation(LIFT, robot)) as simulation:
        arm = LocalArm(robot, simulation)
        arm.begin()
        return arm.observe().images, simulation.truth.placements()["cup"].position_m


def follow(arm, path):
    refusal = arm.execute(path).refusal
    return replace(arm.brake(), refusal=refusal)


def move(robot, arm, *motions):
    for motion in motions:
        start = arm.brake().commanded
        refusal = follow(arm, MotionGenerator(robot).from_motions([motion], start, start.arms)).refusal
        if refusal:
            return refusal
    return None


def episodes(folder, **flags):
    places = {"store": str(folder / "store"), "out": str(folder / "out"), "transport": "local"}
    return list(run_episodes(load_settings(flags=places | flags)))


def lift_with_scene(folder):
    task = LIFT.model_dump(mode="json") | {"scene": "scene.xml"}
    return saved(folder / "task.yaml", **task)


def test_cameras_of_any_name_take_the_standard_places_and_may_be_uncalibrated(tmp_path):
    (front, _, wrist), _ = pictures(load_robot("panda"))
    (hand, desk), _ = pictures(rig(tmp_path, cameras=["left_wrist", {"name": "desk", "calibrated": False}]))
    assert (hand.name, hand.calibrated, desk.name, desk.calibrated) == ("left_wrist", True, "desk", False)
    assert np.array_equal(hand.rgb, wrist.rgb) and np.array_equal(desk.rgb, front.rgb)
    assert pictures(rig(tmp_path, cameras=[]))[0] == ()


def test_a_fourth_camera_needs_a_place_and_then_sees_what_its_calibration_says(tmp_path):
    cameras = ["front", "side", "wrist", "top"]
    with pytest.raises(BadInput, match=r"say where top stands under simulated\.cameras"):
        Simulation(LIFT, rig(tmp_path, cameras=cameras))
    place = {"eye_m": [0.9, 0.4, 0.4], "look_at_m": [0.5, 0, 0], "field_of_view_deg": 60}
    images, cup_m = pictures(rig(tmp_path, cameras=cameras, simulated={"cameras": {"top": place}}))
    column, row = images[3].project(cup_m[None])[0][0].round().astype(int)
    red, _, blue = images[3].rgb[row, column].astype(int)
    assert red > 5 * blue


@pytest.mark.parametrize("table_z_m", [-0.15, 0.1])
def test_a_cup_is_lifted_from_a_table_at_any_height(tmp_path, table_z_m):
    robot = rig(tmp_path, limits={"table_z_m": table_z_m})
    simulation = Simulation(LIFT, robot)
    arm = LocalArm(robot, simulation)
    assert (simulation.outcome().success, simulation.outcome().irreversible) == (False, ())
    arm.begin()
    x, y, z = simulation.truth.placements()["cup"].position_m
    assert (simulation.brief.table_z_m, z) == pytest.approx((table_z_m, table_z_m + 0.04), abs=1e-3)
    assert not move(robot, arm, MoveTo(x, y, z + 0.09), MoveTo(x, y, z + 0.02), Grip(0.0), MoveBy(dz_m=0.05))
    assert not simulation.outcome().success
    arm.begin()
    assert not move(robot, arm, Grip(0.0), MoveBy(dz_m=0.05))
    assert simulation.outcome().success


def test_with_no_table_the_tool_goes_below_the_base_in_any_orientation_and_nobody_scores_it(tmp_path):
    robot = rig(tmp_path, limits={"table_z_m": "none", "workspace_low_m": [0.2, -0.4, -0.3]})
    with pytest.raises(BadInput, match="no table"):
        Simulation(LIFT, robot)
    simulation = Simulation(ONLY_WORDS, robot)
    arm = LocalArm(robot, simulation)
    start = arm.begin()
    rolled = Pose(np.array([0.55, 0.0, -0.05]), start.arm.tool.turned(np.array([[1.2, 0, 0]]))[0])
    reached = follow(arm, MotionGenerator(robot).to_poses([[rolled]], start)).arm.tool
    assert math.dist(reached.position_m, rolled.position_m) < 1e-3
    assert Rotation.from_matrix(reached.rotation @ rolled.rotation.T).magnitude() < 0.01
    assert simulation.outcome().success is None and simulation.brief.table_z_m is None


def test_the_tasks_objects_say_how_far_a_held_one_reaches(tmp_path):
    wall = {"name": "wall", "centre_m": [0.47, 0.3, 0.04], "size_m": [0.4, 0.02, 0.08]}
    robot = rig(tmp_path, limits={"obstacles": [wall]})
    simulation = Simulation(LIFT, robot)
    arm = LocalArm(robot, simulation)
    arm.begin()
    x, y, _ = simulation.truth.placements()["cup"].position_m
    assert not move(robot, arm, MoveTo(x, y, 0.15), MoveTo(x, y, 0.06), Grip(0.0), MoveTo(x, y, 0.12))
    assert "the held object from wall" in move(robot, arm, MoveTo(x, 0.4, 0.12)).quantity
    assert not move(robot, arm, MoveTo(x, y, 0.22), MoveTo(x, 0.4, 0.22))


def test_a_scene_with_includes_runs_from_anywhere_and_replays_without_them(tmp_path, monkeypatch):
    (tmp_path / "parts").mkdir()
    (tmp_path / "scene.xml").write_text('<mujoco><include file="parts/furniture.xml"/></mujoco>')
    (tmp_path / "parts/furniture.xml").write_text(
        '<mujoco><worldbody><include file="rail.xml"/></worldbody></mujoco>'
    )
    (tmp_path / "parts/rail.xml").write_text(f"<mujocoinclude>{RAIL}</mujocoinclude>", encoding="utf-16")
    task = lift_with_scene(tmp_path)
    monkeypatch.chdir(tmp_path.parent)
    assert Simulation(load_task(task), load_robot("panda")).model.geom("rail")
    (result,) = episodes(tmp_path, task=task, episodes=1, review="never")
    (tmp_path / "parts/rail.xml").unlink()
    replayed = replay_commands(Recording.open(tmp_path / result.dir))
    assert (replayed.difference, replayed.chunks) == ("", result.chunks)


def test_an_included_file_finds_its_own_meshes_and_models(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/wedge.obj").write_text(
        "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 1 4 3"
    )
    (tmp_path / "fence.xml").write_text(
        f'<mujoco><worldbody><body name="post">{RAIL}</body></worldbody></mujoco>'
    )
    (tmp_path / "parts/all.xml").write_text("""<mujoco><!-- ---- furniture ---- -->
        <asset><mesh file="wedge.obj"/><model name="fence" file="fence.xml"/></asset>
        <worldbody>
          <geom type="mesh" mesh="wedge" pos="0.6 0.3 0"/>
          <body><attach model="fence" body="post" prefix="fence_"/></body>
        </worldbody></mujoco>""")
    (tmp_path / "scene.xml").write_text('<mujoco><include file="parts/all.xml"/></mujoco>')
    model = Simulation(load_task(lift_with_scene(tmp_path)), load_robot("panda")).model
    assert model.mesh("wedge") and model.geom("fence_rail")


@pytest.mark.parametrize(
    ("inside", "words"),
    [
        ('<include file="scene.xml"/>', "includes itself"),
        ('<include file="absent.xml"/>', r"cannot read .*absent\.xml"),
        ("<include", "not valid XML"),
        ("<body>" * 5000 + "</body>" * 5000, "levels"),
    ],
    ids=["loop", "absent", "broken", "deep"],
)
def test_a_bad_scene_is_named(tmp_path, inside, words):
    (tmp_path / "scene.xml").write_text(f"<mujoco>{inside}</mujoco>")
    with pytest.raises(BadInput, match=words):
        read_scene(tmp_path / "scene.xml")


def test_a_scenes_own_lights_are_named_and_do_not_blind_the_teacher(tmp_path, caplog):
    lights = '<light name="spot" pos="0.5 0 1.5" dir="0 0 -1"/><light directional="true" dir="0.3 0 -1"/>'
    (tmp_path / "scene.xml").write_text(f"<mujoco><worldbody>{lights}</worldbody></mujoco>")
    results = episodes(tmp_path, task=lift_with_scene(tmp_path), episodes=3, seed=100, review="always")
    assert [result.success for result in results] == [True] * 3
    assert "lights of its own (spot, unnamed)" in caplog.text
