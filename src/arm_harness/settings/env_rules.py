"""Which settings apply to which world. One that would be ignored is refused."""

from operator import attrgetter
from typing import Any

OUR_ARM_ONLY = (
    "task",
    "robot",
    "drive",
    "program",
    "patch",
    "disturb",
    "realtime",
    "hardware.enabled",
    "workspace.policy",
    "teacher.error_rate",
)
ONLY_FOR = {"envs.demonstrations": "metaworld", "envs.image_px": "metaworld", "envs.arguments": "gym"}


def check_env(settings: Any) -> None:
    """Takes the whole settings, and raises ValueError."""
    if not settings.env:
        return
    kind = settings.env.partition(":")[0]
    for key in OUR_ARM_ONLY:
        if _is_changed(settings, key):
            raise ValueError(not_for_env(key))
    for key, needed in ONLY_FOR.items():
        if kind != needed and _is_changed(settings, key):
            raise ValueError(f"{key} is only for {needed}: worlds")
    if settings.teacher.provider == "builtin" and settings.teacher.error_m:
        raise ValueError("teacher.error_m does not apply to Meta-World's expert, which names no positions")
    has_clone = settings.student.backend == "builtin"
    if settings.envs.demonstrations and (settings.student.path or not has_clone):
        raise ValueError("envs.demonstrations is for the cloned student, and you have named another")
    if kind == "gym" and has_clone:
        raise ValueError("a gym: world has no built-in student; set student.backend to your policy's")
    needs_teacher = settings.asks_teacher
    if kind == "gym" and needs_teacher and settings.teacher.provider == "builtin":
        raise ValueError("a gym: world has no built-in teacher; set teacher.provider, or use --review never")


def not_for_env(key: str) -> str:
    return f"{key} does not apply with --env, where the world has its own task and arm and runs in lockstep"


def _is_changed(settings: Any, key: str) -> bool:
    section, _, name = key.rpartition(".")
    owner = attrgetter(section)(settings) if section else settings
    default = type(owner).model_fields[name].get_default(call_default_factory=True)
    return bool(getattr(owner, name) != default)
