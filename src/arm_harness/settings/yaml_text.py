"""Parses the YAML that users write into plain values, with the line of each key.

Scalars stay text until a model types them. So `1e-3`, `"0.5"` and `on` mean what their field expects,
and none of YAML's tags can run or build anything. PyYAML only parses: its own loaders lose the lines, keep
the last of two equal keys in silence, and put no bound on depth or on what aliases expand to.
"""

import re
from typing import Any, TypeAlias

import yaml

from arm_harness.errors import BadInput, one_line

MAX_DEPTH = 16
MAX_VALUES = 20_000
MAX_CHARS = 1_000_000
"""Of all keys and values together, once every alias has been replaced by what it stands for."""

Key: TypeAlias = tuple[str | int, ...]
Places: TypeAlias = dict[Key, str]
"""Where each key was written, such as `run.yaml line 3`."""

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def parse_yaml(text: str, origin: str) -> tuple[Any, Places]:
    """Nested dicts, lists, strings and None."""
    text = "\n".join(line.rstrip() for line in text.replace("\xa0", " ").split("\n"))
    try:
        _check_size(text, origin)
        root = yaml.compose(text, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = "a tab; indent with spaces" if "'\\t'" in str(error.problem) else error.problem
        raise BadInput(f"{origin} line {line}: not valid YAML: {problem}") from error
    except yaml.YAMLError as error:
        raise BadInput(f"{origin}: not valid YAML: {one_line(error)}") from error
    except (ValueError, OverflowError) as error:
        raise BadInput(f"{origin}: not valid YAML: an escape or a number is out of range") from error
    if root is None:
        return None, {}
    expansion = _Expansion(origin)
    return expansion.plain(root, ()), expansion.places


def _check_size(text: str, origin: str) -> None:
    """Before PyYAML builds its tree, which it does by recursion and without any bound."""
    depth = values = 0
    for event in yaml.parse(text, Loader=yaml.SafeLoader):
        if isinstance(event, yaml.NodeEvent):
            values += 1
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > MAX_DEPTH:
            raise BadInput(f"{origin}: nested deeper than the limit of {MAX_DEPTH} levels")
        if values > 2 * MAX_VALUES:  # a key and its value are two nodes
            raise BadInput(f"{origin}: over the limit of {MAX_VALUES} values")


class _Expansion:
    """Aliases can nest and multiply what the text does not, so every visit counts against the limits."""

    def __init__(self, origin: str) -> None:
        self.places: Places = {}
        self._origin = origin
        self._values = self._chars = 0

    def plain(self, node: yaml.Node, key: Key) -> Any:
        self._values += 1
        if len(key) > MAX_DEPTH or self._values > MAX_VALUES:
            raise BadInput(f"{self._origin}: over the limit of {MAX_DEPTH} levels or {MAX_VALUES} values")
        self.places.setdefault(key, self._place(node))
        if isinstance(node, yaml.SequenceNode):
            return [self.plain(item, (*key, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key)
        return None if node.tag.endswith(":null") else self._text(node)

    def _mapping(self, node: yaml.MappingNode, key: Key) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for name_node, value_node in node.value:
            name, place = self._text(name_node), self._place(name_node)
            if name in own:
                raise BadInput(f"{place}: duplicate key {name!r}, first given at {self.places[(*key, name)]}")
            self.places[(*key, name)] = place
            value = self.plain(value_node, (*key, name))
            if name == "<<" and isinstance(value, dict):
                inherited |= value
            else:
                own[name] = value
        return inherited | own

    def _text(self, node: yaml.Node) -> str:
        if not isinstance(node.value, str):
            raise BadInput(f"{self._place(node)}: a key must be plain text")
        self._chars += len(node.value)
        if self._chars > MAX_CHARS:
            raise BadInput(f"{self._origin}: its aliases expand to over the limit of {MAX_CHARS} characters")
        if _NOT_TEXT.search(node.value):
            raise BadInput(f"{self._place(node)}: an escape gives a null, or half of a character")
        return node.value

    def _place(self, node: yaml.Node) -> str:
        return f"{self._origin} line {node.start_mark.line + 1}"
