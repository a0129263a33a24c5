"""Finds an OpenGL that works with no display, and imports MuJoCo with it."""

import ctypes.util
import os
import sys
import warnings
from typing import Any

from arm_harness.errors import ArmFault, one_line

__all__ = ["mujoco", "open_context"]


def _no_gl(error: Exception) -> ArmFault:
    return ArmFault(
        f"cannot render without OpenGL ({one_line(error, 80)}); on Debian or Ubuntu, install it with: "
        "apt-get install libegl1 libgl1 libgl1-mesa-dri"
    )


if sys.platform == "linux" and "MUJOCO_GL" not in os.environ:
    only_osmesa = not ctypes.util.find_library("EGL") and ctypes.util.find_library("OSMesa")
    os.environ["MUJOCO_GL"] = "osmesa" if only_osmesa else "egl"
# Frames this small render faster on the calling thread than handed to Mesa's pool.
os.environ.setdefault("LP_NUM_THREADS", "0")

try:
    import mujoco
except (ImportError, AttributeError, OSError, RuntimeError) as failure:
    raise _no_gl(failure) from failure
# Left alone, MuJoCo appends its warnings to a MUJOCO_LOG.TXT in the user's folder.
if mujoco.get_mju_user_warning() is None:
    mujoco.set_mju_user_warning(warnings.warn)


def open_context(width: int, height: int) -> Any:
    try:
        context = mujoco.GLContext(width, height)
        context.make_current()
    except Exception as error:
        raise _no_gl(error) from error
    return context
