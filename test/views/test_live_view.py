import importlib.util
import json
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import psutil
import pytest
import viser
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from arm_harness.brief import Brief
from arm_harness.control.chunk import Receipt, Refusal, Setpoint
from arm_harness.errors import BadInput, Stopped
from arm_harness.evidence.reader import Recording
from arm_harness.harness.events import Command
from arm_harness.observation import Observation
from arm_harness.run import run_episodes
from arm_harness.run.setup import Setup
from arm_harness.run.watching import live_view
from arm_harness.settings.evidence import LiveSettings
from arm_harness.teacher.human import Inbox
from arm_harness.teacher.request import Request as Question
from arm_harness.views.live.totals import Intent
from arm_harness.views.live.view import LiveView
from evidence.recorded import first, foreign_events, settings_in
from serve.rig import OpenpiClient, libero, random_chunks
from student.policy_server import PolicyServer

KILL_S = 280
SIM = ["sim", "--task", "lift", "--episodes", "2"]
HUMAN = ["--review", "always", "--set", "teacher.provider=human"]
fetch = build_opener(ProxyHandler({})).open


@pytest.fixture
def start(tmp_path):
    """Starts a command with `--view`, and returns its process and the address that it printed."""
    with ExitStack() as stack:

        def begin(*arguments):
            command = ["timeout", "-s", "KILL", str(KILL_S), sys.executable, "-m", "arm_harness"]
            command += [*arguments, "--view", "--json"]
            pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, text=True, **pipes))
            stack.callback(process.terminate)
            return process, next(line for line in process.stderr if "live view: " in line).split()[-1]

        yield begin


def state(url):
    with fetch(f"{url}state", timeout=30) as response:
        return json.load(response)


def post(url, name, body=b"{}", origin=None):
    """The status of a command, which by default comes as the page's own would."""
    headers = {"Origin": origin or f"http://{urlsplit(url).netloc}"}
    try:
        with fetch(Request(url + name, body, headers), timeout=30) as response:
            return response.status
    except HTTPError as error:
        return error.code


def until(read):
    deadline_s = time.monotonic() + 90
    while not read():
        assert time.monotonic() < deadline_s
        time.sleep(0.1)
    return read()


def answerable(page):
    page.locator("#question:not(.closed)").wait_for()


def test_a_person_approves_corrects_by_a_click_and_stops_from_the_page(start, browser, tmp_path):
    process, url = start(*SIM, "--transport", "local", "--set", "live.speed=20", *HUMAN)
    page, trouble = browser.new_page(viewport={"width": 900, "height": 600}), []
    page.set_default_timeout(60_000)
    page.on("pageerror", trouble.append)
    page.on(
        "request",
        lambda each: re.match("data:|blob:|http://127.0.0.1:", each.url) or trouble.append(each.url),
    )
    page.goto(url)
    page.frame_locator("#scene").locator("canvas").first.wait_for()
    page.evaluate("byId('scene').src = 'about:blank'")  # Drawing it without a GPU would take a whole core.

    answerable(page)
    assert page.inner_text("#title").startswith("Episode 1 of 2")
    assert re.search(r"began this episode with 0 of \d+ verdicts", page.inner_text("#learning"))
    page.fill("#line", "fly")
    page.keyboard.press("Enter")
    page.locator("#refused", has_text="unknown command 'fly'").wait_for()
    page.fill("#line", "")
    page.click("button[value=ok]")
    page.locator("#decisions li:has-text('asking') + li:has-text('approved')").wait_for()

    page.wait_for_function("() => picturesHeld === openQuestion && openQuestion.startsWith('2-')")
    answerable(page)
    picture = page.locator(".clickable .picture").first
    side = picture.bounding_box()["width"]
    picture.click(position={"x": side * 100.5 / 224, "y": side * 130.5 / 224})
    _, camera, *pixel = page.input_value("#line").split()
    assert (camera, list(map(int, pixel))) == ("front", pytest.approx([100, 130], abs=1))
    page.keyboard.press("Enter")
    page.locator("#decisions li:has-text('asking') + li:has-text('corrected')").wait_for()

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.click("#stop")
    out, err = process.communicate(timeout=60)
    (result,) = map(json.loads, out.splitlines())
    assert "evidence in runs/episodes" in err
    page.reload()
    for text in ("You stopped the run", f"arm-harness report {tmp_path / 'runs' / 'episodes'}", "--resume"):
        assert text in page.inner_text("#ending")
    assert re.search(r"Episode 1\s+stopped\s+3 calls", page.inner_text("#history"))
    assert "0 of 1" not in page.inner_text("#totals")
    page.close()
    assert (process.returncode, result["end_reason"], result["teacher_calls"], trouble) == (
        1,
        "stopped",
        3,
        [],
    )

    events = list(Recording.open(tmp_path / result["dir"]).events())
    moves = [
        each.chunk.positions_m for each in events if isinstance(each, Command) and each.basis == "corrected"
    ]
    front = first(events, Observation).image("front")
    ray = front.base_from_camera.rotation @ np.linalg.solve(front.intrinsics, [100, 130, 1])
    eye_m = front.base_from_camera.position_m
    spot_m = eye_m + ray * (0.03 - eye_m[2]) / ray[2]
    assert np.linalg.norm((moves[-1][-1] - spot_m)[:2]) < 0.5 * np.linalg.norm((moves[0][0] - spot_m)[:2])


