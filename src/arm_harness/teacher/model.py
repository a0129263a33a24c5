"""A language model as the teacher: one deadline, bounded retries, and every attempt counted."""

import asyncio
import re
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, repeat
from typing import TypeVar
from weakref import finalize

from arm_harness.errors import one_line
from arm_harness.settings.teacher import TeacherSettings
from arm_harness.teacher.calls import PendingCall, late
from arm_harness.teacher.codec import parse_reply
from arm_harness.teacher.contract import Answer, Call, FailedCall, InvalidReply, Usage
from arm_harness.teacher.pointing import check_units
from arm_harness.teacher.prices import Price, find_price
from arm_harness.teacher.prompt import Prefix, Prompt, render
from arm_harness.teacher.providers.anthropic_messages import AnthropicMessages
from arm_harness.teacher.providers.base import Completion, Provider, Unanswered
from arm_harness.teacher.providers.chat_completions import ChatCompletions
from arm_harness.teacher.providers.openai_responses import OpenAIResponses
from arm_harness.teacher.replies import Graph, Reply, Verdict
from arm_harness.teacher.request import Request
from arm_harness.teacher.tight_schema import tight_schema
from arm_harness.teacher.usage import estimate_exchange, most_usage
from arm_harness.teacher.validity import checked
from arm_harness.util.keys import address_and_key, without_key

BACKOFF_S = (0.5, 1.0, 2.0, 4.0, 8.0)
"""The waits between attempts to reach a busy or failing server. The last is repeated until the deadline."""
MAX_HOPELESS = 4
"""Failed attempts that are billed, or that go to an address which has never answered, are this few."""
LAST_CHANCE_S = 0.5
"""No further attempt starts this near the deadline."""
GRACE_S = 1.0
"""A call ends itself at the deadline. This much later we stop waiting for that."""

T = TypeVar("T")
_PROVIDERS: dict[str, Callable[[TeacherSettings, str, str], Provider]] = {
    "openai": OpenAIResponses,
    "anthropic": AnthropicMessages,
    "openai-compatible": ChatCompletions,
}
_SCHEMA_WORDS = re.compile(r"schema|grammar|response_format|output_config|structured", re.IGNORECASE)
_PICTURE_WORDS = re.compile(r"oversized|image.{0,80}(too.large|exceed|dimensions)", re.IGNORECASE)
_CONTEXT_WORDS = re.compile(r"context|max_\w*tokens", re.IGNORECASE)


@dataclass
class _Ledger:
    """One entry an attempt. It outlives the call, so one that is cancelled or out of time still counts."""

    price: Price | None
    max_cost_usd: float | None = None
    attempts: list[Usage] = field(default_factory=list)

    def affords(self, worst: Usage) -> bool:
        """Another attempt. One whose bill is not known may have cost its worst."""
        if self.max_cost_usd is None or self.price is None or not self.attempts:
            return True
        worst_usd = self.price.most_usd(worst)
        costs_usd = [worst_usd if each.estimated else self.price.cost_usd(each) for each in self.attempts]
        return sum(costs_usd) + worst_usd <= self.max_cost_usd

    def total(self) -> Usage:
        attempts = list(self.attempts)
        usage = Usage(
            uncached=sum(usage.uncached for usage in attempts),
            cached=sum(usage.cached for usage in attempts),
            written=sum(usage.written for usage in attempts),
            output=sum(usage.output for usage in attempts),
            attempts=len(attempts),
            estimated=any(usage.estimated for usage in attempts),
            priced=self.price is not None,
        )
        return replace(usage, cost_usd=self.price.cost_usd(usage)) if self.price else usage


