"""A language model as the teacher: one deadline, bounded retries, and every attempt counted."""

import asyncio
import re
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar
from weakref import finalize

from arm_harness.errors import one_line
from arm_harness.settings.teacher import TeacherSettings
from arm_harness.teacher.calls import late
from arm_harness.teacher.codec import parse_reply
from arm_harness.teacher.contract import Answer, FailedCall, InvalidReply, Usage
from arm_harness.teacher.keys import address_and_key
from arm_harness.teacher.prices import find_price
from arm_harness.teacher.prompt import Prefix, Prompt, render
from arm_harness.teacher.providers.anthropic_messages import AnthropicMessages
from arm_harness.teacher.providers.base import Completion, Provider, Unanswered
from arm_harness.teacher.providers.chat_completions import ChatCompletions
from arm_harness.teacher.providers.openai_responses import OpenAIResponses
from arm_harness.teacher.replies import Graph, Reply, Verdict
from arm_harness.teacher.request import Request
from arm_harness.teacher.tight_schema import tight_schema
from arm_harness.teacher.usage import estimate_exchange
from arm_harness.teacher.validity import checked
from arm_harness.util.keys import without_key

BACKOFF_S = (0.5, 1.0, 2.0)
"""The wait before each further attempt to reach a busy or failing server."""

T = TypeVar("T")
_PROVIDERS: dict[str, Callable[[TeacherSettings, str, str], Provider]] = {
    "openai": OpenAIResponses,
    "anthropic": AnthropicMessages,
    "openai-compatible": ChatCompletions,
}
_SCHEMA_WORDS = re.compile(r"schema|grammar|response_format|output_config|structured", re.IGNORECASE)
_CONTEXT_WORDS = re.compile(r"context|max_\w*tokens", re.IGNORECASE)


@dataclass
class _Ledger:
    """One entry an attempt. It outlives the deadline, so a call that ran out of time still counts."""

    attempts: list[Usage] = field(default_factory=list)

    def total(self) -> Usage:
        return Usage(
            uncached=sum(usage.uncached for usage in self.attempts),
            cached=sum(usage.cached for usage in self.attempts),
            written=sum(usage.written for usage in self.attempts),
            output=sum(usage.output for usage in self.attempts),
            attempts=len(self.attempts),
            estimated=any(usage.estimated for usage in self.attempts),
        )


