"""What the columns of a chunk mean, as far as the arbiter needs to know."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ActionSpace:
    """By default nothing is known, and the space is opaque.

    `gripper_columns` lists the columns that command a gripper, one for each arm. A change of more than
    `gripper_change` in one of them is a moment of contact. With `tool_path`, a row is the tool's position
    in metres, its quaternion (x, y, z, w) and the gripper's width. The state is then the row from which
    the chunk starts, followed by the measured width and the tracking error.
    """

    gripper_columns: tuple[int, ...] = ()
    gripper_change: float = 0.5
    tool_path: bool = False


TOOL_PATH = ActionSpace(gripper_columns=(7,), gripper_change=0.005, tool_path=True)
