"""Settings under `serve.`."""

from typing import Literal

from pydantic import Field

from arm_harness.settings.files import Section


class ServeSettings(Section):
    wire: Literal["openpi", "vla-eval"] = "openpi"
    """The protocol that the clients speak."""
    host: str = Field("127.0.0.1", min_length=1)
    """The address to listen on. The wires have no login, so open it only to a network that you trust."""
    port: int = Field(8001, ge=0, le=65535)
    """The port to listen on. 0 takes any free one."""
    rows: int | None = Field(None, ge=1, le=2000)
    """How many rows of a chunk run before the policy is asked again. By default the client's usual number."""
    instruction: str = Field("", max_length=2000)
    """What the teacher is told that the task is, when a client's requests do not say."""
    idle_s: float = Field(60.0, gt=0, le=86_400)
    """A silence this long is taken as an episode's end. Its score may come up to ten times as late."""
    detect_resets: bool = True
    """On the openpi wire, begin a new episode when the state jumps back towards its start."""
    max_clients: int = Field(64, ge=1, le=1024)
    """Further clients are turned away."""