class ModelReviewer:
    """Calls run on an event loop of its own, where a deadline or a cancel really closes the connection."""

    def __init__(self, settings: TeacherSettings) -> None:
        self._settings = settings
        self._price = find_price(settings)
        url, self._key = address_and_key(settings)
        self._provider = _PROVIDERS[settings.provider](settings, url, self._key)
        self._loop = asyncio.new_event_loop()
        threading.Thread(
            target=_serve, args=(self._loop, self._provider), name="teacher", daemon=True
        ).start()
        finalize(self, self._loop.call_soon_threadsafe, self._loop.stop).atexit = False

    def start(self, request: Request) -> Future[Answer]:
        return asyncio.run_coroutine_threadsafe(self._review(request), self._loop)

    def answer(self, request: Request) -> Answer:
        return self.start(request).result()

    def complete(self, system: str, text: str) -> tuple[str, Usage]:
        """Plain text for plain text, under the same deadline and prices. Raises FailedCall."""
        asking = self._call(
            partial(self._ask_plainly, Prompt(Prefix(system, schema={}, schema_text=""), (text,)))
        )
        written, usage, error = asyncio.run_coroutine_threadsafe(asking, self._loop).result()
        if written is None:
            raise FailedCall(error, usage)
        return written, usage

    async def _review(self, request: Request) -> Answer:
        reply, usage, error = await self._call(partial(self._ask, request))
        return Answer(request.id, reply=reply, usage=usage, error=error)

    async def _call(self, ask: Callable[[_Ledger, float], Awaitable[T]]) -> tuple[T | None, Usage, str]:
        ledger, result, error = _Ledger(), None, ""
        deadline = self._loop.time() + self._settings.timeout_s
        try:
            async with asyncio.timeout_at(deadline):
                result = await ask(ledger, deadline)
        except TimeoutError:
            error = late(self._settings.timeout_s)
        except InvalidReply as failure:
            error = f"invalid reply: {failure}"
        except Unanswered as failure:
            error = f"{self._settings.provider}: {self._advice(failure)}{failure}"
        except Exception as failure:
            error = f"the teacher failed: {type(failure).__name__}: {failure}"
        usage = ledger.total()
        if self._price is None:
            usage = replace(usage, priced=False)
        else:
            usage = replace(usage, cost_usd=self._price.cost_usd(usage))
        return result, usage, one_line(without_key(error, self._key))

    def _advice(self, failure: Unanswered) -> str:
        """What to set. It comes before the server's own words, which may be cut short."""
        if failure.status in (401, 403) and not self._key:
            return "no key was sent to this address; name its variable in teacher.api_key_env. "
        if failure.status in (400, 422, 500, 501):
            if self._settings.structured_output and _SCHEMA_WORDS.search(str(failure)):
                return "the server refuses the reply's schema; set teacher.structured_output=false. "
            if _CONTEXT_WORDS.search(str(failure)):
                return "lower teacher.max_output_tokens or teacher.image_px, or raise the server's context. "
        return ""

    async def _ask_plainly(self, prompt: Prompt, ledger: _Ledger, deadline: float) -> str:
        return self._text(await self._reach(prompt, ledger, deadline))

    async def _ask(self, request: Request, ledger: _Ledger, deadline: float) -> Reply:
        prompt = render(request, self._settings.guidance)
        try:
            return self._read(request, await self._reach(prompt, ledger, deadline))
        except InvalidReply as problem:
            reminder = f"Your first answer could not be used: {problem}. Answer with the JSON object alone."
        again = replace(prompt, parts=(*prompt.parts, reminder))
        if self._settings.provider == "openai-compatible" and request.proposal is not None:
            again = replace(again, prefix=replace(prompt.prefix, schema=tight_schema(request)))
        return self._read(request, await self._reach(again, ledger, deadline))

    async def _reach(self, prompt: Prompt, ledger: _Ledger, deadline: float) -> Completion:
        waits_s = list(BACKOFF_S)
        while True:
            # If the deadline falls now, the provider has read the prompt and may well bill it.
            ledger.attempts.append(estimate_exchange(prompt, ""))
            try:
                completion = await self._provider.complete(prompt)
            except Unanswered as failure:
                ledger.attempts[-1] = Usage()
                if not (failure.transient and waits_s):
                    raise
                wait_s = max(waits_s.pop(0), failure.retry_after_s)
                if self._loop.time() + wait_s >= deadline:
                    raise
                await asyncio.sleep(wait_s)
            else:
                ledger.attempts[-1] = completion.usage or estimate_exchange(prompt, completion.text)
                return completion

    def _read(self, request: Request, completion: Completion) -> Reply:
        reply = checked(request, parse_reply(self._text(completion)))
        verdict = reply.verdict if isinstance(reply, Graph) else reply
        if isinstance(verdict, Verdict) and verdict.correction_rows:
            # Nobody has told a model what the columns mean.
            raise InvalidReply("correction_rows is not on offer")
        return reply

    def _text(self, completion: Completion) -> str:
        text = without_key(completion.text, self._key)
        if completion.ending == "refused":
            raise InvalidReply(f"the model refused: {one_line(text, 120)!r}")
        if completion.ending == "cut off":
            limit = self._settings.max_output_tokens
            raise InvalidReply(f"it was cut off (teacher.max_output_tokens is {limit})")
        return text


def _serve(loop: asyncio.AbstractEventLoop, provider: Provider) -> None:
    loop.run_forever()
    loop.run_until_complete(provider.close())
    loop.close()
