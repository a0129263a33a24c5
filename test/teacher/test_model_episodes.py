"""Whole episodes with a model as the teacher, through the real SDKs and a loopback server.

The server's judgement is the built-in teacher's. That needs the Request, which it gets by a side channel,
and it answers only after checking that the text and pictures on the wire are that request's.
"""

import importlib.util
import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
from mcap.reader import make_reader

from arm_harness.arbiter.store import Store
from arm_harness.harness.events import Command
from arm_harness.ros.graph import parameters
from arm_harness.run import run_episodes
from arm_harness.settings.load import load_settings
from arm_harness.teacher.builtin.reviewer import BuiltinReviewer
from arm_harness.teacher.prompt import render
from arm_harness.teacher.request import Request
from teacher.provider_server import PROVIDERS, SILENCE, ProviderServer, Raw, Says, reply_text
from teacher.sample_requests import APPROVAL

APPROVES = Says(reply_text(APPROVAL))
KEY = "sk-test-0123456789abcdef0123456789"


class Run:
    def __init__(self, folder):
        self.folder = folder
        self.events = []

    def episode(self, flags):
        base = {"task": "lift", "episodes": 1, "review": "always", "transport": "local"}
        places = {"store": str(self.folder / "store"), "out": str(self.folder / "out")}
        (result,) = run_episodes(load_settings(flags=base | places | flags), [self.events.append])
        return result

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def by_the_rules(self, heard):
        request = self.of(Request)[-1]
        prompt = render(request)
        assert heard.text == "\n".join(part for part in prompt.parts if isinstance(part, str))
        assert heard.shows(prompt)
        return Says(reply_text(BuiltinReviewer().answer(request)))


@pytest.fixture
def run(tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    return Run(tmp_path)


@pytest.mark.parametrize(
    ("provider", "drive"),
    [*((each, "student") for each in PROVIDERS), ("openai", "tools"), ("anthropic", "programs")],
)
def test_an_episode_succeeds_through_each_provider_and_each_way_to_drive(run, provider, drive):
    with ProviderServer(run.by_the_rules) as server:
        result = run.episode(server.settings(provider, error_m=0) | {"drive": drive})
    assert (result.success, result.end_reason) == (True, "finished")
    assert result.teacher_calls == len(server.heard) > 1
    assert result.tokens == 2509 * result.teacher_calls and not result.tokens_estimated


@pytest.mark.parametrize(
    "cap", [{"max_calls": 2}, {"max_tokens": 402}, {"max_cost_usd": 0.001, "model": "claude-sonnet-5"}]
)
def test_a_spent_cap_ends_the_episode_and_nothing_more_moves(run, cap):
    with ProviderServer(replace(APPROVES, counts=(400, 0, 0, 1))) as server:
        result = run.episode(server.settings("anthropic", **cap))
    assert result.end_reason == "call_budget"
    assert len(server.heard) == result.teacher_calls == len(run.of(Command)) == 2


@pytest.mark.parametrize(
    ("entry", "timeout_s", "cause"),
    [(Says("Happy to help! That looks fine."), 60, "not JSON"), (SILENCE, 0.3, "within 0.3 s")],
)
def test_prose_or_silence_moves_nothing_and_earns_no_trust(run, entry, timeout_s, cause):
    with ProviderServer(entry) as server:
        result = run.episode(server.settings("openai", timeout_s=timeout_s) | {"review": "learned"})
    assert result.end_reason == "teacher_error" and cause in result.error
    assert result.steps == 0 and not run.of(Command) and result.teacher_calls == 1
    store = Store(run.folder / "store")
    (counted,) = map(store.load, store.keys())
    assert not counted.stages and not counted.cases


def test_a_claim_of_success_is_kept_apart_from_the_measured_outcome(run):
    with ProviderServer(Says(reply_text(replace(APPROVAL, decision="finish")))) as server:
        result = run.episode(server.settings("openai"))
    assert (result.end_reason, result.claimed, result.success) == ("finished", True, False)


def unpacked(path):
    """A recording is compressed, which would hide a key from a plain search."""
    if path.suffix != ".mcap":
        return path.read_bytes()
    with path.open("rb") as file:
        return path.read_bytes() + b"".join(
            message.data for _, _, message in make_reader(file).iter_messages()
        )


def test_a_key_is_in_nothing_that_a_run_prints_or_writes_even_when_the_server_echoes_it(tmp_path):
    transport = "ros" if importlib.util.find_spec("rclpy") else "local"
    echo = Says(reply_text(replace(APPROVAL, stage=KEY, evidence=f"your key is {KEY}")))
    with ProviderServer(echo, echo, Raw(401, f"Incorrect key: {KEY}")) as server:
        flags = [
            f"--set={name}={value}"
            for name, value in server.settings("openai", api_key_env="OPENAI_API_KEY").items()
        ]
        command = [
            sys.executable,
            "-m",
            "arm_harness",
            "sim",
            "--task=lift",
            f"--transport={transport}",
            "--json",
        ]
        environment = os.environ | {
            "OPENAI_API_KEY": KEY,
            "OPENAI_LOG": "debug",
            "ROS_LOG_DIR": str(tmp_path),
        }
        done = subprocess.run(
            [*command, *flags],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
    assert done.returncode == 1 and "Incorrect key: [key]" in done.stderr
    first, *_ = map(json.loads, done.stdout.splitlines())
    assert first["teacher_calls"] == 3 and KEY in str(server.heard[0].headers)
    written = [unpacked(path) for path in tmp_path.rglob("*") if path.is_file()]
    assert written and all(KEY.encode() not in data for data in written)
    assert KEY not in done.stdout + done.stderr


def test_a_key_is_in_no_ros_parameter(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    flags = {"teacher.provider": "openai", "teacher.model": "m", "teacher.api_key_env": "MY_KEY"}
    shown = dict(parameters(load_settings(flags=flags)))
    assert shown["teacher.api_key_env"] == "MY_KEY" and KEY not in str(shown)
