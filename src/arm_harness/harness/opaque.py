"""The generator for an action space of which nothing is known. It never invents an action."""

from collections.abc import Sequence

from arm_harness.action_space import ActionSpace
from arm_harness.control.chunk import Chunk, Setpoint
from arm_harness.control.primitives import Motion
from arm_harness.errors import TeacherError
from arm_harness.geometry import Floats, Pose
from arm_harness.observation import ArmState
from arm_harness.student.contract import Action

_NEEDS_PROFILE = "a motion needs to know what the action's columns mean; set student.profile"


class OpaqueGenerator:
    opaque = True

    def __init__(self, action_space: ActionSpace | None = None) -> None:
        self.action_space = action_space or ActionSpace()

    def from_action(self, action: Action, start: Setpoint) -> Chunk:
        return Chunk(action.rows, self.action_space, done=action.done)

    def from_rows(self, rows: Floats, space: ActionSpace, start: Setpoint) -> Chunk:
        return Chunk(rows, space)

    def from_motions(self, motions: Sequence[Motion], start: Setpoint, measured: Sequence[ArmState]) -> Chunk:
        raise TeacherError(_NEEDS_PROFILE)

    def to_poses(self, stops: Sequence[Sequence[Pose]], start: Setpoint) -> Chunk:
        raise TeacherError(_NEEDS_PROFILE)
