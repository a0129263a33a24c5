"""Small arms with the features that the shipped ones lack."""

import numpy as np
import yaml

from arm_harness.control.chunk import Chunk, ToolPath
from arm_harness.robot.profile import load_robot
from one_arm import straight_chunk

LIMIT = '<limit lower="-3" upper="3" velocity="2" effort="50"/>'


def link(name, length_m=0.0):
    shape = f'<geometry><cylinder radius="0.02" length="{length_m}"/></geometry>'
    rod = f'<origin xyz="0 0 {length_m / 2}"/>{shape}'
    return f'<link name="{name}">{f"<collision>{rod}</collision>" if length_m else ""}</link>'


def joint(name, kind, parent, child, xyz="0 0 0", axis="0 1 0", more=LIMIT, rpy="0 0 0"):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>{more}</joint>'
    )


def limit(upper):
    return f'<limit lower="0" upper="{upper}" velocity="2" effort="50"/>'


def mimic(leader, multiplier, offset=0):
    return LIMIT + f'<mimic joint="{leader}" multiplier="{multiplier}" offset="{offset}"/>'


# On a turned pedestal: a continuous waist, a telescope, a wrist that mimics the elbow, a jaw shut at 0.8.
ODD_URDF = "\n".join([
    '<robot name="odd">',
    link("world"), link("base", 0.1), link("turret", 0.15), link("upper", 0.3), link("sleeve", 0.1),
    link("fore", 0.25), link("hand", 0.08), link("tip"), link("jaw", 0.02), link("other_jaw", 0.02),
    joint("stand", "fixed", "world", "base", "1 2 0.7", rpy="0 0 1.2"),
    joint("waist", "continuous", "base", "turret", "0 0 0.1", "0 0 1", '<limit velocity="2" effort="50"/>'),
    joint("shoulder", "revolute", "turret", "upper", "0 0 0.15"),
    joint("slide", "prismatic", "upper", "sleeve", "0 0 0.25", "0 0 2", limit(0.2)),
    joint("elbow", "revolute", "sleeve", "fore", "0 0 0.1"),
    joint("wrist", "revolute", "fore", "hand", "0 0 0.25", more=mimic("elbow", -0.5, 1.8)),
    joint("tcp", "fixed", "hand", "tip", "0 0 0.1"),
    joint("grip", "revolute", "hand", "jaw", "0 0.03 0.08", "1 0 0", limit(0.8)),
    joint("grip2", "revolute", "hand", "other_jaw", "0 -0.03 0.08", "1 0 0", mimic("grip", -1)),
    "</robot>",
])  # fmt: skip
ODD = {
    "name": "odd",
    "urdf": "odd.urdf",
    "base_frame": "base",
    "tool_frame": "tip",
    "joints": ["elbow", "waist", "slide", "shoulder"],
    "home_rad": [1.5, 0, 0.05, 0.4],
    "gripper": {"joint": "grip", "open_width_m": 0.08, "width_per_joint": -0.1, "closed_joint": 0.8},
    "limits": {"workspace_low_m": [-1, -1, 0], "workspace_high_m": [1, 1, 1]},
}


def profile(folder, **keys):
    path = folder / "arm.yaml"
    path.write_text(yaml.safe_dump(keys, sort_keys=False))
    return load_robot(str(path))


def odd_arm(folder, text=ODD_URDF, **changes):
    keys = ODD | changes
    (folder / keys["urdf"]).write_bytes(text if isinstance(text, bytes) else text.encode())
    return profile(folder, **keys)


def tool_chunk(positions_m, quat, width_m=0.04):
    return straight_chunk(positions_m, quat, width_m)


def joint_chunk(kinematics, joints_rad):
    poses = [kinematics.tool_pose(row) for row in joints_rad]
    positions_m, quats = np.array([p.position_m for p in poses]), np.array([p.quat for p in poses])
    return Chunk.of_paths([ToolPath(positions_m, quats, np.full(len(poses), 0.04), np.array(joints_rad))])
