"""Checks for settings that say where a server and its key are. Settings are recorded, so none holds a key."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator


def check_address(text: str, schemes: tuple[str, ...], example: str) -> str:
    """No message repeats the text, which may hold a password."""
    if not text:
        return text
    if "@" in text or "?" in text:
        raise ValueError("an address may hold no password or query; name the key's variable in api_key_env")
    try:
        parts = urlsplit(text)
        valid = parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"[\s#\x00-\x1f\x7f]", text):
        kinds = " or ".join(f"{scheme}://" for scheme in schemes)
        raise ValueError(f"must be a {kinds} address, such as {example}")
    return text


def _variable_name(text: str) -> str:
    if not re.fullmatch(r"([A-Z_][A-Z0-9_]{0,63})?", text):
        raise ValueError("must be the name of an environment variable, in capitals, and never the key itself")
    return text


VariableName = Annotated[str, AfterValidator(_variable_name)]
