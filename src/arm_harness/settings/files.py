"""Reads the YAML and JSON files that users write, as they really save them, into pydantic models."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from arm_harness.errors import BadInput, one_line, unknown_name
from arm_harness.settings.dropped import DROPPED
from arm_harness.settings.yaml_text import Key, Places, parse_yaml
from arm_harness.util.files import MAX_JSON_BYTES, expand_home, read_text, read_versioned

MAX_NAME_BYTES = 255

M = TypeVar("M", bound=BaseModel)


def _user_path(text: str) -> str:
    if any(len(os.fsencode(part)) > MAX_NAME_BYTES for part in text.split("/")):
        raise ValueError(f"a file's name is over the limit of {MAX_NAME_BYTES} bytes")
    try:
        return expand_home(text)
    except BadInput as error:
        raise ValueError(str(error)) from error


UserPath = Annotated[str, AfterValidator(_user_path)]
"""The type of every setting that may name a file or a folder. It expands `~`."""


class Section(BaseModel):
    """The base of every model that is read from a file."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,
        use_attribute_docstrings=True,
    )


def read_yaml(path: Path) -> tuple[dict[str, Any], Places]:
    data, places = parse_yaml(read_text(path), str(path))
    if not isinstance(data, dict | None):
        raise BadInput(f"{path} must hold `key: value` lines")
    return data or {}, places


def validate(model: type[M], data: dict[str, Any], places: Places, origin: str) -> M:
    """The model, or one line about the first thing that is wrong. A key with no value keeps its default."""
    try:
        return model.model_validate(_without_blanks(data))
    except ValidationError as failure:
        # A misspelt key also makes the right one missing, and the misspelling is the cause.
        errors = failure.errors()
        error = next((each for each in errors if each["type"] == "extra_forbidden"), errors[0])
    key = error["loc"]
    place = next((places[key[:n]] for n in range(len(key), 0, -1) if key[:n] in places), origin)
    raise BadInput(f"{place}: {_explained(error, model)}")


def _explained(error: Mapping[str, Any], model: type[BaseModel]) -> str:
    key = error["loc"]
    dotted = ".".join(map(str, key))
    match error["type"]:
        case "extra_forbidden" if dotted in DROPPED:
            return f"{dotted} is no longer a setting: {DROPPED[dotted]}"
        case "extra_forbidden":
            prefix = "".join(f"{part}." for part in key[:-1])
            return unknown_name("key", dotted, [prefix + name for name in _names_under(model, key[:-1])])
        case "literal_error":
            choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            return unknown_name(dotted, str(error["input"]), choices)
        case "missing":
            return f"{dotted} is missing"
        case "value_error":
            return f"{dotted}: {error['ctx']['error']}" if dotted else str(error["ctx"]["error"])
    wanted = "Input should be a section of keys" if error["type"] == "model_type" else error["msg"]
    return f"{dotted} is {one_line(repr(error['input']), 60)}: {wanted}"


def load_model(model: type[M], path: Path) -> M:
    return validate(model, *read_yaml(path), str(path))


def load_json(model: type[M], path: Path, newest: int, max_bytes: int = MAX_JSON_BYTES) -> M:
    """`newest` is the highest value of the file's `version` that this release reads."""
    data = read_versioned(path, newest=newest, max_bytes=max_bytes)
    try:
        return validate(model, data, {}, str(path))
    except RecursionError as error:
        raise BadInput(f"{path} is nested too deeply") from error


def _without_blanks(data: Any) -> Any:
    if isinstance(data, dict):
        return {name: _without_blanks(value) for name, value in data.items() if value is not None}
    return [_without_blanks(item) for item in data] if isinstance(data, list) else data


def _names_under(model: type[BaseModel], key: Key) -> list[str]:
    """The keys of the section at `key`, which may lie inside a tuple, a dict or an optional."""
    for part in key:
        if part in model.model_fields:
            pending: list[Any] = [model.model_fields[str(part)].annotation]
            while not (isinstance(pending[0], type) and issubclass(pending[0], BaseModel)):
                pending = [*pending[1:], *get_args(pending[0])]
            model = pending[0]
    return list(model.model_fields)
