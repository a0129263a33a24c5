"""Experience, made ready to answer questions in microseconds. It does not change during an episode."""

import math
import statistics
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from arm_harness.arbiter.experience import Experience
from arm_harness.arbiter.features import Featurizer
from arm_harness.arbiter.stages import Matcher
from arm_harness.geometry import Floats
from arm_harness.settings.review import ArbiterSettings

MIN_LENGTHS = 5
T = TypeVar("T")


class Knowledge:
    def __init__(self, experience: Experience, settings: ArbiterSettings, featurizer: Featurizer) -> None:
        self.experience, self._settings = experience, settings
        stages = experience.stages
        self.is_blank = not stages and not experience.layouts
        self.signal_names = featurizer.signal_names(experience.shape) if experience.shape else []
        self._scale = experience.scale(featurizer.has_units)
        self.matcher = Matcher(
            {name: stage.examples for name, stage in stages.items()}, settings.gates, self._scale
        )
        self._failures = np.array([each.features / self._scale for each in experience.failures])
        self.usual_steps = {name: _usual_longest(stage.lengths) for name, stage in stages.items()}
        self.usual_success = statistics.median(experience.lengths or [math.inf])
        """In steps, of the episodes that did not fail."""
        self._derived: dict[object, Any] = {}

    def failure_distance(self, situation: Floats) -> float:
        if not len(self._failures):
            return math.inf
        return float(np.linalg.norm(self._failures - situation / self._scale, axis=1).min())

    def derived(self, make: Callable[[Experience, ArbiterSettings], T]) -> T:
        """What a mode makes of this experience, such as a fitted model. It is made only once."""
        if make not in self._derived:
            self._derived[make] = make(self.experience, self._settings)
        return cast(T, self._derived[make])


def _usual_longest(lengths: list[int]) -> float:
    return float(np.percentile(lengths, 90)) if len(lengths) >= MIN_LENGTHS else math.inf
