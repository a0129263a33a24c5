"""Experience as JSON text, for the store and for exports. Every value is checked on the way in."""

from base64 import b64decode, b64encode
from dataclasses import fields
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, ValidationError

from arm_harness.arbiter import experience as limits
from arm_harness.arbiter import tool_features
from arm_harness.arbiter.audits import BANDS, AuditBook
from arm_harness.arbiter.change import MAX_SCENES
from arm_harness.arbiter.doubts import MAX_REFUSED, MOST_OWED
from arm_harness.arbiter.experience import Experience, Failure, Move, Stage
from arm_harness.arbiter.outcomes import KEPT_CHUNKS, MAX_ENDINGS, EpisodeEnding
from arm_harness.arbiter.risk_model import Case
from arm_harness.arbiter.stages import Example
from arm_harness.arbiter.trust import Record
from arm_harness.geometry import Floats

_Triple = tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]
_Audits = Annotated[list[_Triple], Field(min_length=BANDS, max_length=BANDS)]
_Case = tuple[str, bool, int, int] | tuple[str, bool, int, int, tuple[str, ...]]
"""Format 3 also names the gates that fired."""
_NO_AUDITS = [(0.0, 0.0, 0.0)] * BANDS


class _Model(BaseModel):
    """A vector is text: little-endian 32-bit floats in base 64."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Stage(_Model):
    good: NonNegativeFloat
    total: NonNegativeFloat
    examples: list[tuple[str, bool, int]] = Field(max_length=1024)
    lengths: list[int] = Field(max_length=limits.MAX_LENGTHS)


class _Failure(_Model):
    stage: str
    features: str
    tool_m: tuple[float, float, float]
    evidence: str
    successes: int
    episode: int = 0
    mended_by: tuple[Move, ...] = Field((), max_length=limits.MAX_MOVES)


class _StoredEnding(_Model):
    solved: bool | None
    irreversible: bool
    vouches: bool
    blame: float = Field(ge=0, le=1)
    chunks: list[tuple[str, NonNegativeFloat, NonNegativeFloat]] = Field(max_length=KEPT_CHUNKS)
    """Each one's signals, the faults that it stands for, and its share of the blame."""


class _Experience(_Model):
    episodes: NonNegativeInt
    stages: dict[str, _Stage] = Field(max_length=limits.MAX_STAGES)
    failures: list[_Failure] = Field(max_length=1024)
    # Since format 2.
    audits: _Audits = _NO_AUDITS
    retired: dict[str, int] = Field({}, max_length=limits.MAX_RETIRED)
    # Since format 3.
    cases: list[_Case] = Field([], max_length=limits.MAX_CASES)
    remedies: dict[str, tuple[NonNegativeFloat, NonNegativeFloat]] = Field({}, max_length=limits.MAX_REMEDIES)
    lengths: list[NonNegativeInt] = Field([], max_length=limits.MAX_LENGTHS)
    layouts: list[str] = Field([], max_length=limits.MAX_LAYOUTS)
    scenes: list[_Triple] = Field([], max_length=MAX_SCENES)
    shape: tuple[NonNegativeInt, NonNegativeInt] | None = None
    surprise: NonNegativeFloat = 0.0
    change: tuple[int, str] | None = None
    scored: NonNegativeInt = 0
    solved: NonNegativeInt = 0
    # In format 3 alone: running statistics, which nothing reads now.
    risk_audits: _Audits = Field(_NO_AUDITS, exclude=True)
    mean_signals: list[str] = Field([], max_length=MAX_SCENES, exclude=True)
    suspicious_since: int | None = Field(None, exclude=True)
    # Since format 4.
    endings: list[_StoredEnding] = Field([], max_length=MAX_ENDINGS)
    owed: int = Field(0, ge=0, le=MOST_OWED)
    refused: list[str] = Field([], max_length=MAX_REFUSED)
    relatives: list[str] = Field([], max_length=limits.MAX_RELATIVES)
    teacher_error_m: NonNegativeFloat | None = None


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
    packed = {
        "stages": stages,
        "failures": failures,
        "audits": experience.audits.sums.tolist(),
        "cases": [(_pack(each.signals), each.refused, each.episode, each.step) for each in experience.cases],
        "endings": [_packed_ending(each) for each in experience.endings],
        "remedies": {name: (record.good, record.total) for name, record in experience.remedies.items()},
    }
    return _Experience(**vars(experience) | packed).model_dump_json()


