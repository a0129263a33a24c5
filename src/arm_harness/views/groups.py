"""Sorts episodes into groups that the same student, teacher and mode ran in the same way."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from arm_harness.errors import Stopped, one_line
from arm_harness.evidence.reader import Recording
from arm_harness.evidence.summary import Ending, Summary
from arm_harness.settings.review import MAX_LOSS, MODES
from arm_harness.views.terms import is_privileged

SEPARATOR = " · "
MAX_NAMED_DETAILS = 4
_IDENTITY = ".identity"
_STORE, _STORED = "store", "stored episodes"
_NAMED_ANYWAY = {"task", "robot", "env", "world", "disturb", "realtime", "review", "drive"}
_NO_EFFECT = {"seed", "episodes", "out", "store", "transport", "shadow", "evidence", "evolve", "budget"}
_NO_EFFECT |= {"resume", "grade"}
_NO_EFFECT |= {"view", "live", "host", "port", "url", "base_url", "api_key_env", "prices", "timeout_s"}
"""Settings that do not change what an episode does, so that runs which differ in them belong together."""


@dataclass(frozen=True, eq=False)
class Group:
    """`setting` says what was attempted, and `method` by whom and how. `recordings` are oldest first."""

    id: str
    setting: str
    method: str
    recordings: tuple[Recording, ...]

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.recordings[-1].summary.settings

    @property
    def review(self) -> str:
        """The review mode, or nothing if a model or a program drove."""
        mode = _mode(self.settings)
        return mode.removeprefix("review ") if mode.startswith("review ") else ""

    @property
    def margin_points(self) -> float:
        return float(self.settings.get("max_loss", MAX_LOSS))

    @property
    def priced_as(self) -> str:
        """The model whose prices the calls were billed at, if one was."""
        named = (each.extra("priced_as") for each in self.results)
        teacher = self.settings.get("teacher", {})
        own = teacher.get("model", "") if teacher.get("provider") != "python" else ""
        return one_line(next(filter(None, named), own), 80)

    def reviews_all_of(self, other: "Group") -> bool:
        """Whether this is the other's own setup, with every chunk reviewed."""
        ours, theirs = self.recordings[0].summary, other.recordings[0].summary
        return self.review == "always" and (self.setting, ours.identity) == (other.setting, theirs.identity)

    @property
    def name(self) -> str:
        return self.setting + SEPARATOR + self.method

    @cached_property
    def by_scene(self) -> dict[object, Ending]:
        """Each scene's first result. A later one is no new evidence, and may have learned from the first."""
        first: dict[object, Ending] = {}
        for summary in self.summaries:
            if summary.result:
                scene = self._scene(summary)
                known = first.get(scene)
                if known is None or (known.success is None and known.end_reason == Stopped.end_reason):
                    first[object() if scene is None else scene] = summary.result
        return first

    @property
    def names_its_scenes(self) -> bool:
        return all(self._scene(each) is not None for each in self.summaries if each.result)

    def _scene(self, summary: Summary) -> object:
        """A seed names the scene only in a world that we reset. A client may name its own."""
        if summary.world in ("lockstep", "realtime") or summary.settings.get("env"):
            return summary.seed
        own_id = summary.result.extra("episode_id") if summary.result else None
        return str(own_id) if own_id else None

    @property
    def summaries(self) -> list[Summary]:
        return [each.summary for each in self.recordings]

    @property
    def results(self) -> list[Ending]:
        return [each.result for each in self.summaries if each.result]

    @property
    def repeats(self) -> int:
        return len(self.results) - len(self.by_scene)

    @cached_property
    def missed_faults(self) -> dict[int, int]:
        """What --shadow found, by the number of each episode that had any."""
        counts = (each.result and each.result.extra("missed_faults") for each in self.summaries)
        return {number: count for number, count in enumerate(counts, start=1) if count}

    @property
    def privileged(self) -> bool:
        return is_privileged(self.recordings[0].summary.identity.get("teacher"))


@dataclass(frozen=True)
class _Key:
    setting: str
    student: str
    teacher: str
    mode: str
    details: tuple[tuple[str, str], ...]


def grouped(recordings: Iterable[Recording]) -> list[Group]:
    """The group with the latest episode comes first."""
    members: dict[_Key, list[Recording]] = defaultdict(list)
    for recording in sorted(recordings, key=lambda each: each.summary.started):
        members[_key(recording.summary)].append(recording)
    groups = []
    for key, found in members.items():
        rivals = [other for other in members if other.setting == key.setting]
        parts = [f"student {key.student}", f"teacher {key.teacher}", key.mode, *_own_details(key, rivals)]
        group_id = hashlib.sha256(ascii(key).encode()).hexdigest()[:8]
        groups.append(Group(group_id, key.setting, SEPARATOR.join(parts), tuple(found)))
    return sorted(groups, key=lambda group: group.recordings[-1].summary.started, reverse=True)


