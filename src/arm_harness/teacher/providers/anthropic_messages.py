"""Anthropic's Messages API."""

from typing import Any

from arm_harness.settings.teacher import TeacherSettings
from arm_harness.teacher.contract import Usage
from arm_harness.teacher.pictures import Picture
from arm_harness.teacher.prompt import Prompt
from arm_harness.teacher.providers import base
from arm_harness.util.images import png_base64

ALWAYS_FITS_PX = 1024
"""No model shrinks a picture whose sides are this short."""
_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")


class AnthropicMessages:
    def __init__(self, settings: TeacherSettings, url: str, key: str) -> None:
        self._settings = settings
        self._sdk = base.import_sdk("anthropic")
        options = base.client_options(self._sdk, url, key, settings.timeout_s)
        self._client = self._sdk.AsyncAnthropic(**options)
        # Older SDKs read ANTHROPIC_AUTH_TOKEN even when they are given a key, and send it to any host.
        self._client.auth_token = None
        self._create = self._client.messages.with_streaming_response.create

    async def complete(self, prompt: Prompt) -> base.Completion:
        return await base.exchange(self._sdk, self._create(**self._arguments(prompt)), _read)

    async def close(self) -> None:
        await self._client.close()

    def _arguments(self, prompt: Prompt) -> dict[str, Any]:
        settings, prefix = self._settings, prompt.prefix
        text = base.system_text(prefix, enforced=settings.structured_output)
        output: dict[str, Any] = {"effort": settings.reasoning_effort} if settings.reasoning_effort else {}
        if settings.structured_output and prefix.schema:
            output["format"] = {"type": "json_schema", "schema": prefix.schema}
        return {
            "model": settings.model,
            "max_tokens": settings.max_output_tokens,
            "system": [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}],
            "messages": [{"role": "user", "content": [_block(part) for part in prompt.parts]}],
            **({"output_config": output} if output else {}),
        }


def _block(part: str | Picture) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": "image/png", "data": png_base64(part.pixels())}
    if max(part.image.rgb.shape[:2]) <= ALWAYS_FITS_PX:
        return {"type": "image", "source": source}
    # By default the server shrinks a large picture without a word, and the model points in the new pixels.
    return {"type": "image", "source": source, "transformations": {"oversized_image": "error"}}


def _read(body: Any) -> base.Completion:
    # Its three input counts do not overlap, as ours do not.
    found = base.counts(body.get("usage"), *_COUNTS)
    usage = None
    if found:
        uncached, cached, written, output = found
        usage = Usage(uncached=uncached, cached=cached, written=written, output=output)
    text = "".join(block["text"] for block in body["content"] if block["type"] == "text")
    stop = body.get("stop_reason")
    if stop == "refusal":
        return base.Completion(text, usage, "refused")
    return base.Completion(text, usage, base.ending(stop, "end_turn", "max_tokens"))
