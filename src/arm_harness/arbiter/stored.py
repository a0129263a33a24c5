"""Experience as JSON text, for the store and for exports. Every value is checked on the way in."""

from base64 import b64decode, b64encode
from typing import Annotated

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    ValidationError,
    model_validator,
)

from arm_harness.arbiter.audits import BANDS, AuditBook
from arm_harness.arbiter.experience import (
    MAX_LEGS,
    MAX_LENGTHS,
    MAX_RETIRED,
    MAX_STAGES,
    Experience,
    Failure,
    Leg,
    Stage,
)
from arm_harness.arbiter.features import SIZE
from arm_harness.arbiter.stages import Example
from arm_harness.arbiter.trust import Record
from arm_harness.core.geometry import Floats


def _unpack(text: str) -> Floats:
    features = np.frombuffer(b64decode(text, validate=True), dtype="<f4").astype(float)
    if features.shape != (SIZE,) or not np.isfinite(features).all():
        raise ValueError(f"features must be {SIZE} finite numbers")
    return features


def _pack(features: Floats) -> str:
    return b64encode(features.astype("<f4").tobytes()).decode()


def _checked(text: str) -> str:
    _unpack(text)
    return text


_Features = Annotated[str, AfterValidator(_checked)]


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Stage(_Model):
    good: float = Field(ge=0)
    total: float = Field(ge=0)
    examples: list[tuple[_Features, bool, int]] = Field(max_length=1024)
    lengths: list[int] = Field(max_length=MAX_LENGTHS)

    @model_validator(mode="after")
    def _possible(self) -> "_Stage":
        if self.good > self.total:
            raise ValueError("a record has more good outcomes than outcomes")
        return self


class _Failure(_Model):
    stage: str
    features: _Features
    tool_m: tuple[float, float, float]
    evidence: str
    successes: int
    episode: int = 0
    mended_by: tuple[Leg, ...] = Field((), max_length=MAX_LEGS)


class _Experience(_Model):
    episodes: int = Field(ge=0)
    stages: dict[str, _Stage] = Field(max_length=MAX_STAGES)
    failures: list[_Failure] = Field(max_length=1024)
    # Format 1 has none of the fields that have defaults.
    audits: list[tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]] = Field(
        [(0.0, 0.0, 0.0)] * BANDS, min_length=BANDS, max_length=BANDS
    )
    retired: dict[str, int] = Field({}, max_length=MAX_RETIRED)


def dump_experience(experience: Experience) -> str:
    stages = {
        name: _Stage(
            good=stage.record.good,
            total=stage.record.total,
            examples=[(_pack(each.features), each.contact, each.episode) for each in stage.examples],
            lengths=stage.lengths,
        )
        for name, stage in experience.stages.items()
    }
    failures = [
        _Failure(**vars(each) | {"features": _pack(each.features), "tool_m": each.tool_m.tolist()})
        for each in experience.failures
    ]
    return _Experience(
        episodes=experience.episodes,
        stages=stages,
        failures=failures,
        audits=experience.audits.sums.tolist(),
        retired=experience.retired,
    ).model_dump_json()


def parse_experience(text: str) -> Experience:
    """Raises ValueError, with one line, for anything that `dump_experience` could not have written."""
    try:
        stored = _Experience.model_validate_json(text)
    except ValidationError as failure:
        error = failure.errors()[0]
        raise ValueError(f"{'.'.join(map(str, error['loc']))}: {error['msg']}") from failure
    stages = {
        name: Stage(
            Record(stage.good, stage.total),
            [Example(_unpack(features), contact, episode) for features, contact, episode in stage.examples],
            stage.lengths,
        )
        for name, stage in stored.stages.items()
    }
    failures = [
        Failure(
            each.stage,
            _unpack(each.features),
            np.array(each.tool_m),
            each.evidence,
            each.successes,
            each.episode,
            each.mended_by,
        )
        for each in stored.failures
    ]
    return Experience(stored.episodes, stages, failures, AuditBook(np.array(stored.audits)), stored.retired)
