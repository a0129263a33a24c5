"""Any server that speaks OpenAI's Chat Completions. It may ignore the schema and report no usage."""

from typing import Any

from arm_harness.settings.teacher import TeacherSettings
from arm_harness.teacher.prompt import Prompt
from arm_harness.teacher.providers import base


class ChatCompletions:
    def __init__(self, settings: TeacherSettings, key: str) -> None:
        self._settings = settings
        self._sdk = base.import_sdk("openai")
        options = base.client_options(self._sdk, settings.base_url, key, settings.timeout_s)
        self._client = self._sdk.AsyncOpenAI(**options)
        self._create = self._client.chat.completions.with_raw_response.create

    async def complete(self, prompt: Prompt) -> base.Completion:
        return await base.exchange(self._sdk, self._create(**self._arguments(prompt)), _read)

    async def close(self) -> None:
        await self._client.close()

    def _arguments(self, prompt: Prompt) -> dict[str, Any]:
        settings = self._settings
        content = [
            {"type": "text", "text": part}
            if isinstance(part, str)
            else {"type": "image_url", "image_url": {"url": base.data_url(part)}}
            for part in prompt.parts
        ]
        system = base.with_schema(prompt.prefix)
        arguments: dict[str, Any] = {
            "model": settings.model,
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": content}],
            # More servers know this than its successor, max_completion_tokens.
            "max_tokens": settings.max_output_tokens,
        }
        if settings.structured_output and prompt.prefix.schema:
            form = {"name": "reply", "strict": True, "schema": prompt.prefix.schema}
            arguments["response_format"] = {"type": "json_schema", "json_schema": form}
        if settings.reasoning_effort:
            arguments["reasoning_effort"] = settings.reasoning_effort
        return arguments


def _read(body: Any) -> base.Completion:
    usage = base.openai_usage(body.get("usage"), "prompt_tokens", "completion_tokens")
    choice = body["choices"][0]
    message, finish = choice["message"], choice.get("finish_reason")
    if message.get("refusal") or finish == "content_filter":
        return base.Completion(str(message.get("refusal") or ""), usage, "refused")
    text = message.get("content") or ""
    if not isinstance(text, str):
        text = "".join(part["text"] for part in text if part["type"] == "text")
    # A server with no parser for its model's reasoning leaves that in front of the reply.
    if text.lstrip().startswith("<think>"):
        text = text.partition("</think>")[2]
    return base.Completion(text, usage, "cut off" if finish in ("length", "abort", "error") else "complete")
