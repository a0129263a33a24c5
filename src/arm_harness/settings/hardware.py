"""Settings under `hardware.`."""

from arm_harness.settings.files import Section


class HardwareSettings(Section):
    enabled: bool = False
    """Drive a real arm. The hardware launch file sets this."""
