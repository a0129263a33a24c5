"""Settings under `mend.`: how far a student's chunk may be changed so that it passes the limit gate."""

from pydantic import Field

from arm_harness.settings.files import Section


class MendSettings(Section):
    distance_m: float = Field(0.02, ge=0, le=0.1)
    """How far smoothing may move the tool from the proposed path. 0 turns mending off."""
    turn_rad: float = Field(0.05, ge=0, le=0.5)
    """The same for the tool's orientation or, in a chunk of joint angles, for each joint."""
    slowdown: float = Field(3.0, ge=1, le=10)
    """How many times longer a chunk may take. Larger also lets actions in a wrong unit run."""
