"""Learn which of a teacher's reviews a robot policy can do without."""

import sys
from typing import TYPE_CHECKING, Any

from arm_harness.core.action_space import ActionSpace
from arm_harness.core.errors import BadInput
from arm_harness.released import ReleasedPaths

if TYPE_CHECKING:
    from arm_harness.arbiter.arbiter import Arbiter

__version__ = "0.2.0"
__all__ = ["ActionSpace", "Arbiter", "BadInput"]

sys.meta_path.insert(0, ReleasedPaths())


def __getattr__(name: str) -> Any:
    """The arbiter loads on first use, so that a command can choose NumPy's threads before NumPy loads."""
    if name != "Arbiter":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from arm_harness.arbiter.arbiter import Arbiter

    return Arbiter
