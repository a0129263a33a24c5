"""The generator for an action space of which nothing is known. It never invents an action."""

from collections.abc import Sequence
from dataclasses import replace

from arm_harness.action_space import ActionSpace
from arm_harness.control.chunk import Chunk, Path, Setpoint
from arm_harness.control.primitives import Motion
from arm_harness.errors import TeacherError
from arm_harness.geometry import Pose
from arm_harness.student.contract import Action

_NEEDS_PROFILE = "a motion needs to know what the action's columns mean; set student.profile"


class OpaqueGenerator:
    opaque = True

    def __init__(self, action_space: ActionSpace | None = None) -> None:
        self.action_space = action_space or ActionSpace()

    def from_action(self, action: Action, start: Setpoint, chunk_id: int, observation_id: int) -> Chunk:
        path = Path.opaque(action.rows)
        return replace(
            path.chunk(0, path.steps, chunk_id, "student", observation_id, start.tick), done=action.done
        )

    def from_motions(self, motions: Sequence[Motion], start: Setpoint, measured: Pose) -> Path:
        raise TeacherError(_NEEDS_PROFILE)

    def to_poses(self, poses: Sequence[Pose], start: Setpoint) -> Path:
        raise TeacherError(_NEEDS_PROFILE)
