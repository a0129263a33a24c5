"""One line of the doctor's report."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """A warning or a failure says in `fix` what to change."""

    check: str
    level: Literal["ok", "warn", "fail", "skip"]
    detail: str
    fix: str = ""


def nearest(name: str, offered: Iterable[str], key: str, otherwise: str) -> str:
    """A fix that points the profile's `key` at the most similar name in the graph."""
    similar = get_close_matches(name, sorted(offered), n=1, cutoff=0.0)
    return f"the nearest is {similar[0]}: set {key} in the robot profile" if similar else otherwise
