"""Settings for the student: `student.`, how far `mend.` may change its chunks, and `lerobot.`."""

from typing import Literal

from pydantic import Field, JsonValue, ValidationInfo, field_validator, model_validator

from arm_harness.errors import BadInput
from arm_harness.settings.addresses import VariableName, check_address
from arm_harness.settings.files import Section, UserPath


class StudentSettings(Section):
    backend: Literal["builtin", "onnx", "openpi", "vla-eval", "gr00t", "lerobot", "python"] = "builtin"
    """What proposes chunks. `builtin` is the task's own trained network."""
    path: UserPath = ""
    """Other weights for `builtin`, the `onnx` file, the `lerobot` checkpoint, or `file.py:name`."""
    url: str = ""
    """The policy server, such as `ws://localhost:8000`, or `tcp://localhost:5555` for `gr00t`."""
    api_key_env: VariableName = ""
    """The environment variable with the server's key, if it wants one."""
    profile: UserPath = ""
    """A shipped student profile or your own file. On our arm a server needs one; `onnx` takes `native`."""
    name: str = Field("", max_length=200)
    """What experience is kept under, in place of the student's files, address and metadata."""
    timeout_s: float = Field(10.0, gt=0, le=600)
    """The deadline for one proposal."""
    chunk_steps: int | None = Field(None, ge=3, le=100)
    """Run only this many steps of each proposal. By default all of them."""
    buffered_rows: int = Field(1, ge=1, le=1000)
    """A `vla-eval` server's `chunk_size`. It is asked that many times, so that a chunk is seen whole."""

    @property
    def is_served(self) -> bool:
        return self.backend in ("openpi", "vla-eval", "gr00t")

    @field_validator("url")
    @classmethod
    def _socket_address(cls, text: str, info: ValidationInfo) -> str:
        if info.data.get("backend") == "gr00t":
            return check_address(text, ("tcp",), "tcp://localhost:5555")
        return check_address(text, ("ws", "wss"), "ws://localhost:8000")

    @model_validator(mode="after")
    def _backend_is_complete(self) -> "StudentSettings":
        if self.is_served and not self.url:
            raise ValueError(f"backend {self.backend} needs student.url")
        if not self.is_served and self.backend != "builtin" and not self.path:
            raise ValueError(f"backend {self.backend} needs student.path")
        # Otherwise the built-in network would drive while its user believes that their own policy does.
        if self.backend == "builtin" and (self.url or self.profile):
            raise ValueError("backend builtin uses no url or profile; set student.backend")
        if self.buffered_rows > 1 and self.backend != "vla-eval":
            raise ValueError("student.buffered_rows is for backend vla-eval")
        return self


class LeRobotSettings(Section):
    python: UserPath = ""
    """A Python that has LeRobot 0.6. The student, the export and the driver all run LeRobot with it."""
    device: str = Field("cpu", min_length=1, max_length=32)
    """Where the checkpoint runs: `cpu`, `cuda` or `mps`."""
    fps: float | None = Field(None, ge=1, le=1000)
    """The rate of the checkpoint's actions. By default that of its data set, if that is on this machine."""
    cameras: dict[str, str] = Field(default_factory=dict, max_length=8)
    """Our name for each LeRobot camera whose name differs, such as `lerobot.cameras.top=front`."""
    robot: dict[str, JsonValue] = Field(default_factory=dict)
    """For the driver: the robot's configuration in LeRobot's own keys, such as `type`, `port` and `id`."""

    def required_python(self) -> str:
        if not self.python:
            raise BadInput("set lerobot.python to a Python that has LeRobot, such as ~/lerobot/bin/python")
        return self.python


class MendSettings(Section):
    distance_m: float = Field(0.02, ge=0, le=0.1)
    """How far smoothing may move the tool from the proposed path. 0 turns mending off."""
    turn_rad: float = Field(0.05, ge=0, le=0.5)
    """The same for the tool's orientation or, in a chunk of joint angles, for each joint."""
    slowdown: float = Field(3.0, ge=1, le=10)
    """How many times longer a chunk may take. Larger also lets actions in a wrong unit run."""
