"""A candidate is a whole patch with changes to settings. A limit on what it may change lives here."""

import hashlib
import json
from collections.abc import Mapping
from difflib import unified_diff
from functools import reduce
from typing import Any

import yaml
from pydantic import BaseModel

from arm_harness.errors import BadInput, unknown_name
from arm_harness.settings.load import changed
from arm_harness.settings.review import AUDIT_RATE, CAP, MAX_LOSS, MODES
from arm_harness.settings.schema import Settings

LEARNING_MODES = (*(name for name, mode in MODES.items() if mode.learns), "overdue")
"""The review modes whose decisions depend on experience. `overdue` needs the length of a success."""
FREE: dict[str, tuple[Any, ...]] = {
    "teacher.image_px": (96, 128, 160, 224, 320),
    "teacher.cameras": (("front", "wrist"), ("side", "wrist"), ("front", "side", "wrist")),
    "teacher.before_images": (False, True),
    "teacher.history": (0, 2, 4, 8),
    "teacher.guidance": (),
}
"""What the teacher is told and shown, with the values that the built-in engineer tries."""
BOUNDED: dict[str, tuple[float, ...]] = {
    "gates.reach": (0.8, 1.0, 1.25),
    "gates.stage_margin": (1.0, 1.08, 1.2),
    "gates.failure_radius": (0.1, 0.25, 0.5, 1.0),
    "gates.stall_factor": (1.2, 1.5, 2.0, 3.0),
    "trust.tolerance": (0.3, 0.5, 0.65, 0.8),
    "reuse.likeness": (0.6, 0.8, 1.0),
    "reuse.contact_likeness": (0.3, 0.6, 0.8, 1.0),
    "reuse.contact_trust": (0.5, 0.75, 0.9),
}
"""Thresholds, which may move between their first value here and their last."""
ONLY_TIGHTER = {
    "gates.audit_rate": (max, AUDIT_RATE),
    "gates.max_unreviewed_steps": (min, CAP),
    "risk.threshold": (min, 1.0),
    "max_loss": (min, MAX_LOSS),
}
"""Safety limits, with what picks the safer of two values, and the safest default. No other may change."""


class Candidate(BaseModel, frozen=True):
    patch: str = ""
    changes: dict[str, Any] = {}
    title: str = ""

    @property
    def key(self) -> str:
        return digest([self.patch, self.changes])

    def settings(self, base: Settings) -> Settings:
        """Raises BadInput for a change that evolve may not make."""
        allowed = [*FREE, *BOUNDED, *ONLY_TIGHTER]
        for key in self.changes:
            if key not in allowed:
                raise BadInput(unknown_name("setting that evolve may change:", key, allowed))
        settings = changed(base, self.changes)
        for key in self.changes:
            old, new = value_of(base, key), value_of(settings, key)
            if key in ONLY_TIGHTER and _is_looser(key, old, new):
                raise BadInput(f"{key} is a safety limit, and {new} is looser than {old}")
            if key in BOUNDED and new != old and not BOUNDED[key][0] <= new <= BOUNDED[key][-1]:
                raise BadInput(f"{key} must stay from {BOUNDED[key][0]} to {BOUNDED[key][-1]}")
        return settings

    def with_changes(self, changes: Mapping[str, Any]) -> "Candidate":
        title = ", ".join(f"{key}={json.dumps(value)[:60]}" for key, value in changes.items())
        return Candidate(
            patch=self.patch, changes=json.loads(json.dumps(self.changes | dict(changes))), title=title
        )

    def diff(self, parent: "Candidate") -> str:
        texts = {
            "best.py": (parent.patch, self.patch),
            "best.yaml": (as_yaml(parent.changes), as_yaml(self.changes)),
        }
        return "\n".join(
            line
            for name, (old, new) in texts.items()
            for line in unified_diff(old.splitlines(), new.splitlines(), name, name, lineterm="")
        )


def value_of(settings: Settings, key: str) -> Any:
    return reduce(getattr, key.split("."), settings)


def as_yaml(dotted: Mapping[str, Any]) -> str:
    nested: dict[str, Any] = {}
    for key, value in dotted.items():
        *sections, name = key.split(".")
        level = nested
        for section in sections:
            level = level.setdefault(section, {})
        level[name] = value
    return yaml.safe_dump(nested) if nested else ""


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def _is_looser(key: str, old: float | None, new: float | None) -> bool:
    if new is None:
        return old is not None
    safer, default = ONLY_TIGHTER[key]
    return bool(safer(default if old is None else old, new) != new)
