"""Settings under `hardware.`. The watchdogs also apply to a simulation on the wall clock."""

from pydantic import Field

from arm_harness.settings.files import Section


class HardwareSettings(Section):
    enabled: bool = False
    """Drive a real arm. The hardware launch file sets this."""
    use_sim_time: bool = False
    """Read the time from /clock, for a driver that runs in a simulator such as Gazebo."""
    speed: float = Field(0.25, ge=0.01, le=1)
    """A real arm runs every path at this share of its planned speed."""
    joints_timeout_s: float = Field(0.5, gt=0, le=60)
    """The longest silence of any joint. Larger lets the arm move blind for longer."""
    image_timeout_s: float = Field(1.0, gt=0, le=60)
    """The longest silence of any camera."""
    max_skew_s: float = Field(0.15, gt=0, le=60)
    """How much older than the joints an observation's images may be. Under a frame time, chunks wait."""
    tracking_rad: float = Field(0.1, gt=0, le=3.2)
    """The largest gap between a joint and its command."""
    stall_s: float = Field(1.0, gt=0, le=60)
    """How long a running goal may make no progress."""
    stop_timeout_s: float = Field(1.5, ge=0.5, le=60)
    """How long the arm may take to come to rest after a stop, before that is a fault of its own."""
    gripper_timeout_s: float = Field(2.0, gt=0, le=60)
    """How long the fingers may stand still after a goal, before the gripper counts as dead."""
    node_timeout_s: float = Field(3.0, ge=1, le=600)
    """The longest silence of one of our own nodes. They report twice a second."""
    startup_timeout_s: float = Field(60.0, gt=0, le=3600)
    """How long to wait for the other nodes, the driver and the cameras to appear."""
    operator_timeout_s: float = Field(3600.0, gt=0, le=86_400)
    """How long to wait for the operator to reset the scene, arm the robot or give a verdict."""
    image_px: int = Field(640, ge=64, le=4096)
    """Larger camera images are shrunk to this longer side. Larger makes every chunk slower to send."""
