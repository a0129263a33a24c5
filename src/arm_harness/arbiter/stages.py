"""Recognises the teacher's stages from a few examples of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from arm_harness.arbiter.outliers import usual_longest
from arm_harness.geometry import Floats
from arm_harness.settings.review import GateSettings

FAMILIAR_PERCENTILE = 98
MIN_CALIBRATION = 4
MIN_REACH = 0.1
"""Episodes that are all the same would otherwise leave a reach of zero, and nothing would be familiar."""


@dataclass(frozen=True, eq=False)
class Example:
    """A situation in which the teacher approved the proposal, and later found that it went well."""

    features: Floats
    contact: bool
    episode: int


@dataclass(frozen=True)
class Match:
    """`stage` is empty when the situation is unfamiliar. `distance` is in units of the stage's `reach`."""

    stage: str
    nearest: str
    contact: bool
    distance: float
    reach: float


NO_MATCH = Match(stage="", nearest="", contact=False, distance=np.inf, reach=0.0)


def reach(examples: Sequence[Example], scale: Floats | float = 1.0) -> float:
    """How far a situation of this stage usually is from the nearest example of another episode."""
    episodes = np.array([each.episode for each in examples])
    nearest = np.where(episodes[:, None] == episodes, np.inf, _distances(examples, scale)).min(axis=1)
    nearest = nearest[np.isfinite(nearest)]
    if len(nearest) < MIN_CALIBRATION:
        return 0.0
    return max(usual_longest(nearest, FAMILIAR_PERCENTILE), MIN_REACH)


def thinned(examples: Sequence[Example], limit: int, scale: Floats | float = 1.0) -> list[Example]:
    """At most `limit` examples. The older of the two most alike goes first, so rare situations stay."""
    if len(examples) <= limit:
        return list(examples)
    distances = _distances(examples, scale)
    np.fill_diagonal(distances, np.inf)
    kept = np.ones(len(examples), dtype=bool)
    for _ in range(len(examples) - limit):
        older = min(np.unravel_index(np.argmin(distances), distances.shape))
        kept[older] = False
        distances[older], distances[:, older] = np.inf, np.inf
    return [each for each, keep in zip(examples, kept, strict=True) if keep]


def _distances(examples: Sequence[Example], scale: Floats | float) -> Floats:
    features = np.array([each.features for each in examples]) / scale
    return np.asarray(cdist(features, features))


class Matcher:
    def __init__(
        self, examples: Mapping[str, Sequence[Example]], settings: GateSettings, scale: Floats | float = 1.0
    ) -> None:
        known = {stage: some for stage, some in examples.items() if some}
        everything = [each for some in known.values() for each in some]
        self._names = list(known)
        self._scale = scale
        self._reaches = [settings.reach * reach(some, scale) for some in known.values()]
        self._margin = settings.stage_margin
        self._starts = np.cumsum([0, *map(len, known.values())])[:-1]
        self._features = np.array([each.features / scale for each in everything])
        self._contact = [each.contact for each in everything]

    def match(self, features: Floats) -> Match:
        if not self._names:
            return NO_MATCH
        distances = cdist(features[None] / self._scale, self._features)[0]
        by_stage = np.minimum.reduceat(distances, self._starts)
        first, *others = np.argsort(by_stage, kind="stable").tolist()
        distance, limit = float(by_stage[first]), self._reaches[first]
        ambiguous = bool(others) and by_stage[others[0]] < self._margin * distance
        name = self._names[first]
        return Match(
            stage=name if distance < limit and not ambiguous else "",
            nearest=name,
            contact=self._contact[int(np.argmin(distances))],
            distance=distance / limit if limit else np.inf,
            reach=limit,
        )
