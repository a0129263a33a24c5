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
METAWORLD_ONLY = ("envs.demonstrations", "envs.image_px")


def check_env(settings: Any) -> None:
    """Takes the whole settings, and raises ValueError."""
    if not settings.env:
        return
    kind = settings.env.partition(":")[0]
    for key in OUR_ARM_ONLY:
        if _is_changed(settings, key):
            raise ValueError(not_for_env(key))
    is_metaworld = kind == "metaworld"
    for key in METAWORLD_ONLY:
        if not is_metaworld and _is_changed(settings, key):
            raise ValueError(f"{key} is only for metaworld: worlds")
    if is_metaworld and settings.envs.arguments:
        raise ValueError("envs.arguments is only for gym: worlds and their like, not for Meta-World")
    if settings.teacher.provider == "builtin" and settings.teacher.error_m:
        raise ValueError("teacher.error_m does not apply to Meta-World's expert, which names no positions")
    has_clone = settings.student.backend == "builtin"
    if settings.envs.demonstrations and (settings.student.path or not has_clone):
        raise ValueError("envs.demonstrations is for the cloned student, and you have named another")
    if not is_metaworld and has_clone:
        raise ValueError(f"a {kind}: world has no built-in student; set student.backend to your policy's")
    if not is_metaworld and settings.asks_teacher and settings.teacher.provider == "builtin":
        raise ValueError(
            f"a {kind}: world has no built-in teacher; set teacher.provider, or use --review never"
        )


def not_for_env(key: str) -> str:
    return f"{key} does not apply with --env, where the world has its own task and arm and runs in lockstep"


def _is_changed(settings: Any, key: str) -> bool:
    section, _, name = key.rpartition(".")
    owner = attrgetter(section)(settings) if section else settings
    default = type(owner).model_fields[name].get_default(call_default_factory=True)
    return bool(getattr(owner, name) != default)
