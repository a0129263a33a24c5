"""Keys come from the environment, go to one server, and are struck from whatever comes back."""

import os
import re

from arm_harness.core.errors import BadInput

MIN_SECRET_CHARS = 8
"""Anything shorter is a placeholder for a local server, and striking it would mangle ordinary words."""


def read_key(variable: str, needed_by: str = "") -> str:
    """Empty when it is not set, unless it is `needed_by` something."""
    key = os.environ.get(variable, "").strip() if variable else ""
    if needed_by and not key:
        raise BadInput(f"{needed_by} needs a key in the environment variable {variable}")
    # An HTTP library would refuse such a header, and quote it in the error.
    if not re.fullmatch(r"[!#-&(-\[\]-~]*", key):
        raise BadInput(f"the key in {variable} holds a space, a quote or a character that is not ASCII")
    return key


def without_key(text: str, key: str) -> str:
    return text.replace(key, "[key]") if len(key) >= MIN_SECRET_CHARS else text
