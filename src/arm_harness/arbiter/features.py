"""A featurizer turns a proposal into the numbers that the arbiter learns from."""

from dataclasses import dataclass
from typing import Protocol

from arm_harness.arbiter.proposal import ProposedArrays
from arm_harness.geometry import Floats


@dataclass(frozen=True, eq=False)
class Features:
    """Stages are recognised by distances between `situation` vectors. The risk model reads the `signals`."""

    situation: Floats
    signals: Floats
    gripper_changes: bool
    idle: bool


class Featurizer(Protocol):
    name: str | int
    """With its version. It is part of a setup's key, so experience never meets another's vectors."""
    has_units: bool
    """Whether a distance of about 1 between situations is already a noticeable difference."""
    newer_signals: int
    """How many of the last signals a case of format 3 lacks."""

    def __call__(self, proposal: ProposedArrays, before: ProposedArrays | None) -> Features:
        """`before` is the proposal that ran last, cut to the steps that ran."""

    def situation_size(self, shape: tuple[int, int]) -> int: ...

    def signal_names(self, shape: tuple[int, int]) -> list[str]: ...
