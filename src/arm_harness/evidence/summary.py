"""summary.json: what ran, on which versions, and how it ended."""

import json
import platform
from contextlib import suppress
from datetime import datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, TypeAlias

from pydantic import AwareDatetime, BaseModel, ConfigDict, PositiveFloat, ValidationError, model_validator

from arm_harness import __version__
from arm_harness.control.chunk import TICK_S
from arm_harness.errors import BadInput
from arm_harness.evidence.folder import SUMMARY_NAME
from arm_harness.evidence.skips import Skips
from arm_harness.util.files import first_error, read_versioned, write_whole
from arm_harness.util.resources import shipped

FORMAT = "arm-harness-episode"
VERSION = 3
"""Of the summary and its recording. `earlier.py` reads the events of versions 1 and 2."""
MAX_BYTES = 2_000_000
World: TypeAlias = Literal["lockstep", "realtime", "hardware", "foreign"]


def as_scored(success: bool | None, end_reason: str) -> bool | None:
    """Up to 0.2.0, an episode that was cut short before it could be scored was recorded as failed."""
    return None if not success and end_reason in ("stopped", "arm_fault", "scoring_error") else success


class Ending(BaseModel):
    """The object that `--json` prints. These are the keys that readers rely on; the rest are kept."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)

    success: bool | None
    claimed: bool
    end_reason: str
    error: str
    chunks: int
    steps: int
    teacher_calls: int
    tokens: int
    tokens_estimated: bool
    cost_usd: float | None
    robot_time_s: float
    reviews: dict[str, int]
    trajectory_sha256: str

    @model_validator(mode="after")
    def _as_scored(self) -> "Ending":
        self.success = as_scored(self.success, self.end_reason)
        return self

    @property
    def known_cost_usd(self) -> float | None:
        """None for tokens that had no price. Up to 0.2.0, the built-in teacher's were recorded as free."""
        return None if self.tokens and not self.cost_usd and self.tokens_estimated else self.cost_usd

    def extra(self, key: str) -> Any:
        """A key that not every release or episode has, or None."""
        return (self.model_extra or {}).get(key)


class Summary(BaseModel):
    """`result` is None while the episode runs, and after a crash.

    The settings, task and robot stay plain values, so that a summary opens after their schemas change.
    """

    format: Literal["arm-harness-episode"]
    version: int
    started: AwareDatetime
    name: str
    seed: int
    world: World
    step_s: PositiveFloat = TICK_S
    result: Ending | None = None
    skips: Skips = Skips()
    stored_episodes: int | None = None
    """How many episodes the store held for this setup when this one began. 0.2.0 did not say."""
    versions: dict[str, str]
    identity: dict[str, Any]
    settings: dict[str, Any]
    task: dict[str, Any]
    robot: dict[str, Any]

    def write(self, folder: Path) -> None:
        text = json.dumps(self.model_dump(), indent=1, default=datetime.isoformat)
        write_whole(folder / SUMMARY_NAME, text + "\n")

    @staticmethod
    def read(folder: Path) -> "Summary":
        path = folder / SUMMARY_NAME
        data = read_versioned(path, newest=VERSION, format_name=FORMAT, max_bytes=MAX_BYTES)
        try:
            return Summary.model_validate(data)
        except ValidationError as failure:
            raise BadInput(f"{path} is damaged: {first_error(failure)}") from failure


@cache
def versions() -> dict[str, str]:
    found = {"arm-harness": __version__, "python": platform.python_version(), "machine": platform.machine()}
    for name in ("mujoco", "numpy", "scipy", "pin", "onnxruntime"):
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def portable(path: Path | None) -> str | None:
    """A shipped file goes by its name in the package, which is the same on every machine."""
    if path is None:
        return None
    root = shipped("config").parent
    is_shipped = any(path.is_relative_to(root / folder) for folder in ("config", "urdf"))
    return str(path.relative_to(root) if is_shipped else path)
