"""The official SDKs, against a loopback server."""

import gzip
import json
import logging
import socket
import threading
import time
from dataclasses import replace
from email.utils import formatdate

import jsonschema
import numpy as np
import pytest

from arm_harness.errors import BadInput, TeacherError
from arm_harness.run.teachers import make_teacher
from arm_harness.settings.load import load_settings
from arm_harness.teacher import model
from arm_harness.teacher.codec import to_plain
from arm_harness.teacher.contract import Usage
from arm_harness.teacher.pictures import present
from arm_harness.teacher.prompt import render
from arm_harness.teacher.providers.base import retry_after_s
from arm_harness.util.keys import address_and_key
from teacher import provider_server
from teacher.provider_server import DRIP, PROVIDERS, SILENCE, Endless, ProviderServer, Raw, Says, reply_text
from teacher.sample_requests import APPROVAL, DECISIONS, observation, opaque_request, request

APPROVES = Says(reply_text(APPROVAL))
KEY = "sk-test-0123456789abcdef0123456789"
each_provider = pytest.mark.parametrize("provider", PROVIDERS)


@pytest.fixture(autouse=True)
def _quick_and_keyless(monkeypatch):
    monkeypatch.setattr(model, "BACKOFF_S", (0.001,) * len(model.BACKOFF_S))
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


def ask(provider, *script, **more):
    with ProviderServer(*script) as server:
        teacher = make_teacher(load_settings(flags=server.settings(provider, **more)))
        return teacher.submit(request()).poll(100), server.heard


@each_provider
def test_a_local_server_needs_no_key_and_gets_the_whole_prompt(provider):
    answer, (heard,) = ask(provider, APPROVES, guidance="Mind the glass.")
    assert (answer.request_id, answer.reply, answer.error) == (7, APPROVAL, "")
    prompt = render(request(), "Mind the glass.")
    assert heard.text == "\n".join(part for part in prompt.parts if isinstance(part, str))
    assert heard.shows(prompt)
    assert "Mind the glass." in str(heard.body) and str(prompt.prefix.schema) in str(heard.body)
    assert "# Schema" not in str(heard.body)
    assert "temperature" not in heard.body


@each_provider
def test_the_teacher_sees_a_red_patch_at_the_top_left_where_it_is(provider):
    for rgb in ask(provider, APPROVES)[1][0].pictures[:6]:
        assert (rgb[5, 5].tolist(), rgb[5, -5].tolist()) == ([255, 0, 0], [100, 100, 100])


def test_the_test_server_answers_in_the_sdks_own_types():
    from anthropic.types import Message
    from openai.types.chat import ChatCompletion
    from openai.types.responses import Response

    for ending in ("complete", "refused", "cut off"):
        says = Says("text", ending)
        assert Response.model_validate(provider_server.responses_body(says)).usage.input_tokens == 2459
        assert ChatCompletion.model_validate(provider_server.chat_body(says)).usage.prompt_tokens == 2459
        assert Message.model_validate(provider_server.messages_body(says)).usage.input_tokens == 4


def test_the_stable_prefix_is_marked_for_caching_where_a_mark_is_understood():
    assert ask("anthropic", APPROVES)[1][0].body["system"][0]["cache_control"] == {"type": "ephemeral"}
    for name, marked in (
        ("gpt-6.2-sol", True),
        ("gpt-5.6", True),
        ("gpt-5.5", False),
        ("gpt-35-turbo", False),
    ):
        body = ask("openai", APPROVES, model=name)[1][0].body
        assert ("prompt_cache_breakpoint" in body["input"][0]["content"][0]) == marked
        assert ("prompt_cache_options" in body) == marked


@each_provider
def test_without_structured_output_the_schema_is_in_the_text(provider):
    answer, (heard,) = ask(provider, APPROVES, structured_output=False, reasoning_effort="low")
    assert answer.reply == APPROVAL
    assert "json_schema" not in str(heard.body) and "# Schema" in str(heard.body)
    assert "effort': 'low'" in str(heard.body)


@each_provider
def test_every_provider_counts_2459_in_all_and_4_uncached(provider):
    usage = ask(provider, APPROVES)[0].usage
    assert usage == Usage(uncached=4, cached=2455, output=50, priced=False)
    assert usage.tokens - usage.output == 2459


