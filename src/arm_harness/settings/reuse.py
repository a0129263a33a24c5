"""Settings for reviews that are answered by a decision graph, or that run in the background."""

from pydantic import Field

from arm_harness.settings.files import Section


class ReuseSettings(Section):
    enabled: bool = True
    """Let earlier decisions answer reviews that are due. Off sends them all to the teacher."""
    at_contact: bool | None = None
    """Let them do so at moments of contact. By default on in simulation and off on hardware."""
    confirmations: int = Field(3, ge=2, le=100)
    """The episodes in which a decision must have been confirmed before it is reused."""
    likeness: float = Field(1.0, gt=0, le=1)
    """How far a learned node reaches from where it was verified, as a share of the unfamiliar distance."""
    contact_likeness: float = Field(0.6, ge=0, le=1)
    """The same at moments of contact. Larger saves calls and lets more misalignments through."""
    contact_trust: float = Field(0.75, ge=0, le=1)
    """The trust that a stage needs for learned nodes at contact, since their guards miss millimetres."""


class BackgroundSettings(Section):
    enabled: bool = True
    """Keep moving during audits and routine reviews of a trusted stage."""
