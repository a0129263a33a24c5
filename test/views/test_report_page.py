import json
import re
import shutil
from dataclasses import replace

import pytest

from arm_harness.arbiter.audits import Audit
from arm_harness.control.chunk import Receipt, Refusal
from arm_harness.control.primitives import Grip, MoveBy
from arm_harness.evidence.folder import new_folder
from arm_harness.evidence.reader import Recording
from arm_harness.evidence.skips import Skips
from arm_harness.evidence.summary import Ending
from arm_harness.harness.events import (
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
from arm_harness.observation import Observation
from arm_harness.teacher.contract import Answer
from arm_harness.teacher.replies import Primitives, ProgramReply, Verdict, WorkspaceOp
from arm_harness.teacher.request import GRADING, Hint, Request
from arm_harness.views import wording
from evidence.recorded import (
    edit_summary,
    first,
    foreign_events,
    foreign_summary,
    record,
    record_foreign,
    result_of,
    run,
)

HOSTILE = "</script><img src=x onerror=\"document.title='ran'\"><!-- {data} & é"


@pytest.fixture
def report(browser, cli, tmp_path):
    """Opens a report. Whatever the page logs or fetches fails the test."""
    page, trouble = browser.new_page(), []
    page.set_default_timeout(15_000)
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


def choose(page, cell):
    """The details, once the page shows them."""
    cell.click()
    page.wait_for_selector(f".cell[aria-current][href='{cell.get_attribute('href')}']")
    return page.inner_text("#detail")


def choose_group(page, words):
    page.select_option("#group", page.locator("#group option", has_text=words).get_attribute("value"))
    page.wait_for_function("() => shownGroup.id === byId('group').value")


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
        assert row.locator(".called").count() == routes.count("review") + routes.count("background")

    choose(page, page.locator(".cell").nth(1))
    verdict = [each.reply for each in episodes[0] if isinstance(each, Answer)][1]
    assert verdict.evidence in page.inner_text("#detail")
    decision = [each for each in episodes[0] if isinstance(each, Decision)][1]
    assert wording.why_decided(decision) in page.inner_text("#detail")
    sizes = "images => Promise.all(images.map(image => image.decode().then(() => image.naturalWidth)))"
    assert page.locator("#detail img").evaluate_all(sizes) == [224] * 3

    assert page.url.endswith("chunk=2")
    assert page.inner_text("#detail h2").endswith("chunk 2")

    page.focus("summary")
    page.keyboard.press("Enter")
    assert all(term in page.inner_text("#terms") for term in ("likeness", "gap", "bound"))
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    focused = "[...document.querySelectorAll('.cell')].indexOf(document.activeElement)"
    assert page.evaluate(focused) == 1
    in_first = page.locator(".cells").first.locator(".cell").count()
    for key, index in [("ArrowRight", 2), ("End", in_first - 1), ("Home", 0), ("ArrowDown", in_first)]:
        page.keyboard.press(key)
        assert page.evaluate(focused) == index
    assert page.inner_text("#detail h2").startswith("Episode 2")
    page.keyboard.press("p")
    assert page.locator("#zoom img").bounding_box()["width"] > 2 * 224
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#zoom h2").endswith("side")
    page.keyboard.press("Escape")
    assert page.evaluate(focused) == in_first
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
        ("driven", "chunk 9", "Command"),
        ("blocked", "grip(width_m=0.02)", "speed is 9, bound 1"),
        ("unanswered", "the call failed", HOSTILE),
    ]
    assert kinds(page.locator(".cell")) == [kind for kind, *_ in expected]
    for cell, (_, *texts) in zip(page.locator(".cell").all(), expected, strict=True):
        shown = choose(page, cell)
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
    choose_group(page, "review always (1)")
    assert "The gates would have skipped" in page.inner_text("#notes")
    choose_group(page, "review learned (3)")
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
    pictured = [bool(cell["pictures"]) for each in group["timelines"] for cell in each["cells"]]
    assert 0 < sum(pictured) < len(pictured)


def test_a_failed_episode_is_the_last_to_lose_its_pictures(runs, cli, tmp_path):
    events = runs[1][0]
    failed = record(tmp_path, [*events[:-1], replace(events[-1], success=False)])
    for number in range(12):
        shutil.copytree(events[-1].dir, tmp_path / "episodes" / str(number))
        edit_summary(
            tmp_path / "episodes" / str(number), lambda summary: summary["result"].update(success=True)
        )
    assert cli("report", tmp_path / "episodes", "--max-mb", 1)[0] == 0
    html = (tmp_path / "episodes" / "report.html").read_text()
    groups = json.loads(re.search(r'application/json">(.*?)</script>', html)[1])["groups"]
    timelines = [each for group in groups for each in group["timelines"]]
    whole = [each["folder"] for each in timelines if all(cell["pictures"] for cell in each["cells"])]
    assert whole == [failed.name]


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


