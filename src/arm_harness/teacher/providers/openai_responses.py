"""OpenAI's Responses API."""

import hashlib
import re
from typing import Any

from arm_harness.settings.teacher import TeacherSettings
from arm_harness.teacher.contract import Usage
from arm_harness.teacher.prompt import Prompt
from arm_harness.teacher.providers import base

FIRST_WITH_BREAKPOINTS = (5, 6)
"""Older GPT models cache a stable prefix by themselves, and take no mark."""
_TRANSIENT = (None, "server_error", "rate_limit_exceeded")


class OpenAIResponses:
    def __init__(self, settings: TeacherSettings, url: str, key: str) -> None:
        self._settings = settings
        self._sdk = base.import_sdk("openai")
        options = base.client_options(self._sdk, url, key, settings.timeout_s)
        self._client = self._sdk.AsyncOpenAI(**options)
        self._create = self._client.responses.with_streaming_response.create

    async def complete(self, prompt: Prompt) -> base.Completion:
        return await base.exchange(self._sdk, self._create(**self._arguments(prompt)), _read)

    async def close(self) -> None:
        await self._client.close()

    def _arguments(self, prompt: Prompt) -> dict[str, Any]:
        settings, prefix = self._settings, prompt.prefix
        text = base.system_text(prefix, enforced=settings.structured_output)
        stable: dict[str, Any] = {"type": "input_text", "text": text}
        content = [
            {"type": "input_text", "text": part}
            if isinstance(part, str)
            else {"type": "input_image", "image_url": base.data_url(part), "detail": "auto"}
            for part in prompt.parts
        ]
        arguments: dict[str, Any] = {
            "model": settings.model,
            "input": [{"role": "developer", "content": [stable]}, {"role": "user", "content": content}],
            "max_output_tokens": settings.max_output_tokens,
            "prompt_cache_key": hashlib.sha256(text.encode()).hexdigest()[:32],
            "store": False,
        }
        if _takes_breakpoints(settings.model):
            # Left to itself it would also pay to cache the pictures, which never come again.
            stable["prompt_cache_breakpoint"] = {"mode": "explicit"}
            arguments["extra_body"] = {"prompt_cache_options": {"mode": "explicit"}}
        if settings.structured_output and prefix.schema:
            form = {"type": "json_schema", "name": "reply", "strict": True, "schema": prefix.schema}
            arguments["text"] = {"format": form}
        if settings.reasoning_effort:
            arguments["reasoning"] = {"effort": settings.reasoning_effort}
        return arguments


def _takes_breakpoints(model: str) -> bool:
    version = re.match(r"gpt-(\d)(?:\.(\d+))?(?:-|$)", model)
    return version is not None and (int(version[1]), int(version[2] or 0)) >= FIRST_WITH_BREAKPOINTS


def _read(body: Any) -> base.Completion:
    usage = base.openai_usage(body.get("usage"), "input_tokens", "output_tokens")
    if body.get("status") == "failed":
        error = body.get("error") or {}
        transient = error.get("code") in _TRANSIENT
        raise base.Unanswered(
            f"the response failed: {error}", transient=transient, status=200, usage=usage or Usage()
        )
    messages = [item for item in body["output"] if item["type"] == "message"]
    parts = [part for item in messages if item.get("phase") != "commentary" for part in item["content"]]
    refusals = [part["refusal"] for part in parts if part["type"] == "refusal"]
    stop = (body.get("incomplete_details") or {}).get("reason") or body.get("status")
    if refusals or stop == "content_filter":
        return base.Completion("".join(refusals), usage, "refused")
    text = "".join(part["text"] for part in parts if part["type"] == "output_text")
    return base.Completion(text, usage, base.ending(stop, "completed", "max_output_tokens"))
