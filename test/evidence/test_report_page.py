import json
import re
import shutil
from dataclasses import replace

import pytest

from arm_harness.arbiter.audits import Audit
from arm_harness.core.chunk import Receipt, Refusal
from arm_harness.core.events import (
    Command,
    Count,
    Decision,
    Intervention,
    Proposal,
    Reading,
    Recovery,
    Reuse,
    Shadow,
)
from arm_harness.core.observation import Observation
from arm_harness.core.primitives import Grip
from arm_harness.core.replies import Primitives, ProgramReply, Verdict, WorkspaceOp
from arm_harness.core.request import Request
from arm_harness.core.review import Answer
from evidence.recorded import edit_summary, first, record

HOSTILE = "</script><img src=x onerror=\"document.title='ran'\"><!-- {data} & é"


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def report(browser, cli, tmp_path):
    """Opens a report. Whatever the page logs or fetches fails the test."""
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url.endswith("/page.html") or trouble.append(request.url))

    def show(*arguments):
        assert cli("report", *arguments, "--out", tmp_path / "page.html")[0] == 0
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield show
    page.close()
    assert not trouble


def kinds(cells):
    return cells.evaluate_all("cells => cells.map(cell => cell.classList[1])")


def test_the_page_shows_real_episodes_and_works_by_click_and_by_keys(runs, report):
    folder, episodes = runs
    page = report(folder / "episodes")
    results = [events[-1] for events in episodes]
    assert f"{sum(each.success for each in results)} of 3" in page.inner_text("#totals")
    calls, tokens, skips = (
        plot.locator("[title]").evaluate_all("bars => bars.map(bar => bar.title.split(/: |, /)[1])")
        for plot in page.locator(".plot").all()
    )
    assert calls == [str(each.teacher_calls) for each in results]
    assert tokens == [f"{each.tokens:,}" for each in results]
    assert skips[0] == "0%" != skips[-1]
    for row, events in zip(page.locator(".cells").all(), episodes, strict=True):
        routes = [each.route for each in events if isinstance(each, Decision)]
        assert row.locator(".released").count() == routes.count("release")
        assert row.locator(".called").count() == events[-1].teacher_calls

    page.locator(".cell").nth(1).click()
    verdict = [each.reply for each in episodes[0] if isinstance(each, Answer)][1]
    assert verdict.evidence in page.inner_text("#detail")
    assert "first episode" in page.inner_text("#detail")
    sizes = "images => Promise.all(images.map(image => image.decode().then(() => image.naturalWidth)))"
    assert page.locator("#detail img").evaluate_all(sizes) == [224] * 3

    page.focus("#group")
    page.keyboard.press("Tab")
    focused = "[...document.querySelectorAll('.cell')].indexOf(document.activeElement)"
    assert page.evaluate(focused) == 1
    in_first = page.locator(".cells").first.locator(".cell").count()
    for key, index in [("ArrowRight", 2), ("End", in_first - 1), ("Home", 0), ("ArrowDown", in_first)]:
        page.keyboard.press(key)
        assert page.evaluate(focused) == index
    assert page.inner_text("#detail h2").startswith("Episode 2")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def scripted(events):
    """One of everything that a timeline shows, with hostile text wherever a model or a patch writes."""
    seen, proposal, decision, request, answer, receipt = (
        first(events, cls) for cls in (Observation, Proposal, Decision, Request, Answer, Receipt)
    )

    def chunk(number):
        return replace(proposal.chunk, id=number)

    def decide(number, route, *before):
        return [seen, Proposal(chunk(number)), *before, replace(decision, chunk_id=number, route=route)]

    def ask(number, about):
        return replace(request, id=number, proposal=about and chunk(about))

    def move(number, basis, refusal=None):
        return [Command(chunk(number), basis), replace(receipt, chunk_id=number, refusal=refusal)]

    refusal = Verdict(HOSTILE, False, "ok", False, HOSTILE, "correct", correction=(Grip(0.03),))
    reuse = Reuse(2, HOSTILE, "learned", "contact", (Reading("width_m", 0.04, 0.035, 0.045),))
    audits = tuple(Count(*each) for each in Audit(0.1, 0.05, True).tallies().items())
    return [
        events[0],
        *decide(1, "release"), Shadow(1, "carry", True, HOSTILE), *move(1, "released"),
        *decide(2, "reuse"), reuse, *move(2, "reused"),
        *decide(3, "background"), ask(1, 3), *move(3, "released"),
        *decide(4, "release"), *move(4, "released"),
        Answer(1, refusal, answer.usage), Recovery("correct", HOSTILE),
        *decide(5, "block", Intervention(5, "on_before_action", "blocked", HOSTILE)),
        *decide(6, "review"), ask(2, 6),
        Answer(2, WorkspaceOp("track", "pad", HOSTILE, (0.5, 0, 0)), answer.usage),
        ask(3, 6), Answer(3, refusal, answer.usage), *move(7, "corrected"),
        Recovery("retry", HOSTILE), *move(8, "corrected"),
        ask(4, None), Answer(4, ProgramReply(HOSTILE), answer.usage), *move(9, "driven"), *move(10, "driven"),
        ask(5, None), Answer(5, Primitives((Grip(0.02),)), answer.usage),
        *move(11, "driven", Refusal(2, "speed", 9, 1)),
        ask(6, None), Answer(6, None, answer.usage, HOSTILE),
        replace(events[-1], success=False, claimed=True, error=HOSTILE, tallies=audits),
    ]  # fmt: skip


