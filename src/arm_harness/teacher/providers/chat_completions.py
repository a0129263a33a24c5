"""Any server that speaks OpenAI's Chat Completions. It may ignore the schema and report no usage."""

from typing import Any

from arm_harness.settings.teacher import TeacherSettings
from arm_harness.teacher.prompt import Prompt
from arm_harness.teacher.providers import base

_NEW_CAP_NAME = "max_completion_tokens"


class ChatCompletions:
    def __init__(self, settings: TeacherSettings, url: str, key: str) -> None:
        self._settings = settings
        self._sdk = base.import_sdk("openai")
        options = base.client_options(self._sdk, url, key, settings.timeout_s)
        self._client = self._sdk.AsyncOpenAI(**options)
        self._create = self._client.chat.completions.with_streaming_response.create
        # Ollama reads only the old name, and OpenAI's reasoning models refuse it.
        self._cap_name = "max_tokens"

    async def complete(self, prompt: Prompt) -> base.Completion:
        arguments = self._arguments(prompt)
        try:
            return await base.exchange(self._sdk, self._create(**arguments), _read)
        except base.Unanswered as failure:
            if "max_tokens" in arguments and failure.status == 400 and _NEW_CAP_NAME in str(failure):
                self._cap_name = _NEW_CAP_NAME
                raise base.Unanswered(str(failure), transient=True, status=400, usage=failure.usage) from None
            raise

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
        system = base.system_text(prompt.prefix, enforced=settings.structured_output)
        arguments: dict[str, Any] = {
            "model": settings.model,
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": content}],
            self._cap_name: settings.max_output_tokens,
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
    # A server with no parser for its model's reasoning leaves that in front of the reply. The opening tag
    # may have been part of the chat template.
    text = text.rpartition("</think>")[2]
    # Compatible servers have many words for a natural stop.
    stop = finish if finish in ("length", "abort", "error") else None
    return base.Completion(text, usage, base.ending(stop, "stop", "length"))