def test_a_chunk_has_an_address_and_back_returns_to_the_group_before(runs, episode, report):
    edit_summary(episode, lambda summary: summary["identity"].update(student="checkpoint-2"))
    page = report(runs[0] / "episodes", episode)
    choose_group(page, "student builtin")
    shown, address = choose(page, page.locator(".cells").nth(1).locator(".cell").nth(3)), page.url
    choose_group(page, "student checkpoint-2")
    assert page.locator(".cells").count() == 1
    assert "student checkpoint-2" in page.inner_text("#comparisons")
    page.go_back()
    page.wait_for_selector("#episodes li:nth-child(3)")
    assert "student builtin" in page.inner_text("#group option:checked")
    assert page.inner_text("#detail") == shown
    page.goto("about:blank")
    page.goto(address)
    assert page.inner_text("#detail") == shown
    page.goto(address.replace("episode=", "episode=gone"))
    assert "does not hold episode gone" in page.inner_text("#missing:visible")


def reviews(events, *verdicts):
    """A review for each verdict. Only a correction moves the arm, and then by the proposal's own path."""
    seen, proposal, decision, request, answer, receipt = (
        first(events, cls) for cls in (Observation, Proposal, Decision, Request, Answer, Receipt)
    )
    script = [events[0]]
    for number, verdict in enumerate(verdicts, start=1):
        chunk = replace(proposal.chunk, id=number)
        script += [
            seen,
            Proposal(chunk),
            replace(decision, chunk_id=number, risk=0.25, explanation="like case 7"),
        ]
        script += [replace(request, id=number, proposal=chunk), Answer(number, verdict, answer.usage)]
        if verdict.decision == "correct":
            script += [
                Recovery("correct", verdict.evidence),
                Command(replace(chunk, id=99), "corrected"),
                receipt,
            ]
    return script


def test_a_failed_episode_opens_where_it_went_wrong_and_each_verdict_goes_by_its_name(runs, report, tmp_path):
    events, verdict = runs[1][0], Verdict("reach", False, "ok", False, "", "approve")
    script = reviews(
        events,
        replace(verdict, decision="resample"),
        replace(
            verdict, decision="correct", evidence="too far left", correction=(MoveBy(dy_m=0.25), Grip(0.0))
        ),
        replace(verdict, decision="reword", instruction="take the orange one"),
        replace(verdict, decision="wait"),
        replace(verdict, decision="unsure"),
        replace(verdict, decision="finish", evidence="the cup is out of reach"),
    )
    ending = replace(events[-1], success=False, claimed=False, detail="cup is not lifted")
    page = report(record(tmp_path, [*script, ending]))
    labels = page.locator(".cell").evaluate_all("cells => cells.map(cell => cell.title.split(', ')[1])")
    assert labels == ["sample again", "corrected", "reworded", "wait", "cannot tell", "gave up"]
    opened = page.inner_text("#detail")
    for text in ("chunk 2", "gave up: the cup is out of reach", "cup is not lifted", "too far left"):
        assert text in opened
    assert re.search(r"stopped after 10 steps, \d+\.\d cm short of its end.* before its grip", opened)
    assert "like case 7" in opened
    assert opened.index("Verdict") < opened.index("front") < opened.index("Command")
    assert "25.0% that the teacher would refuse" in opened
    assert "take the orange one" in choose(page, page.locator(".cell.reworded"))


def test_a_program_that_crashes_shows_its_error(report, tmp_path):
    (program := tmp_path / "crash.py").write_text("move_by(dz_m=0.02)\nmove_by(dz_m=1 / 0)\n")
    run(tmp_path, program=str(program))
    page = report(tmp_path / "episodes")
    assert re.search("program crashed.*line 2.*ZeroDivision", page.inner_text(".why"))
    assert "move_by(dz_m=1 / 0)" in page.inner_text("#detail")


def test_a_program_that_gives_up_shows_its_note_and_its_output(report, tmp_path):
    (program := tmp_path / "quits.py").write_text("print(6 * 7)\nfinish(False, 'out of ' + 'reach')\n")
    run(tmp_path, program=str(program))
    page = report(tmp_path / "episodes")
    assert "The program gave up: out of reach" in page.inner_text(".why")
    assert re.search(r"Output\s+42", page.inner_text("#detail"))


def test_f_finds_each_refusal_from_anywhere_and_the_panel_starts_at_its_top(runs, report, tmp_path):
    good = Verdict("reach", False, "ok", True, "fine " * 400, "approve")
    bad = replace(good, fits_goal=False, decision="resample")
    page = report(
        record(tmp_path, [*reviews(runs[1][0], good, bad, good, bad), replace(runs[1][0][-1], success=True)])
    )
    page.set_viewport_size({"width": 400, "height": 700})
    for number in (2, 4, 2):
        assert page.evaluate("byId('detail').scrollTop = 50, byId('detail').scrollTop") == 50
        page.keyboard.press("f")
        assert page.inner_text("#detail h2").endswith(f"chunk {number}")
        assert page.evaluate("byId('detail').scrollTop") == 0


