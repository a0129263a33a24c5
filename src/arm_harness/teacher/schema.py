"""The JSON schema of the replies on offer, from the reply dataclasses.

It keeps to the subset that every provider takes: all keys required, no others allowed, no bounds. So a key
that cannot be used now is left out, which also saves its tokens in the schema and in the reply.
"""

from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from arm_harness.control.primitives import Grip
from arm_harness.teacher.codec import KINDS, SCALARS, TAGS, fields_of
from arm_harness.teacher.offer import Offer
from arm_harness.teacher.pointing import Move, Step
from arm_harness.teacher.replies import Node, Verdict


def reply_schema(offer: Offer) -> dict[str, Any]:
    """A graph is written as a verdict with `nodes`, which takes fewer tokens than a kind of its own."""
    builder = _Builder(offer)
    kinds = dict.fromkeys("verdict" if kind == "graph" else kind for kind in offer.kinds)
    schema = _object({"reply": _any_of([builder.describe(KINDS[kind]) for kind in kinds])})
    return schema | {"$defs": builder.definitions} if builder.definitions else schema


class _Builder:
    def __init__(self, offer: Offer) -> None:
        self.definitions: dict[str, Any] = {}
        self._has_nodes = "graph" in offer.kinds
        origins = ["tool", "aim", "base", "pixels"] if offer.calibrated else ["tool", "aim", "base"]
        self._choices = {"decision": offer.decisions, "op": offer.workspace_ops, "origin": origins}
        if offer.arms:
            self._choices["arm"] = offer.arms
        self._usable = {
            "arm": False,
            "prefix_steps": "approve_prefix" in offer.decisions,
            "correction": "correct" in offer.decisions,
            "instruction": "reword" in offer.decisions,
            "checkpoint": offer.checkpoints,
            "pixels": offer.calibrated,
            "spot_z_m": offer.calibrated,
            "speed_m_s": offer.drives,
            "correction_rows": False,
            "pointed": False,
        }

    def describe(self, hint: Any) -> dict[str, Any]:
        if hint == Step:
            # The other motions are still read, but these two can say all that a review needs.
            self.definitions["Step"] = self.describe(Move | Grip)
            return {"$ref": "#/$defs/Step"}
        origin, args = get_origin(hint), get_args(hint)
        if hint in SCALARS:
            return {"type": SCALARS[hint]}
        if origin is Literal:
            return _enum(args)
        if origin is tuple:
            return {"type": "array", "items": self.describe(args[0])}
        if args[1:] == (NoneType,):
            return {"type": [SCALARS[args[0]], "null"]}
        if origin in (UnionType, Union):
            return _any_of([self.describe(arg) for arg in args])
        return _object(self._properties(hint))

    def _properties(self, cls: type) -> dict[str, Any]:
        properties = {}
        if cls in TAGS:
            key, name = TAGS[cls]
            properties[key] = _enum([name])
        fields = fields_of(cls)
        # Models write keys in the schema's order, and decide better once they have said what they see.
        for name in sorted(fields, key=lambda name: name != "evidence"):
            if name in self._choices:
                properties[name] = _enum(self._choices[name])
            elif self._usable.get(name, True):
                properties[name] = self.describe(fields[name].hint)
        if cls is Verdict and self._has_nodes:
            properties["nodes"] = self.describe(tuple[Node, ...])
        return properties


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _enum(values: Any) -> dict[str, Any]:
    return {"type": "string", "enum": list(values)}


def _any_of(choices: list[dict[str, Any]]) -> dict[str, Any]:
    return choices[0] if len(choices) == 1 else {"anyOf": choices}