def test_every_kind_of_event_shows_on_its_own_chunk_and_its_text_stays_text(runs, report, tmp_path):
    page = report(record(tmp_path, scripted(runs[1][0])))
    expected = [
        ("released", "missed fault", HOSTILE),
        ("reused", "width_m = 0.04 in [0.035, 0.045]", "instead of a review for contact"),
        ("background", "refused after it ran", HOSTILE),
        ("released", "correcting in place", HOSTILE),
        ("blocked", "on_before_action, blocked", HOSTILE),
        ("corrected", "grip(width_m=0.03)", f"pad: {HOSTILE} (0.500, 0.000, 0.000) m"),
        ("corrected", "back to the last checkpoint", "Command"),
        ("driven", "Program", HOSTILE),
        ("driven", "chunk 10", "Command"),
        ("blocked", "grip(width_m=0.02)", "speed is 9, bound 1"),
        ("unanswered", "the call failed", HOSTILE),
    ]
    assert kinds(page.locator(".cell")) == [kind for kind, *_ in expected]
    for cell, (_, *texts) in zip(page.locator(".cell").all(), expected, strict=True):
        cell.dispatch_event("click")
        shown = page.inner_text("#detail")
        assert [text for text in texts if text not in shown] == []
    assert page.locator("img:not([src^='data:'])").count() == 0
    assert page.title() == "arm-harness report"
    assert "but claimed as solved" in page.inner_text("#episodes")
    assert "An estimated 100.0% (95% interval 20.7% to 100.0%)" in page.inner_text("#notes")


def test_unlike_episodes_are_kept_apart_and_damaged_ones_are_named(runs, episode, report, tmp_path):
    edit_summary(episode, lambda summary: summary["settings"].update(review="always"))
    shutil.copytree(episode, tmp_path / "more" / "newer")
    edit_summary(tmp_path / "more" / "newer", lambda summary: summary.update(version=99))
    (episode / "episode.mcap").write_bytes(b"")
    page = report(runs[0] / "episodes", episode, tmp_path / "more", "--timelines", 2)
    assert "newer than" in page.inner_text("#problems")
    assert "episode.mcap is damaged" in page.inner_text("#problems")
    page.select_option("#group", label="lift · panda · review always (1)")
    assert "The gates would have skipped" in page.inner_text("#notes")
    page.select_option("#group", label="lift · panda · review learned (3)")
    assert page.locator(".cells").count() == 1


def test_the_page_stays_within_its_size_for_many_episodes(episode, cli, tmp_path):
    for number in range(300):
        (folder := tmp_path / "many" / str(number)).mkdir(parents=True)
        for name in ("summary.json", "episode.mcap"):
            (folder / name).hardlink_to(episode / name)
    assert cli("report", tmp_path / "many", "--max-mb", 1, "--timelines", 8)[0] == 0
    html = (tmp_path / "many" / "report.html").read_text()
    (group,) = json.loads(re.search(r'application/json">(.*?)</script>', html)[1])["groups"]
    assert 800_000 < len(html.encode()) <= 1_000_000
    assert (group["all"]["count"], len(group["bars"]), len(group["timelines"])) == (300, 100, 8)
    pictured = [bool(cell["images"]) for each in group["timelines"] for cell in each["cells"]]
    assert 0 < sum(pictured) < len(pictured)


def test_nothing_to_report_and_a_wrong_out_get_one_line(episode, cli, tmp_path):
    (tmp_path / "empty").mkdir()
    for arguments, cause in [
        ([tmp_path / "empty"], "no episodes under"),
        ([tmp_path / "nowhere"], "there is no folder"),
        ([episode, "--out", episode / "summary.json"], "must name an .html file"),
        ([episode, "--out", episode / "summary.json" / "page.html"], "cannot write"),
    ]:
        status, _, err = cli("report", *arguments)
        assert (status, cause in err, err.count("\n")) == (2, True, 1)
