"""Settings for watching a run: what `evidence.` records, and the `live.` view that `view` turns on."""

from pydantic import Field

from arm_harness.settings.files import Section


class EvidenceSettings(Section):
    enabled: bool = True
    """Record each episode under `out`."""
    markers: bool = True
    """Also record what rviz shows: the markers and the review image."""
    every_frame: bool = False
    """On the wall clock, also record the pictures at every step, which `export lerobot` needs."""


class LiveSettings(Section):
    port: int = Field(default=0, ge=0, le=65534)
    """The page's port on 127.0.0.1, with the 3D scene on the next free one. 0 takes any two that are free."""
    speed: float | None = Field(default=1.0, ge=0.05, le=1000)
    """A lockstep simulation is slowed to this many times real time, to be watched. null leaves it alone."""
    open_browser: bool = True
    """Open the page, if the run was started at a terminal."""
