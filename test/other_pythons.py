"""Environments for other people's clients, whose NumPy and MuJoCo clash with ours. Each is made once."""

import shutil
import subprocess
import sys

import pytest

from arm_harness.worlds.envs.cache import CHECKOUT_UV, METAWORLD_VERSION, cache_folder, making


def python_with(client):
    """A Python that has this pinned client, and Meta-World for it to run."""
    folder = cache_folder() / "tests" / client.replace("==", "-")
    python, complete = folder / "bin" / "python", folder / "complete"
    uv = shutil.which("uv") or shutil.which(CHECKOUT_UV)
    install = [uv, "pip", "install", "--python", python] if uv else [python, "-m", "pip", "install"]
    # openpi-client imports typing-extensions without asking for it.
    requirements = [client, f"metaworld=={METAWORLD_VERSION}", "typing-extensions"]
    with making(folder):
        if not (complete.exists() and python.exists()):
            for command in ([sys.executable, "-m", "venv", "--clear", folder], [*install, *requirements]):
                done = subprocess.run(command, capture_output=True, text=True, timeout=240, check=False)
                if done.returncode:
                    pytest.skip(f"cannot install {client}: {done.stderr[-200:]}")
            complete.touch()
    return python


def openpi_python():
    if sys.version_info >= (3, 13):
        pytest.skip("openpi-client needs NumPy 1, which has no build for this Python")
    return python_with("openpi-client==0.1.2")


def vla_eval_python():
    return python_with("vla-eval==0.8.0")
