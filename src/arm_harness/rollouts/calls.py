"""A call to a named function, as one line of JSON each way. Every kind of worker speaks this."""

import importlib
import json
import traceback
from collections.abc import Callable
from typing import Any

from arm_harness.errors import BadInput, Fault, HarnessError

ATTEMPTS = 3
"""A call whose worker dies this many times is taken to be the cause."""


def find_function(name: str) -> Callable[..., Any]:
    module, _, attribute = name.partition(":")
    try:
        function: Callable[..., Any] = getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError, ValueError) as error:
        raise BadInput(f"a worker cannot find {name!r} (write module:function): {error}") from error
    return function


def question(function: str, argument: Any) -> str:
    return json.dumps([function, argument])


def answer(line: str) -> str:
    try:
        function, argument = json.loads(line)
        return json.dumps({"value": find_function(function)(argument)})
    except HarnessError as error:
        return json.dumps({"bad_input" if isinstance(error, BadInput) else "fault": str(error)})
    except Exception:
        return json.dumps({"crash": traceback.format_exc()})


def value_of(line: str) -> Any:
    """Raises here what was raised there."""
    answered = json.loads(line)
    for key, error in (("bad_input", BadInput), ("fault", Fault), ("crash", RuntimeError)):
        if key in answered:
            raise error(answered[key])
    return answered["value"]
