"""What is made once and kept for later runs: the worlds' Python environment and the cloned students."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arm_harness.errors import BadInput, one_line

METAWORLD_VERSION = "3.1.2"
REQUIREMENTS = (f"metaworld=={METAWORLD_VERSION}", "gymnasium[classic-control]>=1.1,<2")
INSTALL_TIMEOUT_S = 1800
CHECKOUT_UV = Path(sys.prefix).parent / ".tools" / "bin" / "uv"
"""Where `./run` puts uv, if the machine has none."""


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "arm-harness"


@contextmanager
def making(path: Path) -> Iterator[None]:
    """Of several processes that all want `path`, one makes it while the others wait."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = path.with_name(f"{path.name}.lock").open("w")
    except OSError as error:
        raise BadInput(f"cannot write in {path.parent}: {error.strerror}; set XDG_CACHE_HOME") from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def default_python() -> str:
    """A Python with Meta-World and Gymnasium, which need an older MuJoCo than ours."""
    folder = cache_folder() / f"metaworld-{METAWORLD_VERSION}"
    python, complete = folder / "bin" / "python", folder / "complete"
    with making(folder):
        if not (complete.exists() and python.exists()):
            print(f"Installing Meta-World and Gymnasium in {folder} (once, about 300 MB)", file=sys.stderr)
            _install(folder, python)
            complete.touch()
    return str(python)


def _install(folder: Path, python: Path) -> None:
    uv = shutil.which("uv") or shutil.which(CHECKOUT_UV)
    if uv:
        _run(sys.executable, "-m", "venv", "--clear", "--without-pip", folder)
        _run(uv, "pip", "install", "--python", python, *REQUIREMENTS)
    else:
        _run(sys.executable, "-m", "venv", "--clear", folder)
        _run(python, "-m", "pip", "install", *REQUIREMENTS)


def _run(*command: str | Path) -> None:
    try:
        subprocess.run(command, check=True, capture_output=True, text=True, timeout=INSTALL_TIMEOUT_S)
    except subprocess.SubprocessError as error:
        said = error.stderr or error.stdout if isinstance(error, subprocess.CalledProcessError) else error
        raise BadInput(
            f"cannot install Meta-World ({one_line(str(said)[-200:])}); "
            "set envs.python to a Python that has it"
        ) from error
