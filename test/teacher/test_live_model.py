"""Up to three reviews by a real, paid model. See docs/results.md for how to opt in."""

import os

import pytest

from arm_harness.run import run_episodes
from arm_harness.settings.load import load_settings
from arm_harness.teacher.contract import Answer


@pytest.mark.live
def test_a_real_model_gives_valid_reviews_and_reports_its_usage(tmp_path):
    provider, _, model = os.environ.get("ARM_HARNESS_LIVE", "").partition(":")
    if not model:
        pytest.skip("set ARM_HARNESS_LIVE to provider:model, such as anthropic:claude-sonnet-5-5")
    teacher = {"provider": provider, "model": model, "max_calls": 3}
    teacher["base_url"] = os.environ.get("ARM_HARNESS_LIVE_URL")
    flags = {"task": "lift", "episodes": 1, "review": "always", "store": str(tmp_path), "out": str(tmp_path)}
    flags |= {f"teacher.{name}": value for name, value in teacher.items()}
    events = []
    (result,) = run_episodes(load_settings(flags=flags), [events.append])
    answers = [event for event in events if isinstance(event, Answer)]
    print(*answers, sep="\n")
    assert result.error == ""
    assert answers and all(answer.reply and answer.usage.output for answer in answers)
    assert provider == "openai-compatible" or not result.tokens_estimated