def test_a_look_back_and_a_grade_stand_on_the_chunks_that_they_are_about(runs, report, tmp_path):
    events = runs[1][-1]
    request, answer = first(events, Request), first(events, Answer)
    ran = [each.chunk for each in events if isinstance(each, Command) and each.basis == "released"]
    refusal = Verdict("reach", False, "ok", False, "it tips the cup", "resample")
    later = [
        replace(request, id=90, proposal=ran[0]),
        Answer(90, refusal, answer.usage),
        replace(request, id=91, proposal=ran[-1], hints=(Hint("note", GRADING),)),
        Answer(91, replace(refusal, decision="finish", evidence="not lifted"), answer.usage),
    ]
    heard = [each for each in events[:-1] if not isinstance(each, Shadow | Recovery)]
    page = report(
        record(tmp_path, [*heard, *later, replace(events[-1], success=False, teacher_grade="failed")])
    )
    assert page.locator(".cell").count() == len([each for each in events if isinstance(each, Decision)])
    assert "looking back the teacher refused it: it tips the cup" in page.inner_text(".why")
    assert "released" in page.inner_text("#detail .badge")
    assert "no score: 1 failed" in page.inner_text("#totals")
    assert re.search(r"Grade\s+give up.*not lifted", choose(page, page.locator(".cell.released").last))


def test_a_past_case_opens_its_chunk_or_is_said_to_be_of_another_run(runs, report, tmp_path):
    events = runs[1][0]
    cases = "Risky. The nearest past cases: episode 10 step 0 approved, episode 3 step 40 refused."
    told = [replace(each, explanation=cases) if isinstance(each, Decision) else each for each in events]
    for stored, heard in [(9, events), (10, told)]:
        edit_summary(record(tmp_path, heard), lambda summary: summary.update(stored_episodes=stored))  # noqa: B023
    page = report(tmp_path / "episodes")
    shown = choose(page, page.locator(".cells").nth(1).locator(".cell").nth(2))
    assert "An episode of another run (the store's number 3), step 40: refused" in shown
    page.get_by_role("link", name="Episode 1, step 0: approved").click()
    page.locator("#detail h2", has_text="Episode 1, chunk 1").wait_for()


def test_a_suite_has_its_totals_and_a_table_of_every_task_that_sorts(report, tmp_path):
    for task in range(40):
        summary = foreign_summary(name=f"task-{task}", env="gym:Mine")
        result = result_of(success=task > 9, teacher_calls=2, cost_usd=(task * 7 % 40 + 1) / 10)
        summary.result, summary.skips = Ending(**result.as_json()), Skips(proposals=10, released=8)
        summary.write(new_folder(tmp_path / "suite", summary.name, 0))
    page = report(tmp_path / "suite", "--timelines", 0)
    for text in ("All 40 tasks", "$82.00", "$328.00", "30 of 40"):
        assert text in page.inner_text("#suite")
    spent = page.locator("#groups td:nth-child(3)")
    page.get_by_role("button", name="Spent").press("Enter")
    assert spent.all_inner_texts() == [f"${tenths / 10:.2f}" for tenths in range(1, 41)]
    page.keyboard.press("Enter")
    page.locator("#groups a").first.click()
    page.locator("#name", has_text="task-17").wait_for()
    assert "$4.00" in page.inner_text("#totals")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("cameras", [(), ("observation/image", "cam high")])
def test_an_unscored_foreign_episode_is_neither_solved_nor_failed(cameras, report, tmp_path):
    events = foreign_events(cameras)
    page = report(record_foreign(tmp_path, events))
    assert "unscored" in page.inner_text("#totals")
    assert "failed" not in page.inner_text("#episodes")
    assert "privileged" in page.inner_text("#name")
    assert "only 2 of the correction's 3 steps ran" in choose(page, page.locator(".cell.corrected"))
    assert page.locator("#detail figcaption").all_inner_texts() == list(cameras)
    assert "nan" not in page.inner_text("#detail").lower()


def test_a_correction_that_was_held_back_is_shown_as_the_remedy_that_ran(runs, report, tmp_path):
    verdict = Verdict("reach", False, "ok", False, "too far left", "correct", correction=(MoveBy(dy_m=0.25),))
    held_back = Intervention(1, "remedy", "back_off", "The arm backed off.")
    shown = report(record(tmp_path, [*reviews(runs[1][0], verdict), held_back, runs[1][0][-1]])).inner_text(
        "#detail"
    )
    assert "A gentler remedy was tried before the correction. The arm backed off." in shown
    assert "was cut" not in shown


def test_folders_that_a_full_disk_left_are_named(episode, cli):
    for name in ("lift-0007", "lift-0008-run2", "notes"):
        (episode.parent / name).mkdir()
    (episode.parent / "lift-0007" / "episode.mcap").touch()
    status, _, err = cli("report", episode.parent)
    assert (status, err.count("has no summary.json"), "lift-0008-run2" in err) == (0, 2, True)


def test_an_episode_that_an_earlier_release_stopped_is_unscored(episode, cli):
    edit_summary(episode, lambda summary: summary["result"].update(success=False, end_reason="stopped"))
    assert Recording.open(episode).summary.result.success is None
