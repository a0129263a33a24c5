"""Keys come from the environment, go to one server, and are struck from whatever comes back."""

import os
import re
from urllib.parse import urlsplit

from arm_harness.errors import BadInput

MIN_SECRET_CHARS = 8
"""Anything shorter is a placeholder for a local server, and striking it would mangle ordinary words."""
_PROVIDER_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}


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
    """A server may echo the key with any of its characters escaped for JSON, a URL or HTML."""
    if len(key) < MIN_SECRET_CHARS:
        return text
    return re.sub("".join(map(_spellings, key)), "[key]", text)


def _spellings(character: str) -> str:
    """A pattern. Each round of JSON inside JSON adds backslashes, and each of URL encoding adds a `25`."""
    code = ord(character)
    numbered = rf"\\{{1,8}}(?:u00|x){code:02x}|%(?:25)*{code:02x}|&#0*{code};|&#x0*{code:x};"
    named = "" if character.isalnum() else rf"|\\{{1,8}}{re.escape(character)}|&[a-z]{{2,8}};"
    return f"(?:(?i:{numbered}){named}|{re.escape(character)})"


def address_and_key(provider: str, url: str, variable: str) -> tuple[str, str]:
    """A provider's usual key goes to its own host alone. Another server gets only the `variable` named."""
    if home := _PROVIDER_URLS.get(provider):
        # The SDKs read this variable too, and would take the key wherever it points.
        url = url or os.environ.get(f"{provider.upper()}_BASE_URL") or home
        if not variable and _origin(url) == _origin(home):
            variable = f"{provider.upper()}_API_KEY"
    return url, read_key(variable, f"teacher.provider {provider}" if variable else "")


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.lower().removesuffix(":443")
