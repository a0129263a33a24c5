"""A schema that admits only coherent verdicts, for a server that turns schemas into grammars.

A small model can fill the usual schema and still contradict itself, or ramble until it is cut off. This one
has a form for each decision, and bounds. It is several times as long, so it is kept for the retry.
"""

from dataclasses import replace
from typing import Any

from arm_harness.teacher.offer import Offer
from arm_harness.teacher.request import Request
from arm_harness.teacher.schema import reply_schema

MAX_STEPS = 4
_SENTENCE = {"type": "string", "maxLength": 160}
_NAME = {"type": "string", "pattern": "^[a-z][a-z ]{0,23}$"}
_EMPTY = {"type": "array", "items": {"type": "string"}, "maxItems": 0}


def tight_schema(request: Request) -> dict[str, Any]:
    # No grammar can make pixels show one spot, so corrections are offsets here.
    offer = replace(Offer.of(request), kinds=("verdict",), calibrated=False)
    schema = reply_schema(offer)
    verdict = schema["properties"]["reply"]
    steps = request.proposal.steps if request.proposal else 0
    unused = {
        "evidence": _SENTENCE,
        "stage": _NAME,
        "prefix_steps": {"enum": [0]},
        "correction": _EMPTY,
        "instruction": {"enum": [""]},
        "checkpoint": {"enum": [checkpoint.id for checkpoint in request.checkpoints]},
    }
    corrections = verdict["properties"].get("correction", {})
    used: dict[str, dict[str, Any]] = {
        "approve": {"fits_goal": {"enum": [True]}},
        "approve_prefix": {"prefix_steps": {"type": "integer", "minimum": 1, "maximum": steps}},
        "correct": {"correction": corrections | {"minItems": 1, "maxItems": MAX_STEPS}},
        "reword": {"instruction": _NAME | {"pattern": "^[A-Za-z][A-Za-z ,.]{0,120}$"}},
    }
    forms = [
        _narrowed(verdict, unused | used.get(decision, {}) | {"decision": {"enum": [decision]}})
        for decision in offer.decisions
    ]
    schema["properties"]["reply"] = {"anyOf": forms}
    return schema


def _narrowed(form: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return form | {"properties": {key: changes.get(key, each) for key, each in form["properties"].items()}}