class ModelReviewer:
    """Calls run on an event loop of its own, where a deadline or a cancel really closes the connection."""

    def __init__(self, settings: TeacherSettings) -> None:
        self._settings = settings
        self._price = find_price(settings)
        url, self._key = address_and_key(settings.provider, settings.base_url, settings.api_key_env)
        self._provider = _PROVIDERS[settings.provider](settings, url, self._key)
        self._has_answered = False
        self._longest_output = 0
        self._loop = asyncio.new_event_loop()
        threading.Thread(
            target=_serve, args=(self._loop, self._provider), name="teacher", daemon=True
        ).start()
        finalize(self, self._loop.call_soon_threadsafe, self._loop.stop).atexit = False

    def submit(self, request: Request) -> Call:
        ledger = _Ledger(self._price, request.max_cost_usd)
        return PendingCall(
            request.id, self._start(request, ledger), self._settings.timeout_s + GRACE_S, ledger.total
        )

    def answer(self, request: Request) -> Answer:
        return self._start(request, _Ledger(self._price, request.max_cost_usd)).result()

    def complete(self, system: str, text: str) -> tuple[str, Usage]:
        """Plain text for plain text, under the same deadline and prices. Raises FailedCall."""
        prompt, ledger = Prompt(Prefix(system, schema={}, schema_text=""), (text,)), _Ledger(self._price)
        asking = self._call(partial(self._ask_plainly, prompt, ledger))
        written, error = asyncio.run_coroutine_threadsafe(asking, self._loop).result()
        if written is None:
            raise FailedCall(error, ledger.total())
        return written, ledger.total()

    def _start(self, request: Request, ledger: _Ledger) -> Future[Answer]:
        return asyncio.run_coroutine_threadsafe(self._review(request, ledger), self._loop)

    async def _review(self, request: Request, ledger: _Ledger) -> Answer:
        reply, error = await self._call(partial(self._ask, request, ledger))
        return Answer(request.id, reply=reply, usage=ledger.total(), error=error)

    async def _call(self, ask: Callable[[float], Awaitable[T]]) -> tuple[T | None, str]:
        result, error = None, ""
        deadline = self._loop.time() + self._settings.timeout_s
        try:
            async with asyncio.timeout_at(deadline):
                result = await ask(deadline)
        except TimeoutError:
            error = late(self._settings.timeout_s)
        except InvalidReply as failure:
            error = f"invalid reply: {failure}"
        except Unanswered as failure:
            error = f"{self._settings.provider}: {self._advice(failure)}{failure}"
        except Exception as failure:
            error = f"the teacher failed: {type(failure).__name__}: {failure}"
        return result, one_line(without_key(error, self._key))

    def _advice(self, failure: Unanswered) -> str:
        """What to set. It comes before the server's own words, which may be cut short."""
        if failure.status in (401, 403) and not self._key:
            return "no key was sent to this address; name its variable in teacher.api_key_env. "
        if failure.status in (400, 422, 500, 501):
            if self._settings.structured_output and _SCHEMA_WORDS.search(str(failure)):
                return "the server refuses the reply's schema; set teacher.structured_output=false. "
            if _PICTURE_WORDS.search(str(failure)):
                return "the model cannot take pictures of this size; lower teacher.image_px. "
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
        hopeless = 0
        for backoff_s in chain(BACKOFF_S, repeat(BACKOFF_S[-1])):
            if not ledger.affords(most_usage(prompt, self._settings.max_output_tokens)):
                raise Unanswered("no usable answer, and the budget allows no retry", transient=False)
            # If the call ends now, the provider has read the prompt and may bill a whole reply.
            ledger.attempts.append(replace(estimate_exchange(prompt, ""), output=self._longest_output))
            try:
                completion = await self._provider.complete(prompt)
                break
            except Unanswered as failure:
                ledger.attempts[-1] = failure.usage or ledger.attempts[-1]
                self._has_answered |= bool(failure.status)
                hopeless += bool(ledger.attempts[-1].tokens) or not self._has_answered
                left_s = deadline - self._loop.time()
                wait_s = max(min(backoff_s, left_s / 2), BACKOFF_S[0], failure.retry_after_s)
                if not failure.transient or hopeless == MAX_HOPELESS or wait_s + LAST_CHANCE_S >= left_s:
                    raise
                await asyncio.sleep(wait_s)
        self._has_answered = True
        ledger.attempts[-1] = completion.usage or estimate_exchange(prompt, completion.text)
        self._longest_output = max(self._longest_output, ledger.attempts[-1].output)
        return completion

    def _read(self, request: Request, completion: Completion) -> Reply:
        written = parse_reply(self._text(completion))
        reply = checked(request, written)
        check_units(request, written)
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
        if completion.ending != "complete":
            raise InvalidReply(f"the model stopped early: {one_line(completion.ending, 80)}")
        return text


def _serve(loop: asyncio.AbstractEventLoop, provider: Provider) -> None:
    loop.run_forever()
    loop.run_until_complete(provider.close())
    loop.close()
