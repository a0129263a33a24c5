"""Settings under `student.`."""

from typing import Literal

from pydantic import Field, field_validator, model_validator

from arm_harness.settings.addresses import VariableName, check_address
from arm_harness.settings.files import Section, UserPath


class StudentSettings(Section):
    backend: Literal["builtin", "onnx", "openpi", "python"] = "builtin"
    """What proposes chunks. `builtin` is the task's own trained network."""
    path: UserPath = ""
    """Other weights for `builtin`, the file for `onnx`, or `file.py:name` for `python`."""
    url: str = ""
    """The openpi server, such as `ws://localhost:8000`."""
    api_key_env: VariableName = ""
    """The environment variable with the openpi server's key, if it wants one."""
    profile: UserPath = ""
    """A shipped student profile or your own file. `openpi` needs one, and `onnx` defaults to `native`."""
    name: str = Field("", max_length=200)
    """What experience is kept under. Give each checkpoint that one address serves its own."""
    timeout_s: float = Field(10.0, gt=0, le=600)
    """The deadline for one proposal."""
    chunk_steps: int | None = Field(None, ge=3, le=100)
    """Run only this many steps of each proposal. By default all of them."""

    @field_validator("url")
    @classmethod
    def _socket_address(cls, text: str) -> str:
        return check_address(text, ("ws", "wss"), "ws://localhost:8000")

    @model_validator(mode="after")
    def _backend_is_complete(self) -> "StudentSettings":
        needed = {"builtin": (), "onnx": ("path",), "python": ("path",), "openpi": ("url", "profile")}
        for name in needed[self.backend]:
            if not getattr(self, name):
                raise ValueError(f"backend {self.backend} needs student.{name}")
        # Otherwise the built-in network would drive while its user believes that their own policy does.
        if self.backend == "builtin" and (self.url or self.profile):
            raise ValueError("backend builtin uses no url or profile; set student.backend")
        return self
