"""Learn which of a teacher's reviews a robot policy can do without."""

import sys

from arm_harness.released import ReleasedPaths

__version__ = "0.1.0"

sys.meta_path.insert(0, ReleasedPaths())