@pytest.mark.skipif(importlib.util.find_spec("rclpy") is None, reason="ROS 2 is not installed")
def test_over_ros_the_page_answers_for_the_teacher_and_its_stop_reaches_the_controller(start):
    process, url = start(*SIM, "--transport", "ros", *HUMAN)
    question = until(lambda: state(url)["question"])
    body = json.dumps({"question": question["id"], "line": "ok"}).encode()
    assert post(url, "answer", body) == 200
    until(lambda: (state(url)["question"] or question) != question)
    assert post(url, "answer", body) == 400
    assert post(url, "stop") == 200
    (result,) = map(json.loads, process.communicate(timeout=60)[0].splitlines())
    assert (result["end_reason"], result["error"], result["chunks"]) == ("stopped", "stop was requested", 1)


def test_behind_serve_the_page_answers_for_the_teacher_and_after_a_stop_no_action_is_sent(start):
    with PolicyServer(random_chunks((10, 7))) as upstream:
        process, url = start("serve", "--upstream", upstream.url, "--port", "0", *HUMAN)
        address = next(re.search(r"ws://[\d.:]+", line)[0] for line in process.stderr if "serving" in line)
        with connect(address, proxy=None) as socket_, ThreadPoolExecutor() as pool:
            client = OpenpiClient(socket_)
            first_answer = pool.submit(client.infer, libero())
            question = until(lambda: state(url)["question"])
            assert post(url, "answer", json.dumps({"question": question["id"], "line": "ok"}).encode()) == 200
            assert first_answer.result()["actions"].shape == (10, 7)
            assert post(url, "stop") == 200
            assert "Stop was pressed" in client.infer(libero())


@pytest.fixture
def view():
    with closing(LiveView(LiveSettings(), Intent(episodes=3))) as opened:
        yield opened


def listener(view):
    return view.listener(None, Brief.of_instruction("win"), step_s=0.05, lockstep=False)


def test_it_listens_on_loopback_and_takes_commands_only_from_its_own_page(view):
    listening = [each for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN]
    assert len(listening) >= 2
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
    bare = f"http://{urlsplit(view.url).netloc}/"
    assert post(view.url, "stop", origin="http://localhost:1") == 403
    assert post(view.url, "stop", origin="null") == 403
    assert post(bare, "stop") == post(f"{bare}wrong/", "stop") == 403
    assert post(view.url, "answer", b"[") == post(view.url, "stop", b" " * 10_001) == 400
    with pytest.raises(HTTPError, match="404"):
        state(bare)
    hear, events = listener(view), foreign_events([])
    hear(first(events, Command))
    assert post(view.url, "stop") == 200
    with pytest.raises(Stopped):
        hear(first(events, Command))


def test_of_two_foreign_episodes_at_once_one_is_shown_and_both_are_counted(view):
    one, other = listener(view), listener(view)
    for ours, theirs in zip(foreign_events(["top"]), foreign_events(["a", "b"]), strict=True):
        one(ours)
        other(theirs)
    shown = state(view.url)
    assert [each["camera"] for each in shown["pictures"]] == ["top"]
    assert [each["kind"] for each in shown["episode"]["cells"]] == ["released", "corrected"]
    assert [each["name"] for each in shown["episode"]["cells"]] == ["chunk 1", "chunk 2"]
    assert [each["outcome"] for each in shown["history"]] == ["unscored"] * 2
    assert (shown["totals"][1]["value"], shown["scene_port"]) == ("2", None)


def test_a_world_with_no_tool_pose_shows_its_cameras_and_its_text_stays_text(view, browser):
    hear = listener(view)
    for event in foreign_events(["<b>top</b>"]):
        hear(event)
    page = browser.new_page()
    page.goto(view.url)
    assert page.inner_text("figcaption") == "<b>top</b>"
    assert "drifting" in page.inner_text("#decisions")
    assert ("unscored" in page.inner_text("#history"), page.is_visible("#scene")) == (True, False)
    page.close()


