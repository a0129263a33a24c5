"""Builds the student that the settings name, for an arm that we drive or for a foreign world."""

from functools import partial
from pathlib import Path

from arm_harness.errors import BadInput, StudentError
from arm_harness.observation import Observation
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import Robot, load_robot
from arm_harness.settings.schema import Settings
from arm_harness.settings.student import StudentSettings
from arm_harness.settings.task import Task
from arm_harness.student.adapter import ArrayPolicy, ForeignPolicy, ProfiledPolicy
from arm_harness.student.checked import CheckedPolicy, TimedPolicy
from arm_harness.student.contract import Action, Policy
from arm_harness.student.inputs import foreign_inputs
from arm_harness.student.lerobot import LeRobotModel
from arm_harness.student.profile import (
    STATE_ONLY,
    Profile,
    arms_of,
    check_drives,
    load_profile,
    with_joints_of,
)
from arm_harness.student.space import ForeignSpace
from arm_harness.util.files import read_text
from arm_harness.util.plugins import load_object


def make_student(settings: Settings, task: Task, robot: Robot) -> Policy:
    """Raises BadInput for any mismatch that can be known now. A server is first called by `reset`."""
    student = settings.student
    if not _is_needed(settings, task):
        return _NoStudent()
    joints = [len(arm.joints) for arm in robot.by_arm.values()]
    return CheckedPolicy(_arm_policy(settings, task, robot), joints, student.chunk_steps)


def make_row_student(settings: Settings, instruction: str) -> Policy:
    """For a foreign world. It reads an observation's state and pictures, and gives `Action.of_rows`."""
    student = settings.student
    model, profile = make_backend(settings, foreign_profile(settings))
    max_rows = student.chunk_steps or (profile.actions.execute if profile else None)
    if student.backend == "python" and not profile:
        return ForeignPolicy(model, lambda observation: observation, None, max_rows)
    return ForeignPolicy(model, partial(foreign_inputs, profile, instruction=instruction), profile, max_rows)


def foreign_profile(settings: Settings) -> Profile | None:
    """A profile with one arm's joints, and no URDF, is about the arm that `settings.robot` names."""
    if not settings.student.profile:
        return None
    profile = load_profile(settings.student.profile)
    if (
        profile.uses_joints
        and profile.actions.arms == 1
        and profile.actions.space != "opaque"
        and not profile.urdf
    ):
        return with_joints_of(profile, load_robot(settings.robot))
    if profile.uses_joints and not profile.joints:
        raise BadInput(f"student profile {profile.name} needs `joints`, the number of joints of one arm")
    return profile


def make_generator(
    settings: Settings, profile: Profile | None, gripper_columns: tuple[int, ...] = ()
) -> ForeignSpace:
    """For a foreign world. Without a profile, at most its `gripper_columns` are known."""
    arms: list[Robot] = []
    if profile and profile.actions.space == "joint" and (profile.urdf or profile.actions.arms == 1):
        arms = arms_of(profile) if profile.urdf else [load_robot(settings.robot)]
    return ForeignSpace(profile, [Kinematics(arm) for arm in arms], gripper_columns)


def make_backend(settings: Settings, profile: Profile | None) -> tuple[ArrayPolicy, Profile | None]:
    """The back end, held to its deadline, and the profile as far as the back end itself completes it."""
    student = settings.student
    if student.backend == "openpi":
        from arm_harness.student.openpi import OpenpiClient

        return OpenpiClient(student), profile
    if student.backend == "vla-eval":
        from arm_harness.student.vla_eval import VlaEvalClient

        return VlaEvalClient(student), profile
    if student.backend == "gr00t":
        from arm_harness.student.gr00t import Gr00tClient

        return Gr00tClient(student, profile.actions.key if profile else "actions"), profile
    if student.backend == "onnx":
        from arm_harness.student.onnx_file import OnnxModel

        model = OnnxModel(Path(student.path), profile or STATE_ONLY)
        return TimedPolicy(model, student.timeout_s), model.profile
    if student.backend == "lerobot":
        checkpoint = LeRobotModel(student, settings.lerobot)
        return checkpoint, profile or checkpoint.world_profile()
    if student.backend == "python":
        return _own_object(student), profile
    raise BadInput("the built-in student knows only its own task; set student.backend to your policy's")


def student_identity(settings: Settings, task: Task) -> str:
    """A name, and no hash of weights: a server's are unknowable, so audits must catch a change anyway."""
    student = settings.student
    if student.name:
        return student.name
    if student.backend == "builtin":
        return f"builtin:{Path(student.path or task.student or task.name).stem}"
    where = student.url if student.is_served else Path(student.path).name
    return f"{student.backend}:{where} {Path(student.profile).stem}".strip()


def _is_needed(settings: Settings, task: Task) -> bool:
    if settings.program:
        return "delegate" in read_text(Path(settings.program))
    if settings.drive in ("programs", "both"):
        # A model may choose to delegate, but need not, so a task that has no student can still run.
        is_named = settings.student.backend != "builtin" or bool(settings.student.path)
        return is_named or (task.student is not None and task.student.is_file())
    return settings.drive == "student"


class _NoStudent:
    def reset(self) -> None:
        pass

    def infer(self, observation: Observation) -> Action:
        raise StudentError("this task has no student to delegate to; make one with `arm-harness train`")


def _arm_policy(settings: Settings, task: Task, robot: Robot) -> Policy:
    student = settings.student
    if student.backend == "builtin":
        from arm_harness.student.builtin.network import NetworkPolicy

        weights = Path(student.path) if student.path else task.student
        if weights is None or not weights.is_file():
            raise BadInput(f"task {task.name} has no student at {weights}; make one with `arm-harness train`")
        # One bounded pass through our own small network cannot hang, and needs no thread to watch it.
        return NetworkPolicy(weights, robot.brief(task), robot)
    if student.backend == "python" and not student.profile:
        return _own_object(student)
    if student.is_served and not student.profile:
        raise BadInput(f"to drive our arm, backend {student.backend} needs student.profile")
    model, profile = _arm_backend(settings, robot)
    check_drives(profile, robot)
    return ProfiledPolicy(model, profile, task.instruction, robot.gripper.open_width_m)


def _arm_backend(settings: Settings, robot: Robot) -> tuple[ArrayPolicy, Profile]:
    student = settings.student
    if student.backend == "lerobot" and not student.profile:
        if robot.arms:
            raise BadInput(f"to drive the {len(robot.arms)} arms of {robot.name}, give a student.profile")
        checkpoint = LeRobotModel(student, settings.lerobot)
        return checkpoint, checkpoint.arm_profile(robot)
    model, profile = make_backend(settings, with_joints_of(load_profile(student.profile or "native"), robot))
    assert profile is not None
    return model, profile


def _own_object(student: StudentSettings) -> TimedPolicy:
    return TimedPolicy(load_object(student.path, "student.path", "infer", "reset"), student.timeout_s)
