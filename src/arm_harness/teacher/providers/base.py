"""What every provider is, and the reading of HTTP failures that they share."""

import importlib
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal, Protocol

from arm_harness.core.errors import BadInput
from arm_harness.core.review import Usage
from arm_harness.teacher.prompt import Picture, Prefix, Prompt
from arm_harness.util.images import png_base64

MAX_TOKENS = 10**8


@dataclass(frozen=True)
class Completion:
    """What the model wrote. `usage` is None when the server reported none that can be read."""

    text: str
    usage: Usage | None
    ending: Literal["complete", "refused", "cut off"] = "complete"


class Unanswered(Exception):
    """The model was not reached. `transient` says that asking again may help."""

    def __init__(self, message: str, transient: bool, retry_after_s: float = 0.0) -> None:
        super().__init__(message)
        self.transient = transient
        self.retry_after_s = retry_after_s


class Provider(Protocol):
    async def complete(self, prompt: Prompt) -> Completion:
        """One attempt. Raises Unanswered."""

    async def close(self) -> None: ...


def import_sdk(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise BadInput(f"this teacher needs its provider's SDK: pip install {name}") from error


def client_options(sdk: Any, base_url: str, key: str, timeout_s: float) -> dict[str, Any]:
    return {
        # Given no key, an SDK would look for one in the environment, and send it to whatever server this is.
        "api_key": key or "none",
        "base_url": base_url or None,
        "timeout": timeout_s * 2,
        "max_retries": 0,
        # A redirect would carry the key's header to an address that the user never named.
        "http_client": sdk.DefaultAsyncHttpxClient(follow_redirects=False),
    }


async def exchange(sdk: Any, sending: Awaitable[Any], read: Callable[[Any], Completion]) -> Completion:
    """Reads the raw body, since the SDKs' own models let any shape through unchecked."""
    try:
        response = (await sending).http_response
    except sdk.APIStatusError as error:
        status, body = error.status_code, error.response.text
        transient = (status in (408, 429) or status >= 500) and "insufficient_quota" not in body
        wait_s = retry_after_s(error.response.headers.get("retry-after", ""))
        raise Unanswered(f"HTTP {status}: {body}", transient, wait_s) from None
    except sdk.APIConnectionError as error:
        raise Unanswered(f"cannot reach {error.request.url}: {error.__cause__ or error}", True) from None
    try:
        return read(response.json())
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        advice = "the answer is not in this API's format; check teacher.provider and teacher.base_url"
        raise Unanswered(f"{advice}: {response.text}", False) from None


def retry_after_s(header: str) -> float:
    """The header holds seconds or a date."""
    try:
        wait_s = float(header)
    except ValueError:
        try:
            wait_s = parsedate_to_datetime(header).timestamp() - time.time()
        except ValueError:
            return 0.0
    return wait_s if 0 < wait_s < math.inf else 0.0


def counts(report: Any, *paths: str) -> list[int] | None:
    """The counts at dotted paths, a missing one as 0. None if one is nonsense, or if all are 0."""
    found = []
    for path in paths:
        value = report
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        if not isinstance(value := value or 0, int | float) or not 0 <= value <= MAX_TOKENS:
            return None
        found.append(int(value))
    return found if any(found) else None


def openai_usage(report: Any, inputs: str, outputs: str) -> Usage | None:
    """In both of OpenAI's APIs, cached and written tokens are parts of the input total."""
    details = f"{inputs}_details"
    found = counts(report, inputs, f"{details}.cached_tokens", f"{details}.cache_write_tokens", outputs)
    if found is None:
        return None
    total, cached, written, output = found
    cached = min(cached, total)
    written = min(written, total - cached)
    return Usage(total - cached - written, cached, written, output)


def with_schema(prefix: Prefix) -> str:
    """For a server that may not show the schema to its model. A plain question has none."""
    return f"{prefix.text}\n\n# Schema\n{prefix.schema_text}" if prefix.schema else prefix.text


def data_url(picture: Picture) -> str:
    return f"data:image/png;base64,{png_base64(picture.pixels())}"
