"""Descriptions as makers ship them: their packages, units and collision shapes."""

import re
from itertools import product

import numpy as np
import pytest
from made_up_arms import ODD, ODD_URDF, odd_arm, profile

from arm_harness.control.planner import Planner
from arm_harness.errors import BadInput
from arm_harness.robot.cautions import cautions
from arm_harness.robot.profile import load_robot
from arm_harness.robot.solids import link_solids
from arm_harness.util.resources import shipped, shipped_names

PANDA = shipped("urdf", "panda.urdf").read_text()
WALL = {"name": "wall", "centre_m": [0.7, 0, 0.25], "size_m": [0.1, 0.6, 0.1]}


def cube_dae(side, unit):
    corners = " ".join(str(value) for corner in product((0, side), repeat=3) for value in corner)
    axes = "".join(f'<param name="{axis}" type="float"/>' for axis in "XYZ")
    return f"""<?xml version="1.0"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset>{unit}<up_axis>Z_UP</up_axis></asset>
<library_geometries><geometry id="cube"><mesh>
<source id="corners"><float_array id="numbers" count="24">{corners}</float_array>
<technique_common><accessor source="#numbers" count="8" stride="3">{axes}</accessor>
</technique_common></source>
<vertices id="points"><input semantic="POSITION" source="#corners"/></vertices>
<triangles count="4"><input semantic="VERTEX" source="#points" offset="0"/>
<p>0 1 2 1 3 2 4 6 5 5 6 7</p></triangles>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="all">
<node id="one"><instance_geometry url="#cube"/></node></visual_scene>
</library_visual_scenes><scene><instance_visual_scene url="#all"/></scene></COLLADA>"""


def with_base_mesh(address):
    return ODD_URDF.replace('<cylinder radius="0.02" length="0.1"/>', f'<mesh filename="{address}"/>', 1)


def base_size_m(robot):
    (solid,) = link_solids(robot.description, "base")
    return np.ptp(solid.corners_m, axis=0)


def package(folder, name):
    folder.mkdir(parents=True)
    (folder / "package.xml").write_text(f"<package>\n  <name> {name} </name>\n</package>")
    return folder


def panda_with(folder, text, **keys):
    (folder / "mine.urdf").write_text(text)
    return profile(folder, extends="panda", urdf="mine.urdf", **keys)


def said(robot, held_reach_m=0.0):
    return list(cautions(robot, held_reach_m))


@pytest.mark.parametrize(
    ("side", "unit"), [(0.04, ""), (0.04, '<unit meter="1"/>'), (40, '<unit name="mm" meter="0.001"/>')]
)
def test_a_collada_mesh_has_the_same_size_in_any_unit(tmp_path, side, unit):
    (tmp_path / "base.DAE").write_text(cube_dae(side, unit))
    np.testing.assert_allclose(base_size_m(odd_arm(tmp_path, with_base_mesh("base.DAE"))), 0.04, atol=1e-6)


@pytest.mark.parametrize(
    ("place", "variable", "entry"),
    [
        ("ws/src/vendor/repository/any_name", "", ""),
        ("ws/install/hands/share/hands", "", ""),
        ("ws/install/share/hands", "", ""),
        ("opt/share/hands", "AMENT_PREFIX_PATH", "opt"),
        ("other/repository/any_name", "ROS_PACKAGE_PATH", "other"),
    ],
)
def test_packages_are_found_wherever_a_workspace_has_them(tmp_path, monkeypatch, place, variable, entry):
    if variable:
        monkeypatch.setenv(variable, str(tmp_path / entry))
    (package(tmp_path / place, "hands") / "base.dae").write_text(cube_dae(0.04, ""))
    description = package(tmp_path / "ws/src/maker/checkout", "arms")
    (description / "odd.urdf").write_text(with_base_mesh("package://hands/base.dae"))
    robot = profile(tmp_path / "ws", **ODD | {"urdf": "package://arms/odd.urdf"})
    np.testing.assert_allclose(base_size_m(robot), 0.04, atol=1e-6)


@pytest.mark.parametrize("name", shipped_names("robots"))
def test_the_shipped_arms_need_no_caution(name):
    assert said(load_robot(name)) == []


def test_links_with_no_collision_shape_are_named(tmp_path):
    bare_hand = re.sub(r"<collision>.*0\.2 0\.066.*</collision>", "", PANDA)
    (caution,) = said(panda_with(tmp_path, bare_hand))
    assert "gives panda_hand no <collision>" in caution


def test_obstacles_are_refused_for_an_arm_with_no_shapes_at_all(tmp_path):
    robot = panda_with(tmp_path, re.sub("<collision>.*</collision>", "", PANDA), limits={"obstacles": [WALL]})
    with pytest.raises(BadInput, match=r"panda_link1, .*panda_link7 no <collision>"):
        Planner(robot)


def test_a_padded_shape_around_the_tool_point_is_named(tmp_path):
    padding = '<origin xyz="0 0 0.07"/><geometry><cylinder radius="0.06" length="0.14"/></geometry>'
    text = PANDA.replace(
        '<link name="panda_hand">', f'<link name="panda_hand"><collision>{padding}</collision>'
    )
    (caution,) = said(panda_with(tmp_path, text))
    assert "shape of panda_hand encloses panda_hand_tcp" in caution


def test_obstacles_with_no_size_for_a_held_object_are_pointed_out(tmp_path):
    robot = profile(tmp_path, extends="panda", limits={"obstacles": [WALL]})
    assert "limits.held_reach_m" in said(robot)[0]
    assert said(robot, held_reach_m=0.07) == []
