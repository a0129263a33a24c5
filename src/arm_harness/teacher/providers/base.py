"""What every provider is, and the reading of HTTP answers that they share."""

import importlib
import json
import math
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Protocol

from arm_harness.errors import BadInput
from arm_harness.teacher.contract import Usage
from arm_harness.teacher.pictures import Picture
from arm_harness.teacher.prompt import Prefix, Prompt
from arm_harness.util.images import png_base64

MAX_TOKENS = 10**8
MAX_BODY_BYTES = 4_000_000
"""Room for the longest reasoning that `teacher.max_output_tokens` allows."""
_NEVER_SENT = ("ConnectError", "ConnectTimeout")
"""By name, since each SDK brings its own HTTP library."""
_RETRY_DELAY = re.compile(r'"retryDelay"\s*:\s*"([\d.]{1,20})s"')
"""Gemini puts the wait in the body."""


@dataclass(frozen=True)
class Completion:
    """What the model wrote. `usage` is None when the server reported none that can be read.

    `ending` is "complete", "refused", "cut off" at the cap on tokens, or the server's word for another stop.
    """

    text: str
    usage: Usage | None
    ending: str = "complete"


class Unanswered(Exception):
    """The model was not reached. `transient` says that asking again may help. `status` is HTTP's, or 0.

    `usage` is None if the server may have billed the attempt, and has not said how much.
    """

    def __init__(
        self,
        message: str,
        *,
        transient: bool,
        status: int = 0,
        retry_after_s: float = 0.0,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(message)
        self.usage = usage
        self.transient = transient
        self.status = status
        self.retry_after_s = retry_after_s


class _ErrorStatus(Exception):
    """Carries a failure through the SDK, which logs what passes. The server's words may repeat the key."""

    def __init__(self, failure: Unanswered) -> None:
        super().__init__(f"HTTP {failure.status}")
        self.failure = failure


class Provider(Protocol):
    async def complete(self, prompt: Prompt) -> Completion:
        """One attempt. Raises Unanswered."""

    async def close(self) -> None: ...


def import_sdk(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise BadInput(f"this teacher needs its provider's SDK: pip install {name}") from error


def client_options(sdk: Any, url: str, key: str, timeout_s: float) -> dict[str, Any]:
    return {
        # Given no key, an SDK would look for one in the environment, and send it to whatever server this is.
        "api_key": key or "none",
        "base_url": url,
        "timeout": timeout_s * 2,
        "max_retries": 0,
        "http_client": sdk.DefaultAsyncHttpxClient(
            # A redirect would carry the key's header to an address that the user never named.
            follow_redirects=False,
            event_hooks={"response": [_raise_for_status]},
        ),
    }


async def exchange(
    sdk: Any, sending: AbstractAsyncContextManager[Any], read: Callable[[Any], Completion]
) -> Completion:
    """Reads the raw body, since the SDKs' own models let any size and shape through unchecked."""
    try:
        async with sending as response:
            text = await _bounded_text(response.iter_bytes())
    except _ErrorStatus as error:
        raise error.failure from None
    except sdk.APIConnectionError as error:
        cause = error.__cause__ or error
        if isinstance(cause, _ErrorStatus):
            raise cause.failure from None
        usage = Usage() if type(cause).__name__ in _NEVER_SENT else None
        raise Unanswered(f"cannot reach {error.request.url}: {cause}", transient=True, usage=usage) from None
    try:
        body = json.loads(text)
        _raise_for_error(body, text)
        return read(body)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        advice = "the answer is not in this API's format; check teacher.provider and teacher.base_url"
        raise Unanswered(f"{advice}: {text}", transient=False) from None


async def _raise_for_status(response: Any) -> None:
    """Runs before the SDK sees the answer, since the SDK would read an error's body whole."""
    if not response.is_success:
        try:
            text = await _bounded_text(response.aiter_bytes())
        except Unanswered as failure:
            raise _ErrorStatus(failure) from None
        raise _ErrorStatus(_http_failure(response.status_code, text, response.headers.get("retry-after", "")))


def _raise_for_error(body: Any, text: str) -> None:
    """OpenRouter reports a failure during generation as HTTP 200, with the real status as the code."""
    error = body.get("error")
    if isinstance(error, dict) and isinstance(error.get("code"), int):
        failure = _http_failure(error["code"], text)
        failure.usage = openai_usage(body.get("usage"), "prompt_tokens", "completion_tokens") or Usage()
        raise failure


def _http_failure(status: int, text: str, retry_after: str = "") -> Unanswered:
    busy = status in (408, 429) or status >= 500
    delay = _RETRY_DELAY.search(text)
    return Unanswered(
        f"HTTP {status}: {text}",
        transient=busy and "insufficient_quota" not in text,
        status=status,
        retry_after_s=retry_after_s(retry_after or (delay[1] if delay else "")),
        usage=Usage(),
    )


async def _bounded_text(pieces: AsyncIterator[bytes]) -> str:
    body = bytearray()
    try:
        async for piece in pieces:
            body += piece
            if len(body) > MAX_BODY_BYTES:
                break
    except Exception as error:
        # Each SDK brings its own HTTP library, and with it its own classes of error.
        raise Unanswered(f"the answer broke off: {error}", transient=True) from None
    if len(body) > MAX_BODY_BYTES:
        raise Unanswered(f"the answer is over the limit of {MAX_BODY_BYTES:,} bytes", transient=False)
    return body.decode(errors="replace")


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
        count = value or 0
        if not isinstance(count, int | float) or not 0 <= count <= MAX_TOKENS:
            return None
        found.append(int(count))
    return found if any(found) else None


def openai_usage(report: Any, inputs: str, outputs: str) -> Usage | None:
    """In both of OpenAI's APIs, cached and written tokens are parts of the input count."""
    details = f"{inputs}_details"
    paths = (inputs, f"{details}.cached_tokens", f"{details}.cache_write_tokens", outputs, "total_tokens")
    found = counts(report, *paths)
    if found is None:
        return None
    read, cached, written, output, total = found
    cached = min(cached, read)
    written = min(written, read - cached)
    # Gemini counts its reasoning in the total alone, and bills it as output.
    output = max(output, total - read)
    return Usage(uncached=read - cached - written, cached=cached, written=written, output=output)


def ending(stop: object, complete: str, cut_off: str) -> str:
    """`complete` and `cut_off` are one API's words for those stops. A server that gives none has finished."""
    return "complete" if stop in (None, complete) else "cut off" if stop == cut_off else str(stop)


def system_text(prefix: Prefix, *, enforced: bool) -> str:
    """The schema goes once: to the server if that enforces it, and otherwise here."""
    return prefix.text if enforced or not prefix.schema else f"{prefix.text}\n# Schema\n{prefix.schema_text}"


def data_url(picture: Picture) -> str:
    return f"data:image/png;base64,{png_base64(picture.pixels())}"