@each_provider
def test_each_kind_of_token_has_its_own_price(provider, tmp_path):
    table = tmp_path / "prices.yaml"
    table.write_text("models:\n  mine: {input: 1, cached: 10, written: 100, output: 1000}\n")
    answer, _ = ask(
        provider, replace(APPROVES, counts=(1, 2, 3, 4)), model="mine-2026-01-31", prices=str(table)
    )
    assert answer.usage.cost_usd == pytest.approx(4321e-6) and answer.usage.priced


def test_a_cap_on_cost_needs_a_price():
    with pytest.raises(BadInput, match="needs a price for 'test-model'"):
        ask("openai", APPROVES, max_cost_usd=1)
    assert ask("anthropic", APPROVES, max_cost_usd=1, model="claude-sonnet-5")[0].usage.cost_usd > 0


@pytest.mark.parametrize("counts", [None, (0, 0, 0, 0), (-5000, 0, 0, 1), (float("nan"), 0, 0, 1)])
def test_usage_that_is_missing_or_nonsense_is_estimated_so_that_caps_still_hold(counts):
    answer, _ = ask("openai-compatible", replace(APPROVES, counts=counts))
    assert answer.reply == APPROVAL and answer.usage.estimated and answer.usage.tokens > 1000


@each_provider
@pytest.mark.parametrize(
    ("says", "cause"),
    [
        (Says("Looks great, go ahead!"), "not JSON"),
        (replace(APPROVES, ending="refused"), "refused"),
        (replace(APPROVES, ending="cut off"), "max_output_tokens"),
        (Says(reply_text(replace(APPROVAL, decision="approve_prefix", prefix_steps=11))), "from 1 to 10"),
    ],
)
def test_an_unusable_reply_is_retried_once_and_counted_and_approves_nothing(provider, says, cause):
    answer, heard = ask(provider, says)
    assert answer.reply is None and cause in answer.error
    assert len(heard) == 2 and cause in heard[1].text
    assert answer.usage == Usage(8, 4910, 0, 100, attempts=2, priced=False)


@each_provider
def test_the_one_retry_can_succeed(provider):
    answer, _ = ask(provider, Says("Sure!"), APPROVES)
    assert answer.reply == APPROVAL and answer.usage.attempts == 2


@each_provider
def test_a_plain_question_has_no_schema_and_a_cut_off_answer_is_an_error(provider):
    with ProviderServer(Says("Four."), Says("Fi", "cut off")) as server:
        reviewer = model.ModelReviewer(load_settings(flags=server.settings(provider)).teacher)
        assert reviewer.complete("Be brief.", "2 + 2?") == ("Four.", Usage(4, 2455, 0, 50, priced=False))
        with pytest.raises(TeacherError, match="cut off"):
            reviewer.complete("Be brief.", "2 + 3?")
    assert server.heard[0].text == "2 + 2?" and "schema" not in str(server.heard[0].body).lower()


@pytest.mark.parametrize("opening", ["<think>", ""])
def test_nothing_before_the_end_of_the_reasoning_counts(opening):
    draft = reply_text(replace(APPROVAL, decision="finish"))
    answer, _ = ask(
        "openai-compatible", Says(f"{opening}Maybe {draft}</think>\n```json\n{APPROVES.text}\n```")
    )
    assert answer.reply == APPROVAL


def test_reasoning_that_is_only_in_the_total_counts_as_output():
    usage = {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1650}
    answer, _ = ask(
        "openai-compatible", Raw(200, json.dumps(provider_server.chat_body(APPROVES) | {"usage": usage}))
    )
    assert (answer.usage.tokens, answer.usage.output) == (1650, 650)


def test_an_error_inside_http_200_is_treated_by_its_own_code():
    def failure(code):
        return Raw(200, json.dumps({"error": {"code": code, "message": "upstream"}}))

    assert ask("openai-compatible", failure(502), APPROVES)[0].reply == APPROVAL
    answer, heard = ask("openai-compatible", failure(402), APPROVES)
    assert "HTTP 402" in answer.error and len(heard) == 1


