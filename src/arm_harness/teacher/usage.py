"""Estimates tokens from the very prompt that a language model would get."""

import json
import math
import string
from functools import lru_cache
from typing import Any

from arm_harness.teacher.codec import as_written
from arm_harness.teacher.contract import Usage
from arm_harness.teacher.pictures import Picture
from arm_harness.teacher.prompt import Prefix, Prompt, render
from arm_harness.teacher.replies import Reply
from arm_harness.teacher.request import Request

WORD_CHARS_PER_TOKEN = 5.0
FIGURE_CHARS_PER_TOKEN = 1.3
SCHEMA_CHARS_PER_TOKEN = 4.0
MOST_PICTURE_TOKENS = (1500, 3)
"""No priced model counts more for a picture than the first, plus the second times our estimate."""
_WORD_CHARS = (string.ascii_letters + ' "_').encode()


def estimate_usage(request: Request, reply: Reply | None, guidance: str = "") -> Usage:
    """Nothing counts as cached: many models cache no prefix as short as ours. Reasoning is left out."""
    prompt = render(request, guidance)
    if reply is None:
        return estimate_exchange(prompt, "")
    written = _shortened(as_written(reply), prompt.prefix.schema_text)
    return estimate_exchange(prompt, json.dumps({"reply": written}, separators=(",", ":")))


def estimate_exchange(prompt: Prompt, written: str) -> Usage:
    text = "".join([part for part in prompt.parts if isinstance(part, str)])
    sizes = [part.image.rgb.shape[:2] for part in prompt.parts if isinstance(part, Picture)]
    pictures = sum(image_tokens(width, height) for height, width in sizes)
    read = _prefix_tokens(prompt.prefix) + text_tokens(text) + pictures
    return Usage(uncached=read, output=text_tokens(written), estimated=True)


def most_usage(prompt: Prompt, max_output_tokens: int) -> Usage:
    """The worst case of one attempt. No tokenizer makes more than one token of a byte."""
    texts = [prompt.prefix.text, prompt.prefix.schema_text, *(p for p in prompt.parts if isinstance(p, str))]
    sizes = [part.image.rgb.shape[:2] for part in prompt.parts if isinstance(part, Picture)]
    least, factor = MOST_PICTURE_TOKENS
    pictures = sum(least + factor * image_tokens(width, height) for height, width in sizes)
    return Usage(uncached=len("".join(texts).encode(errors="replace")) + pictures, output=max_output_tokens)


def text_tokens(text: str) -> int:
    """Digits and punctuation take far more tokens a character than words do."""
    data = text.encode(errors="replace")
    figures = len(data.translate(None, _WORD_CHARS))
    return math.ceil((len(data) - figures) / WORD_CHARS_PER_TOKEN + figures / FIGURE_CHARS_PER_TOKEN)


def image_tokens(width: int, height: int) -> int:
    """One for each 28 px patch, which is Anthropic's count and near OpenAI's."""
    return math.ceil(width / 28) * math.ceil(height / 28)


@lru_cache(maxsize=64)
def _prefix_tokens(prefix: Prefix) -> int:
    return text_tokens(prefix.text) + math.ceil(len(prefix.schema_text) / SCHEMA_CHARS_PER_TOKEN)


def _shortened(data: Any, schema_text: str) -> Any:
    """A model writes no empty key that its schema lacks, and 0.4513 rather than seventeen digits."""
    if isinstance(data, dict):
        kept = {key: value for key, value in data.items() if value or f'"{key}":' in schema_text}
        return {key: _shortened(value, schema_text) for key, value in kept.items()}
    if isinstance(data, list):
        return [_shortened(item, schema_text) for item in data]
    return round(data, 4) if isinstance(data, float) else data