def parse_experience(text: str) -> Experience:
    """Raises ValueError, with one line, for anything that `dump_experience` could not have written."""
    try:
        stored = _Experience.model_validate_json(text)
    except ValidationError as failure:
        error = failure.errors()[0]
        raise ValueError(f"{'.'.join(map(str, error['loc']))}: {error['msg']}") from failure

    def situation(packed: str) -> Floats:
        return _unpack(packed) if stored.shape else _with_rotations(_unpack(packed))

    stages = {
        name: Stage(
            record=_record(stage.good, stage.total),
            examples=[
                Example(situation(packed), contact, episode) for packed, contact, episode in stage.examples
            ],
            lengths=stage.lengths,
        )
        for name, stage in stored.stages.items()
    }
    failures = [
        Failure(
            stage=each.stage,
            features=situation(each.features),
            tool_m=np.array(each.tool_m),
            evidence=each.evidence,
            successes=each.successes,
            episode=each.episode,
            mended_by=each.mended_by,
        )
        for each in stored.failures
    ]
    cases = [Case(_unpack(each[0]), each[1], each[2], each[3]) for each in stored.cases]
    examples = [example for stage in stages.values() for example in stage.examples]
    _check_one_size([each.features for each in examples] + [each.features for each in failures])
    unpacked: dict[str, Any] = {
        "stages": stages,
        "failures": failures,
        "audits": AuditBook(np.array(stored.audits)),
        "cases": cases,
        "endings": [_ending(each) for each in stored.endings],
        "remedies": {name: _record(*counts) for name, counts in stored.remedies.items()},
    }
    return Experience(**{each.name: getattr(stored, each.name) for each in fields(Experience)} | unpacked)


def _packed_ending(ending: EpisodeEnding) -> _StoredEnding:
    chunks = zip(map(_pack, ending.signals), ending.faults.tolist(), ending.shares.tolist(), strict=True)
    return _StoredEnding(
        solved=ending.solved,
        irreversible=ending.irreversible,
        vouches=ending.vouches,
        blame=ending.blame,
        chunks=list(chunks),
    )


def _ending(stored: _StoredEnding) -> EpisodeEnding:
    signals = [_unpack(chunk[0]) for chunk in stored.chunks]
    _check_one_size(signals)
    faults, shares = np.array([chunk[1:] for chunk in stored.chunks]).reshape(-1, 2).T
    return EpisodeEnding(
        stored.solved, stored.irreversible, stored.vouches, stored.blame, np.array(signals), faults, shares
    )


def _with_rotations(features: Floats) -> Floats:
    """Formats 1 and 2 have no `shape`. They held only tool paths that pointed down, and no rotations."""
    if len(features) == tool_features.SIZE:
        return features
    if len(features) != tool_features.SIZE - tool_features.ROTATIONS:
        raise ValueError(f"features must be {tool_features.SIZE} numbers, not {len(features)}")
    return np.concatenate((features, np.zeros(tool_features.ROTATIONS)))


def _record(good: float, total: float) -> Record:
    if good > total:
        raise ValueError("a record has more good outcomes than outcomes")
    return Record(good, total)


def _check_one_size(vectors: list[Floats]) -> None:
    if len({len(each) for each in vectors}) > 1:
        raise ValueError("its features are not all of one size")


def _unpack(text: str) -> Floats:
    features = np.frombuffer(b64decode(text, validate=True), dtype="<f4").astype(float)
    if not np.isfinite(features).all():
        raise ValueError("features must be finite numbers")
    return features


def _pack(features: Floats) -> str:
    return b64encode(features.astype("<f4").tobytes()).decode()
