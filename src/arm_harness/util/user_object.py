"""Makes a user's own student or teacher from the name in a setting."""

from typing import Any

from arm_harness.core.errors import BadInput, one_line
from arm_harness.util.plugins import load_plugin


def load_object(reference: str, setting: str, *methods: str) -> Any:
    """An object with these methods. A class or a function is called, with no arguments, to make it."""
    found = load_plugin(reference, setting)
    if isinstance(found, type) or (callable(found) and not hasattr(found, methods[0])):
        try:
            found = found()
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {one_line(error)}"
            raise BadInput(f"{setting}: calling {reference} with no arguments failed: {cause}") from error
    for method in methods:
        if not callable(getattr(found, method, None)):
            raise BadInput(f"{setting}: {reference} has no method {method}()")
    return found