def test_a_tab_whose_timers_never_fire_still_gets_the_final_state(browser):
    page = browser.new_page()
    page.add_init_script("window.setTimeout = window.setInterval = () => 0")
    with closing(LiveView(LiveSettings(), Intent(episodes=2))) as view:
        page.goto(view.url)
        page.locator("#totals dt").first.wait_for()
        for hear in (listener(view), listener(view)):
            for event in foreign_events([]):
                hear(event)
    page.locator("#ending", has_text="The run has ended, after 2 episodes").wait_for()
    assert (page.locator("#history li").count(), page.is_visible("#lost")) == (2, False)
    page.close()


def test_the_question_card_takes_no_unseen_answer_keeps_a_draft_and_names_a_block(view, browser, runs):
    request = first(runs[1][0], Question)
    blocked = Receipt(1, 0, Setpoint(0, request.observation.arms), refusal=Refusal(2, "tool z (m)", -1, 0))
    view.inbox = Inbox(timeout_s=100)
    calls = [view.inbox.submit(each) for each in (request, replace(request, id=2, last=blocked))]
    page = browser.new_page(viewport={"width": 390, "height": 700})
    page.goto(view.url)
    answerable(page)
    assert re.match(r"1:\d\d left", page.inner_text("#left"))
    assert "have the policy propose again" in page.inner_text("button[value=again]")
    page.focus("button[value=again]")
    # Its clicks are in the page, so that no delay of this process can make the second one late.
    page.evaluate("""async () => {
        const first = openQuestion, button = document.activeElement;
        button.click();
        while ([first, null].includes(openQuestion)) await new Promise((go) => setTimeout(go, 10));
        button.click();
    }""")
    assert "Nothing was sent" in page.inner_text("#refused")
    assert 0 < page.locator("#refused").bounding_box()["y"] < 700
    assert "refused the last motion, at waypoint 2: tool z (m) is -1" in page.inner_text("#blocked")
    assert page.evaluate("document.activeElement.value") == "again"

    answerable(page)
    page.locator(".clickable .picture").first.click()
    draft = page.input_value("#line")
    page.reload()
    answerable(page)
    assert (page.input_value("#line"), page.locator(".mark").count()) == (draft, 1)
    page.fill("#line", "")
    page.click("button[value=quit]")
    assert (calls[0].poll(0).reply.decision, calls[1].poll(0.3)) == ("resample", None)
    page.click("#send")
    assert calls[1].poll(10).reply.decision == "finish"
    page.close()


def test_browsers_that_never_read_change_nothing_of_an_episode(runs, tmp_path, capfd):
    settings = settings_in(tmp_path, view=True, episodes=2, frozen=True, **{"live.speed": 1000})
    with live_view(settings), ExitStack() as stalled:
        url, results = capfd.readouterr().err.split()[-1], run_episodes(settings)
        page = stalled.enter_context(socket.create_connection(("127.0.0.1", urlsplit(url).port)))
        page.sendall(f"GET {urlsplit(url).path}state HTTP/1.1\r\n".encode())
        assert next(results).trajectory_sha256 == runs[1][0][-1].trajectory_sha256
        scene = f"ws://127.0.0.1:{until(lambda: state(url)['scene_port'])}{urlsplit(url).path[:-1]}"
        protocols = [f"viser-v{viser.__version__}"]
        stalled.enter_context(
            connect(scene, subprotocols=protocols, max_queue=1, close_timeout=0.1, proxy=None)
        )
        assert next(results).end_reason == "finished"
        assert len(state(url)["history"]) == 2
    assert capfd.readouterr().out == ""


def test_the_scene_turns_away_whoever_lacks_the_pages_secret(view, runs):
    hear = view.listener(
        Setup.load(settings_in(runs[0])).robot, Brief.of_instruction("x"), step_s=0, lockstep=False
    )
    for event in runs[1][0][:-1]:
        hear(event)
    scene = f"ws://127.0.0.1:{until(lambda: state(view.url)['scene_port'])}"
    options = {"subprotocols": [f"viser-v{viser.__version__}"], "proxy": None, "close_timeout": 0.1}
    for path, origin in [("", "http://other.example"), ("/", None), ("/guess", None)]:
        with pytest.raises(InvalidStatus, match="403"):
            connect(scene + path, origin=origin, **options)
    with connect(scene + urlsplit(view.url).path[:-1], **options) as own:
        assert own.recv(5)


def test_a_port_that_is_taken_is_named(view):
    with pytest.raises(BadInput, match=r"live\.port"):
        LiveView(LiveSettings(port=urlsplit(view.url).port), Intent())