def test_a_server_that_wants_the_newer_name_for_the_cap_gets_it():
    complaint = Raw(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    answer, (first, second) = ask("openai-compatible", complaint, APPROVES)
    assert answer.reply == APPROVAL and "max_tokens" not in second.body
    assert first.body["max_tokens"] == second.body["max_completion_tokens"] == 4096


def test_a_hosted_model_has_room_to_reason_unless_the_user_says_otherwise():
    assert ask("openai", APPROVES)[1][0].body["max_output_tokens"] == 25_000
    assert ask("anthropic", APPROVES, max_output_tokens=500)[1][0].body["max_tokens"] == 500


@each_provider
@pytest.mark.parametrize(
    ("raw", "setting"),
    [
        (Raw(400, "x" * 900 + "The compiled grammar is too large"), "teacher.structured_output=false"),
        (Raw(400, "the request exceeds the available context size"), "teacher.image_px"),
        (Raw(401), "teacher.api_key_env"),
    ],
    ids=["schema", "context", "key"],
)
def test_a_refused_request_says_what_to_set(provider, raw, setting):
    assert setting in ask(provider, raw)[0].error


@each_provider
@pytest.mark.parametrize("status", [200, 500])
def test_an_endless_answer_is_given_up_at_a_cap(provider, status):
    with ProviderServer(Endless(status)) as server:
        answer = make_teacher(load_settings(flags=server.settings(provider))).submit(request()).poll(100)
        assert answer.reply is None and "over the limit" in answer.error
        assert len(server.heard) == 1 and server.hung_up.wait(30)


def test_the_cap_holds_for_a_compressed_answer_too():
    bomb = Raw(200, gzip.compress(b" " * 10_000_000), {"content-encoding": "gzip"})
    assert "over the limit" in ask("openai", bomb)[0].error


def test_a_model_cannot_correct_in_actions_that_nobody_described_to_it():
    rows = replace(APPROVAL, decision="correct", correction_rows=((0.5,) * 14,))
    with ProviderServer(Says(reply_text(rows))) as server:
        teacher = make_teacher(load_settings(flags=server.settings("openai")))
        assert "not on offer" in teacher.submit(opaque_request(decisions=DECISIONS)).poll(100).error


@each_provider
def test_a_busy_server_is_tried_again_until_the_deadline(provider):
    answer, _ = ask(provider, Raw(429), Raw(500), *[Raw(529)] * 8, APPROVES)
    assert answer.reply == APPROVAL and answer.usage == Usage(4, 2455, 0, 50, attempts=11, priced=False)


def test_a_server_that_stays_busy_is_given_up_near_the_deadline():
    started_s = time.monotonic()
    answer, _ = ask("anthropic", Raw(529), timeout_s=1.5)
    assert answer.reply is None and time.monotonic() - started_s > 0.9
    assert "HTTP 529" in answer.error or "within 1.5 s" in answer.error


def failed_response(code):
    body = provider_server.responses_body(APPROVES) | {
        "status": "failed",
        "error": {"code": code, "message": "no"},
    }
    return Raw(200, json.dumps(body))


@pytest.mark.parametrize(("code", "attempts"), [("invalid_prompt", 1), ("server_error", 4)])
def test_a_failed_response_is_paid_for_and_tried_again_only_if_that_can_help(code, attempts):
    answer, heard = ask("openai", failed_response(code))
    assert code in answer.error and len(heard) == attempts and answer.usage.tokens == 2509 * attempts


@each_provider
def test_an_answer_that_breaks_off_is_estimated_and_not_bought_without_end(provider):
    answer, heard = ask(provider, Raw(200, "{", {"content-length": 99}))
    assert len(heard) == 4 and answer.usage.estimated and answer.usage.uncached > 4000


@pytest.mark.parametrize(
    ("provider", "stop"),
    [
        ("anthropic", "schema_enforcement_failed"),
        ("anthropic", "model_context_window_exceeded"),
        ("openai", "reasoning_deadline_exceeded"),
    ],
)
def test_a_stop_that_is_not_the_cap_is_named_and_approves_nothing(provider, stop):
    body = provider_server.messages_body(APPROVES) | {"stop_reason": stop}
    if provider == "openai":
        body = provider_server.responses_body(APPROVES)
        body |= {"status": "incomplete", "incomplete_details": {"reason": stop}}
    answer, _ = ask(provider, Raw(200, json.dumps(body)))
    assert answer.reply is None and stop in answer.error and "max_output_tokens" not in answer.error
    assert answer.usage.tokens == 2 * 2509


def test_anthropic_is_told_not_to_shrink_a_large_picture_and_its_refusal_says_what_to_set():
    def shrinks_unless_told(heard):
        told = [part.get("transformations") for part in heard.content if "source" in part]
        refusal = Raw(400, "image dimensions 1400x1400 exceed the largest that fit, 1092x1092")
        return refusal if told[0] == {"oversized_image": "error"} else APPROVES

    with ProviderServer(shrinks_unless_told) as server:
        teacher = make_teacher(load_settings(flags=server.settings("anthropic")))
        large = teacher.submit(request(observation=observation(1400, 1400), before=())).poll(100)
        assert large.reply is None and "lower teacher.image_px" in large.error
        assert teacher.submit(request()).poll(100).reply == APPROVAL


def test_a_model_that_points_on_a_grid_is_asked_again():
    asked = request(observation=observation(672, 672))
    images = [each.image for each in present(asked) if each.image.name.startswith("front")]

    spots = {each.name: each.project(np.array([[0.47, 0.02, 0]]))[0][0] for each in images}

    def points(**spots):
        pixels = [{"camera": name, "u": u, "v": v} for name, (u, v) in spots.items()]
        move = {"name": "move", "origin": "pixels", "pixels": pixels}
        return Says(json.dumps(to_plain(APPROVAL) | {"decision": "correct", "correction": [move]}))

    with ProviderServer(points(front=spots["front"] * 1000 / 672), points(**spots)) as server:
        teacher = make_teacher(load_settings(flags=server.settings("openai")))
        (move,) = teacher.submit(asked).poll(100).reply.correction
    assert "grid" in server.heard[1].text and (move.x_m, move.y_m) == pytest.approx((0.47, 0.02), abs=1e-3)


def test_each_family_of_models_has_a_price():
    for name in ("claude-fable-5-1", "gpt-6.3-astra", "gemini-3.8-flash"):
        assert ask("openai-compatible", APPROVES, model=name)[0].usage.cost_usd > 0


@each_provider
@pytest.mark.parametrize(
    "raw",
    [
        Raw(429, '{"error": {"code": "insufficient_quota"}}'),
        Raw(429, headers={"retry-after": "3000"}),
        Raw(401),
        Raw(307, headers={"location": "/elsewhere"}),
        Raw(200, "<html>It works!</html>", {"content-type": "text/html"}),
        Raw(200, '{"choices": [], "output": 3, "content": [null]}'),
    ],
)
def test_what_another_attempt_cannot_mend_gets_none(provider, raw):
    answer, heard = ask(provider, raw)
    assert answer.reply is None and len(heard) == 1
    assert (f"HTTP {raw.status}" if raw.status != 200 else "not in this API's format") in answer.error


@pytest.mark.parametrize(
    "busy",
    [
        Raw(429, headers={"retry-after": "0.3"}),
        Raw(429, '[{"error": {"details": [{"retryDelay": "0.3s"}]}}]'),
    ],
    ids=["header", "body"],
)
def test_the_wait_that_a_server_asks_for_is_honoured(busy):
    times = []

    def timed(entry):
        return lambda _: times.append(time.monotonic()) or entry

    assert ask("openai-compatible", timed(busy), timed(APPROVES))[0].reply
    assert times[1] - times[0] >= 0.3
    assert 500 < retry_after_s(formatdate(time.time() + 600, usegmt=True)) <= 600
    assert [retry_after_s(text) for text in ("", "soon", "nan", "-1")] == [0, 0, 0, 0]


@pytest.mark.parametrize(("provider", "stall"), [*((each, SILENCE) for each in PROVIDERS), ("openai", DRIP)])
def test_one_deadline_covers_the_call_and_its_retry_and_closes_the_connection(provider, stall):
    with ProviderServer(Says("Sure!"), stall) as server:
        for timeout_s in (
            0.4,
            4,
            20,
        ):  # A loaded machine may not get as far as the retry in the shorter ones.
            server.heard.clear()
            server.hung_up.clear()
            settings = load_settings(flags=server.settings(provider, timeout_s=timeout_s))
            answer = model.ModelReviewer(settings.teacher).answer(request())
            if len(server.heard) == 2:
                break
        assert answer.reply is None and f"within {timeout_s:g} s" in answer.error
        assert answer.usage.attempts == 2 and answer.usage.tokens > 3509 and answer.usage.estimated
        assert server.hung_up.wait(30)


@each_provider
def test_a_cancelled_call_is_closed_and_counted_and_the_next_call_works(provider):
    def silence(_):
        retried.set()
        return SILENCE

    retried = threading.Event()
    with ProviderServer(Says("Sure!"), silence, APPROVES) as server:
        teacher = make_teacher(load_settings(flags=server.settings(provider, model="claude-sonnet-5")))
        call = teacher.submit(request())
        assert retried.wait(30) and call.poll(0) is None
        call.cancel()
        assert server.hung_up.wait(30) and call.poll(0).reply is None
        usage = call.poll(0).usage
        assert usage.attempts == 2 and usage.tokens > 3509 and usage.estimated and usage.cost_usd > 0.002
        assert teacher.submit(request(id=8)).poll(100).request_id == 8


@each_provider
def test_a_server_that_is_down_is_named(provider):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        answer, _ = ask(provider, APPROVES, base_url=url)
    assert f"cannot reach {url}" in answer.error and (answer.usage.attempts, answer.usage.tokens) == (4, 0)


@each_provider
def test_a_key_reaches_the_server_and_no_answer_or_log_even_when_echoed(provider, monkeypatch, caplog):
    monkeypatch.setenv("MY_KEY", f" {KEY}\r\n")
    caplog.set_level(logging.DEBUG)
    echoes = [
        Raw(401, f"Incorrect key: {KEY}"),
        Says("x" * 100 + KEY),
        Says(APPROVES.text.replace("reach", KEY)),
    ]
    for echo in echoes:
        answer, heard = ask(provider, echo, api_key_env="MY_KEY")
        assert KEY in str(heard[0].headers) and "[key]" in repr(answer)
        assert KEY[:12] not in repr(answer) + caplog.text + str([each.body for each in heard])


@each_provider
@pytest.mark.parametrize("by_environment", [False, True])
def test_a_providers_key_is_not_sent_to_another_host_unasked(provider, by_environment, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    with ProviderServer(APPROVES) as server:
        flags = server.settings(provider)
        if by_environment and provider != "openai-compatible":
            monkeypatch.setenv(f"{provider.upper()}_BASE_URL", flags.pop("teacher.base_url"))
        assert make_teacher(load_settings(flags=flags)).submit(request()).poll(100).reply == APPROVAL
    assert KEY not in str(server.heard[0].headers)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("", KEY),
        ("https://API.openai.com:443/v1/", KEY),
        ("http://api.openai.com/v1", ""),
        ("https://api.openai.com.example/v1", ""),
    ],
)
def test_the_usual_key_is_chosen_only_for_the_providers_own_host(url, key, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    flags = {"teacher.provider": "openai", "teacher.model": "m", "teacher.base_url": url}
    teacher = load_settings(flags=flags).teacher
    assert address_and_key(teacher.provider, teacher.base_url, teacher.api_key_env)[1] == key


def test_a_missing_or_garbled_key_is_refused_before_any_call(monkeypatch):
    settings = load_settings(flags={"teacher.provider": "anthropic", "teacher.model": "m"})
    with pytest.raises(BadInput, match="needs a key in the environment variable ANTHROPIC_API_KEY"):
        make_teacher(settings)
    monkeypatch.setenv("ANTHROPIC_API_KEY", f"“{KEY}”")
    with pytest.raises(BadInput, match="not ASCII") as caught:
        make_teacher(settings)
    assert KEY not in str(caught.value)


@pytest.mark.parametrize(
    "assignment",
    [
        f"teacher.api_key_env={KEY}",
        f"teacher.api_key={KEY}",
        f"teacher.base_url=http://me:{KEY}@localhost/v1",
        f"teacher.base_url=http://localhost/v1?key={KEY}",
        f"student.url=ws://me:{KEY}@localhost",
        f"student.api_key_env={KEY}",
    ],
)
def test_a_key_put_in_a_setting_is_refused_and_not_repeated(assignment):
    with pytest.raises(BadInput, match="api_key_env") as caught:
        load_settings(assignments=[assignment])
    assert KEY not in str(caught.value)


@pytest.mark.parametrize("asked", [request(decisions=DECISIONS), opaque_request()], ids=["posed", "opaque"])
def test_the_retry_gets_a_schema_that_admits_no_contradiction(asked):
    with ProviderServer(Says("Sure!"), APPROVES) as server:
        make_teacher(load_settings(flags=server.settings("openai-compatible"))).submit(asked).poll(100)
    usual, tight = (each.body["response_format"]["json_schema"]["schema"] for each in server.heard)
    approval = {key: to_plain(APPROVAL)[key] for key in usual["properties"]["reply"]["required"]}
    jsonschema.validate({"reply": approval}, tight)
    assert "pixels" not in json.dumps(tight)
    for changes in ({"fits_goal": False}, {"prefix_steps": 3}, {"decision": "reword"}, {"stage": " "}):
        jsonschema.validate({"reply": approval | changes}, usual)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"reply": approval | changes}, tight)
