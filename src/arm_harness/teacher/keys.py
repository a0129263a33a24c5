"""Which key a model's server gets. A provider's usual key goes to that provider's host and to no other."""

import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from arm_harness.settings.teacher import TeacherSettings
from arm_harness.util.keys import read_key


@dataclass(frozen=True)
class _Home:
    url: str
    key_variable: str
    url_variable: str


_HOMES = {
    "openai": _Home("https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "anthropic": _Home("https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
}


def address_and_key(settings: TeacherSettings) -> tuple[str, str]:
    """The key is empty for a server of the user's own, unless they name its variable."""
    home = _HOMES.get(settings.provider)
    url, variable = settings.base_url, settings.api_key_env
    if home is not None:
        # The SDKs read this variable too, and would take the key wherever it points.
        url = url or os.environ.get(home.url_variable) or home.url
        if not variable and _origin(url) == _origin(home.url):
            variable = home.key_variable
    return url, read_key(variable, f"teacher.provider {settings.provider}" if variable else "")


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.lower().removesuffix(":443")
