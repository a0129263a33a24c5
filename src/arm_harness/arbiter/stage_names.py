"""Merges the names that a teacher gives to one stage. A language model seldom repeats its words."""

import re
from collections.abc import Iterable

UNNAMED = "task"
"""The one stage of a teacher that names none."""
MAX_NAME_CHARS = 64
_FILLERS = frozenset({"a", "an", "the", "to", "of", "for", "toward", "towards", "phase", "stage"})


def known_name(name: str, known: Iterable[str]) -> str | None:
    """The known stage that `name` rewords, if there is exactly one.

    "Reaching for the object" rewords "reach", but "move to A" does not reword "move to B".
    """
    known = list(known)
    if name in known:
        return name
    words = _stems(name)
    same = [other for other in known if words and _stems(other) == words]
    extended = [other for other in known if _extends(words, _stems(other)) or _extends(_stems(other), words)]
    matches = same or extended
    return matches[0] if len(matches) == 1 else None


def _extends(longer: list[str], shorter: list[str]) -> bool:
    """The first word must agree, since "pre grip" is not "grip"."""
    return bool(shorter) and longer[:1] == shorter[:1] and set(shorter) <= set(longer)


def _stems(name: str) -> list[str]:
    words = re.findall(r"[^\W_]+", name.casefold())
    return [_stem(word) for word in words if word not in _FILLERS]


def _stem(word: str) -> str:
    bare = re.sub(r"(?<=[a-z]{3})(ing|e?ment|ed|es|e|s)$", "", word)
    return re.sub(r"([a-z])\1$", r"\1", bare)
