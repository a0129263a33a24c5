"""Learn which of a teacher's reviews a robot policy can do without."""

from typing import TYPE_CHECKING, Any

from arm_harness.action_space import ActionSpace
from arm_harness.errors import BadInput

if TYPE_CHECKING:
    from arm_harness.arbiter.arbiter import Arbiter

__version__ = "0.3.0"
__all__ = ["ActionSpace", "Arbiter", "BadInput"]


def __getattr__(name: str) -> Any:
    """The arbiter loads on first use, so that a command can choose NumPy's threads before NumPy loads."""
    if name != "Arbiter":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from arm_harness.arbiter.arbiter import Arbiter

    return Arbiter
