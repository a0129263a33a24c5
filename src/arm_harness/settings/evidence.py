"""Settings under `evidence.`."""

from arm_harness.settings.files import Section


class EvidenceSettings(Section):
    enabled: bool = True
    """Record each episode under `out`."""
