"""Settings under `lerobot.`."""

from pydantic import Field, JsonValue

from arm_harness.errors import BadInput
from arm_harness.settings.files import Section, UserPath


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
