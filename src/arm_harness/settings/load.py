"""Builds the settings. Later wins: defaults, the config file, flags, then --set."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from arm_harness.errors import BadInput
from arm_harness.settings.files import read_yaml, validate
from arm_harness.settings.schema import Settings
from arm_harness.settings.task import load_task
from arm_harness.settings.yaml_text import MAX_DEPTH, Places, parse_yaml
from arm_harness.util.files import expand_home


def load_settings(
    config: Path | None = None,
    flags: Mapping[str, Any] | None = None,
    assignments: Sequence[str] = (),
    *,
    flag_names: Mapping[str, str] | None = None,
) -> Settings:
    """`flags` maps dotted keys to values, where None means not given. An assignment is `key=value`.

    `flag_names` has the flags that are not named after their key.
    """
    data, places = read_yaml(Path(expand_home(str(config)))) if config else ({}, {})
    for key, value in (flags or {}).items():
        if value is not None:
            _put(data, places, key, value, (flag_names or {}).get(key, f"--{key}"))
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise BadInput(f"--set needs KEY=VALUE, such as teacher.timeout_s=30, not {assignment!r}")
        _put(data, places, key.strip(), _value(key.strip(), text), "--set", merge=True)
    settings = validate(Settings, data, places, str(config or "settings"))
    return settings if "robot" in settings.model_fields_set else _with_its_robot(settings)


def changed(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """A validated copy in which each dotted key has a new value. A task's own robot goes with it."""
    data = settings.model_dump()
    places: Places = {}
    for key, value in changes.items():
        _put(data, places, key, value, "settings")
    copy = validate(Settings, data, places, "settings")
    follows = copy.task != settings.task and "robot" not in changes
    return _with_its_robot(copy) if follows and settings.robot == _robot_of(settings.task) else copy


def _with_its_robot(settings: Settings) -> Settings:
    robot = _robot_of(settings.task)
    return settings if robot == settings.robot else settings.model_copy(update={"robot": robot})


def _robot_of(task: str) -> str:
    """A task that cannot be read is refused by whatever needs it."""
    with suppress(BadInput):
        return load_task(task).robot or Settings().robot
    return Settings().robot


def flatten(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested sections as dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in data.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _value(key: str, text: str) -> Any:
    """A list or a map is read as YAML, unless the setting is a text, which may begin with anything."""
    if text in ("", "null"):
        return None
    if text.lstrip().startswith(("[", "{")) and not isinstance(
        flatten(Settings().model_dump()).get(key), str
    ):
        return parse_yaml(text, f"--set {key}")[0]
    return text


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {name: _merged(old.get(name), value) for name, value in new.items()}
    return new


def _put(
    data: dict[str, Any], places: Places, dotted: str, value: Any, place: str, merge: bool = False
) -> None:
    """With `merge`, a map leaves the keys that it does not name as they are."""
    *sections, name = key = tuple(dotted.split("."))
    if len(key) > MAX_DEPTH:
        raise BadInput(f"{place}: a key is nested deeper than the limit of {MAX_DEPTH} levels")
    for depth, section in enumerate(sections, start=1):
        if not isinstance(data.get(section), dict):
            data[section] = {}
        places.setdefault(key[:depth], place)
        data = data[section]
    data[name] = _merged(data.get(name), value) if merge else value
    for inner in flatten({dotted: value}):
        places[tuple(inner.split("."))] = place
    places[key] = place
