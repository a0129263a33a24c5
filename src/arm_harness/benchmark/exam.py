"""Puts the questions of `teacher check` to the teacher that the settings name."""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2

from arm_harness.errors import EpisodeOver, TeacherError
from arm_harness.harness.calls import Calls
from arm_harness.harness.events import Event
from arm_harness.settings.teacher import TeacherSettings
from arm_harness.teacher.contract import Answer, Teacher
from arm_harness.teacher.exam import Mark, Question, mark
from arm_harness.teacher.prices import find_price
from arm_harness.teacher.prompt import render
from arm_harness.teacher.request import Request
from arm_harness.teacher.usage import estimate_usage
from arm_harness.util.files import write_whole

USUAL_OUTPUT_TOKENS = 1000
"""A guess at a reply with some reasoning."""
MIN_PICTURE_TOKENS = 8


def cost_statement(questions: Sequence[Question], settings: TeacherSettings) -> str:
    if not settings.is_language_model:
        return f"{len(questions)} questions for the {settings.provider} teacher, which is no paid model."
    requests = [question.request for question in questions]
    probed = _request_to_probe(questions, settings)
    requests += [probed] * 2 if probed else []
    usages = [estimate_usage(request, None, settings.guidance) for request in requests]
    tokens = sum(usage.tokens for usage in usages)
    statement = f"{len(requests)} calls to {settings.model}, with about {tokens:,} input tokens."
    price = find_price(settings)
    if price is None:
        return f"{statement} Its price is unknown; teacher.prices can give one."
    input_usd = tokens * max(price.input, price.written or 0.0) / 1e6
    token_usd = len(requests) * price.output / 1e6
    usual_usd = input_usd + token_usd * min(USUAL_OUTPUT_TOKENS, settings.max_output_tokens)
    most_usd = 2 * (input_usd + token_usd * settings.max_output_tokens)
    return (
        f"{statement} That costs about ${usual_usd:.2f}, "
        f"and ${most_usd:.2f} if every reply fills teacher.max_output_tokens and is retried."
    )


class Sitting:
    """One exam, whose calls are counted and capped as one episode's are."""

    def __init__(self, teacher: Teacher, settings: TeacherSettings) -> None:
        self._settings = settings
        self._heard: list[Event] = []
        self._calls = Calls(teacher, settings, sys.maxsize, self._heard.append)
        self.bill = self._calls.bill

    def marks(self, questions: Sequence[Question]) -> Iterator[Mark]:
        """Ends early at a cap. Raises TeacherError if the teacher is not there."""
        with suppress(EpisodeOver):
            for index, question in enumerate(questions):
                started_s = time.monotonic()
                answer = self._ask(question.request)
                if index == 0 and answer.error and not answer.error.startswith("invalid reply"):
                    raise TeacherError(answer.error)
                yield mark(question, answer, time.monotonic() - started_s)

    def drops_pictures(self, questions: Sequence[Question]) -> bool | None:
        """Ollama silently drops the first pictures of a prompt that does not fit. Then it counts no more
        tokens with them than without. None if that cannot be told."""
        request = _request_to_probe(questions, self._settings)
        if request is None:
            return None
        try:
            usages = [self._ask(each).usage for each in (request, replace(request, before=()))]
        except EpisodeOver:
            return None
        if any(usage.estimated or usage.attempts != 1 or not usage.tokens for usage in usages):
            return None
        whole, shorter = (usage.tokens - usage.output for usage in usages)
        return whole - shorter < MIN_PICTURE_TOKENS * len(request.before)

    def _ask(self, request: Request) -> Answer:
        try:
            with suppress(TeacherError):  # A failed answer is marked too.
                self._calls.ask(request, "exam")
        finally:
            self._calls.cancel_all()
        answer = self._heard.pop()
        assert isinstance(answer, Answer)
        return answer


def _request_to_probe(questions: Sequence[Question], settings: TeacherSettings) -> Request | None:
    if settings.provider != "openai-compatible":
        return None
    return next((question.request for question in questions if question.request.before), None)


def save_question(question: Question, guidance: str, folder: Path) -> None:
    """Exactly what a model is sent, and nothing of the right answer."""
    folder.mkdir(parents=True, exist_ok=True)
    prompt = render(question.request, guidance)
    lines = []
    for index, part in enumerate(prompt.parts):
        if isinstance(part, str):
            lines.append(part)
        else:
            name = f"picture_{index:02}.png"
            write_whole(folder / name, cv2.imencode(".png", part.pixels()[..., ::-1])[1].tobytes())
            lines.append(f"[{name}]")
    write_whole(folder / "system.txt", prompt.prefix.text + "\n")
    write_whole(folder / "user.txt", "\n".join(lines) + "\n")
    write_whole(folder / "schema.json", json.dumps(prompt.prefix.schema) + "\n")