def distinguishing(a: Group, b: Group) -> tuple[str, str]:
    """The parts of each one's method that the other lacks."""
    ours, theirs = a.method.split(SEPARATOR), b.method.split(SEPARATOR)
    only_a = ", ".join(part for part in ours if part not in theirs)
    only_b = ", ".join(part for part in theirs if part not in ours)
    return only_a or f"group {a.id}", only_b or f"group {b.id}"


def short_names(groups: Sequence[Group]) -> list[str]:
    """Each name without the parts that all share, so that a narrow list still tells them apart."""
    names = [group.name.split(SEPARATOR) for group in groups]
    shared = set(names[0]).intersection(*names)
    return [SEPARATOR.join(part for part in name if part not in shared) or name[0] for name in names]


def _key(summary: Summary) -> _Key:
    settings, identity = summary.settings, summary.identity
    setting = [summary.name, identity.get("world") if summary.world == "foreign" else identity.get("robot")]
    if settings.get("disturb"):
        setting.append(f"disturb {settings['disturb']}")
    if summary.world in ("realtime", "hardware"):
        setting.append(summary.world)
    details = {"version": summary.versions.get("arm-harness", "")} | dict(_flat(settings))
    details |= {name + _IDENTITY: text for name, text in _flat(identity)}
    mode = MODES.get(_mode(settings).removeprefix("review ").partition(":")[0])
    if mode and mode.learns:
        details[_STORE] = str(settings.get("store", ""))
        if settings.get("frozen") and summary.stored_episodes is not None:
            details[_STORED] = str(summary.stored_episodes)
    return _Key(
        setting=SEPARATOR.join(one_line(str(part), 60) for part in setting if part),
        student=_student(summary),
        teacher=_teacher(summary),
        mode=one_line(_mode(settings), 60),
        details=tuple(sorted(details.items())),
    )


def _student(summary: Summary) -> str:
    """One that is named after its task, or cloned for it, goes by the rest, so that a suite is one method."""
    name = str(summary.identity.get("student")).removesuffix(f":{summary.name}")
    return "cloned" if name.startswith("cloned:") else one_line(name, 80)


def _teacher(summary: Summary) -> str:
    """Its name alone. What it is told and shown is among the details."""
    identity = str(summary.identity.get("teacher"))
    name = one_line(identity.partition(" prompt=")[0], 80)
    return f"{name} (privileged)" if is_privileged(identity) and not is_privileged(name) else name


def _mode(settings: Mapping[str, Any]) -> str:
    if settings.get("program"):
        return "own program"
    drive = settings.get("drive")
    return f"review {settings.get('review')}" if drive == "student" else f"drive {drive}"


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if name in _NO_EFFECT or prefix + name in _NAMED_ANYWAY:
            continue
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value if isinstance(value, str) else json.dumps(value)


def _own_details(key: _Key, rivals: Sequence[_Key]) -> list[str]:
    own = dict(key.details)
    names = sorted({name for rival in rivals for name in _differences(key, rival)})[:MAX_NAMED_DETAILS]
    if _STORE in names:
        own[_STORE] = _own_end(own[_STORE], [dict(rival.details).get(_STORE, "") for rival in rivals])
    return [f"{name.removesuffix(_IDENTITY)}={one_line(own[name][-40:]) or 'none'}" for name in names]


def _own_end(path: str, paths: Sequence[str]) -> str:
    """The fewest last parts of a path that none of the others ends with."""
    parts = path.split("/")
    ends = ("/".join(parts[first:]) for first in reversed(range(len(parts))))
    others = [f"/{each}" for each in paths if each != path]
    return next((end for end in ends if end and not any(each.endswith(f"/{end}") for each in others)), path)


def _differences(key: _Key, rival: _Key) -> set[str]:
    """The details in which two differ, but for those that the student's or teacher's name tells already."""
    own = dict(key.details)
    told = tuple(part for part in ("student", "teacher") if getattr(rival, part) != getattr(key, part))
    names = {
        name for name, value in rival.details if own.get(name, value) != value and not name.startswith(told)
    }
    # An identity mostly follows from the settings, and unlike runs mostly have stores of their own. So these
    # are named only where nothing else tells two apart.
    of_settings = {name for name in names if not name.endswith(_IDENTITY)} - {_STORE, _STORED}
    if of_settings or told or key.mode != rival.mode:
        return of_settings or names - {_STORE, _STORED}
    return {_STORE} if _STORE in names else names
