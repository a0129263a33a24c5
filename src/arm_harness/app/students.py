"""Builds the student that the settings name."""

from pathlib import Path

from arm_harness.core.errors import BadInput
from arm_harness.core.policy import Policy
from arm_harness.robot.profile import Robot
from arm_harness.settings.schema import Settings
from arm_harness.settings.student import StudentSettings
from arm_harness.settings.task import Task
from arm_harness.student.adapter import ProfiledPolicy
from arm_harness.student.checked import CheckedPolicy, TimedPolicy
from arm_harness.student.profile import load_profile
from arm_harness.util.user_object import load_object


def make_student(settings: Settings, task: Task, robot: Robot) -> Policy:
    """Raises BadInput for any mismatch that can be known now. A server is first called by `reset`."""
    student = settings.student
    return CheckedPolicy(_backend(student, task, robot), len(robot.joints), student.chunk_steps)


def student_identity(settings: Settings, task: Task) -> str:
    """A name, and no hash of weights: a server's are unknowable, so audits must catch a change anyway."""
    student = settings.student
    if student.name:
        return student.name
    if student.backend == "builtin":
        return f"builtin:{Path(student.path or task.student or task.name).stem}"
    where = student.url if student.backend == "openpi" else Path(student.path).name
    return f"{student.backend}:{where} {Path(student.profile).stem}".strip()


def _backend(student: StudentSettings, task: Task, robot: Robot) -> Policy:
    if student.backend == "builtin":
        from arm_harness.tabletop.student.network import NetworkPolicy

        weights = Path(student.path).expanduser() if student.path else task.student
        if weights is None or not weights.is_file():
            raise BadInput(f"task {task.name} has no student at {weights}; make one with `arm-harness train`")
        # One bounded pass through our own small network cannot hang, and needs no thread to watch it.
        return NetworkPolicy(weights, robot.brief(task), robot)
    if student.backend == "python" and not student.profile:
        return TimedPolicy(load_object(student.path, "student.path", "infer", "reset"), student.timeout_s)

    profile = load_profile(student.profile or "native", robot)
    if student.backend == "openpi":
        from arm_harness.student.openpi import OpenpiClient

        return ProfiledPolicy(OpenpiClient(student), profile, task.instruction, robot)
    if student.backend == "onnx":
        from arm_harness.student.onnx_file import OnnxModel

        model = OnnxModel(Path(student.path).expanduser(), profile, robot)
    else:
        model = load_object(student.path, "student.path", "infer", "reset")
    return TimedPolicy(ProfiledPolicy(model, profile, task.instruction, robot), student.timeout_s)
