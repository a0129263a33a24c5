"""Settings under `evidence.`."""

from arm_harness.settings.files import Section


class EvidenceSettings(Section):
    enabled: bool = True
    """Record each episode under `out`."""
    markers: bool = True
    """Also record what rviz shows: the markers and the review image."""
    every_frame: bool = False
    """On the wall clock, also record the pictures at every step, which `export lerobot` needs."""
