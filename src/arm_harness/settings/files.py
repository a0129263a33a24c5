"""Reads the YAML files that users write, as they really save them, into pydantic models.

Scalars stay text until the model types them. So `1e-3`, `"0.5"` and `on` mean what their field expects,
and none of YAML's tags can run or build anything.
"""

import codecs
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from arm_harness.core.errors import BadInput, one_line, unknown_name

MAX_BYTES = 256_000
MAX_DEPTH = 16
MAX_VALUES = 20_000

Key: TypeAlias = tuple[str | int, ...]
Places: TypeAlias = dict[Key, str]
"""Where each key was written, such as `run.yaml line 3`."""

M = TypeVar("M", bound=BaseModel)


class Section(BaseModel):
    """The base of every model that is read from a file."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,
        use_attribute_docstrings=True,
    )


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """A text file in UTF-8, UTF-16 or Windows' code page, with any BOM and line ends."""
    try:
        if path.exists() and not path.is_file():
            raise BadInput(f"{path} is not a file")
        with path.open("rb") as file:
            raw = file.read(max_bytes + 1)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error
    if len(raw) > max_bytes:
        raise BadInput(f"{path} is over the limit of {max_bytes} bytes")
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if wide else ("utf-8-sig", "cp1252"):
        try:
            text = raw.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    raise BadInput(f"{path} is not a text file; save it as UTF-8")


def parse_yaml(text: str, origin: str) -> tuple[Any, Places]:
    """Nested dicts, lists, strings and None, with the line of each key."""
    text = "\n".join(line.rstrip() for line in text.replace("\xa0", " ").split("\n"))
    places: Places = {}
    try:
        _check_depth(text, origin)
        root = yaml.compose(text, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = "a tab; indent with spaces" if "'\\t'" in str(error.problem) else error.problem
        raise BadInput(f"{origin} line {line}: not valid YAML: {problem}") from error
    except yaml.YAMLError as error:
        raise BadInput(f"{origin}: not valid YAML: {one_line(error)}") from error
    return (None if root is None else _plain(root, (), origin, places)), places


def _check_depth(text: str, origin: str) -> None:
    depth = 0
    for event in yaml.parse(text, Loader=yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise BadInput(f"{origin}: nested deeper than the limit of {MAX_DEPTH} levels")


def _plain(node: yaml.Node, key: Key, origin: str, places: Places) -> Any:
    # Aliases can nest and multiply what the text does not, so both limits are checked again here.
    if len(key) > MAX_DEPTH or len(places) > MAX_VALUES:
        raise BadInput(f"{origin}: over the limit of {MAX_DEPTH} levels or {MAX_VALUES} values")
    places.setdefault(key, f"{origin} line {node.start_mark.line + 1}")
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*key, i), origin, places) for i, item in enumerate(node.value)]
    if not isinstance(node, yaml.MappingNode):
        return None if node.tag.endswith(":null") else node.value
    inherited: dict[str, Any] = {}
    mapping: dict[str, Any] = {}
    for name_node, value in node.value:
        name, place = name_node.value, f"{origin} line {name_node.start_mark.line + 1}"
        if not isinstance(name, str):
            raise BadInput(f"{place}: a key must be plain text")
        if name in mapping:
            raise BadInput(f"{place}: duplicate key {name!r}, first given at {places[(*key, name)]}")
        places[(*key, name)] = place
        plain = _plain(value, (*key, name), origin, places)
        if name == "<<" and isinstance(plain, dict):
            inherited |= plain
        else:
            mapping[name] = plain
    return inherited | mapping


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
        error = min(failure.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = error["loc"]
    place = next((places[key[:n]] for n in range(len(key), 0, -1) if key[:n] in places), origin)
    dotted = ".".join(map(str, key))
    if error["type"] == "extra_forbidden":
        prefix = "".join(f"{part}." for part in key[:-1])
        valid = [prefix + name for name in _names_under(model, key[:-1])]
        raise BadInput(f"{place}: {unknown_name('key', dotted, valid)}")
    if error["type"] == "literal_error":
        choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        raise BadInput(f"{place}: {unknown_name(dotted, str(error['input']), choices)}")
    if error["type"] == "missing":
        raise BadInput(f"{place}: {dotted} is missing")
    if error["type"] == "value_error":
        raise BadInput(f"{place}: {dotted + ': ' if dotted else ''}{error['ctx']['error']}")
    wanted = "Input should be a section of keys" if error["type"] == "model_type" else error["msg"]
    raise BadInput(f"{place}: {dotted} is {one_line(repr(error['input']), 60)}: {wanted}")


def load_model(model: type[M], path: Path) -> M:
    return validate(model, *read_yaml(path), str(path))


def _without_blanks(data: Any) -> Any:
    if isinstance(data, dict):
        return {name: _without_blanks(value) for name, value in data.items() if value is not None}
    return [_without_blanks(item) for item in data] if isinstance(data, list) else data


def _names_under(model: type[BaseModel], key: Key) -> list[str]:
    for part in key:
        if part in model.model_fields:
            pending: list[Any] = [model.model_fields[str(part)].annotation]
            while not (isinstance(pending[0], type) and issubclass(pending[0], BaseModel)):
                pending = [*pending[1:], *get_args(pending[0])]
            model = pending[0]
    return list(model.model_fields)
