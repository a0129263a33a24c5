"""Whatever goes wrong ends one episode with a named error. Its evidence stays, and the server goes on."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from arm_harness.arbiter.store import Store
from arm_harness.errors import BadInput
from arm_harness.evidence.reader import Recording
from arm_harness.harness.events import Command, Result
from arm_harness.serve.checks import cautions
from arm_harness.student.frames import MAX_FRAME_BYTES
from arm_harness.student.openpi import pack
from arm_harness.util.resources import shipped
from serve.rig import WAIT_S, Served, plain, random_chunks, verdict
from student.policy_server import PolicyServer, VlaEvalServer

GOOD = {"actions": np.ones((4, 2), np.float32)}


def recorded(result, kind):
    return [event for event in Recording.open(Path(result.dir)).events() if isinstance(event, kind)]


def health(served):
    with closing(HTTPConnection(served.server.url.removeprefix("ws://"))) as connection:
        connection.request("GET", "/healthz")
        return connection.getresponse().status


def nested(depth):
    return {"deeper": nested(depth - 1)} if depth else {}


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (b"\xc1", "malformed frame"),
        ("hello", "it is text"),
        (pack([1, 2]), "a request is a map"),
        (pack(plain(np.nan)), "NaN"),
        (pack({"prompt": np.frombuffer(b"\xff" * 4, "<U1")}), "malformed"),
        (pack(nested(20)), "nested over the limit"),
        (
            pack({"state": {b"__ndarray__": True, b"data": b"", b"dtype": "<f8", b"shape": [10**9]}}),
            "malformed",
        ),
    ],
    ids=range(7),
)
def test_a_malformed_frame_ends_its_episode_and_the_next_request_works(tmp_path, frame, cause):
    with PolicyServer(lambda _: GOOD) as upstream, Served(tmp_path, upstream) as served:
        client = served.client()
        client.infer(plain())
        assert cause in client.infer(frame) and cause in client.infer(frame)
        result = served.result()
        assert "actions" in client.infer(plain())
    assert result.end_reason == "client_error" and cause in result.error
    assert len(recorded(result, Command)) == 1 and len(upstream.heard) == 2


def test_an_oversized_frame_ends_its_connection_alone(tmp_path):
    with PolicyServer(lambda _: GOOD) as upstream, Served(tmp_path, upstream) as served:
        client = served.client()
        client.infer(plain())
        with pytest.raises(ConnectionClosed):
            client.infer(bytes(MAX_FRAME_BYTES + 1))
        assert "over the limit of 64 MB" in served.result().error
        assert "actions" in served.client().infer(plain())


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("Traceback: CUDA out of memory", "out of memory"),
        ({"actions": np.full((4, 2), np.nan)}, "NaN"),
        ({"actions": np.ones((4, 3))}, "columns"),
        ([], "did not answer within 1 s"),
    ],
    ids=["dies", "nan", "other columns", "late"],
)
def test_an_upstream_that_fails_gives_the_client_an_error_and_no_action(tmp_path, answer, cause):
    answers = iter([GOOD, answer, GOOD])
    with (
        PolicyServer(lambda _: next(answers)) as upstream,
        Served(tmp_path, upstream, student__timeout_s=1) as served,
    ):
        client = served.client()
        client.infer(plain())
        assert cause in client.infer(plain())
        result = served.result()
        assert "actions" in client.infer(plain())
    assert result.end_reason == "student_error" and len(recorded(result, Command)) == 1


def test_a_client_waits_while_the_policy_loads_and_the_server_is_not_called_healthy(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        more = {"student__backend": "openpi", "student__url": f"ws://127.0.0.1:{port}"}
        with Served(tmp_path, None, **more) as served, ThreadPoolExecutor(1) as pool:
            waiting = pool.submit(served.client)
            assert health(served) == 503 and not wait([waiting], 0.3).done
            deaf.close()
            with PolicyServer(lambda _: GOOD, {"step": 3}, port):
                assert waiting.result().metadata == {"step": 3} and health(served) == 200
                assert "actions" in waiting.result().infer(plain())


def test_a_late_teacher_approves_nothing_and_does_not_hold_up_the_next_episode(tmp_path):
    released = threading.Event()
    script = [lambda _: released.wait(WAIT_S) and verdict()]
    with (
        PolicyServer(lambda _: GOOD) as upstream,
        Served(tmp_path, upstream, script, teacher__timeout_s=1) as served,
    ):
        client = served.client()
        assert not client.infer(plain())["actions"].any()
        assert client.infer(plain(prompt="another task"))["actions"].all()
        released.set()
        result = served.result()
    assert (result.steps, result.end_reason) == (0, "teacher_error")


def test_an_arm_that_we_do_not_know_how_to_hold_gets_an_error_and_no_invented_row(tmp_path):
    with (
        PolicyServer(lambda _: {"actions": np.full((4, 3), 90.0)}) as upstream,
        Served(tmp_path, upstream, [verdict("resample")] * 99) as served,
    ):
        assert "recovery_exhausted: we ended the episode" in served.client().infer(plain())
        assert served.result().steps == 0


def test_a_client_that_dies_during_its_review_ends_as_a_client_error(tmp_path):
    def kill_client(_):
        client.socket.close()
        return verdict()

    with PolicyServer(lambda _: GOOD) as upstream, Served(tmp_path, upstream, [kill_client]) as served:
        client = served.client()
        client.socket.send(pack(plain()))
        result = served.result()
    assert (result.end_reason, result.steps, result.teacher_calls) == ("client_error", 0, 1)
    assert recorded(result, Result)[0].error == "the client left before its answer was ready"


def test_a_runner_that_dies_within_a_chunk_keeps_the_rows_that_ran(tmp_path):
    with (
        VlaEvalServer(random_chunks((8, 7))) as upstream,
        Served(tmp_path, upstream, wire="vla-eval") as served,
    ):
        runner = served.client()
        runner.start()
        for step in range(3):
            runner.act(step)
        runner.socket.socket.shutdown(socket.SHUT_RDWR)
        result = served.result()
    assert (result.end_reason, result.steps, result.success) == ("client_error", 2, None)


def test_clients_share_one_store_and_do_not_wait_for_one_anothers_reviews(tmp_path):
    all_in_review = threading.Barrier(3, timeout=WAIT_S)

    def meet(_):
        all_in_review.wait()
        return verdict()

    def episode(client):
        return [client.infer(plain(x)) for x in (0.0, 0.1)] + [client.end(True)]

    with PolicyServer(lambda _: GOOD) as upstream, Served(tmp_path, upstream, [meet] * 3) as served:
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(episode, [served.client() for _ in range(3)]))
        results = [served.result() for _ in range(3)]
    assert [(each.success, each.error) for each in results] == [(True, "")] * 3
    assert len({each.dir for each in results}) == 3
    store = Store(tmp_path / "store")
    assert [store.load(key).episodes for key in store.keys()] == [3]  # noqa: SIM118 (it is no dict)


def test_stopping_the_server_during_a_review_keeps_the_episode(tmp_path):
    in_review, released = threading.Event(), threading.Event()
    script = [verdict(), lambda _: in_review.set() or released.wait(WAIT_S)]
    with PolicyServer(lambda _: GOOD) as upstream, Served(tmp_path, upstream, script) as served:
        client = served.client()
        client.infer(plain())
        client.socket.send(pack(plain()))
        assert in_review.wait(WAIT_S)
        served.server.stop()
        result = served.result()
        released.set()
    assert (result.end_reason, len(recorded(result, Command))) == ("stopped", 1)


def test_the_server_is_on_loopback_and_turns_away_web_pages_and_clients_over_its_limit(tmp_path):
    with PolicyServer(lambda _: GOOD) as upstream, Served(tmp_path, upstream, serve__max_clients=1) as served:
        assert served.server.url.startswith("ws://127.0.0.1:")
        with pytest.raises(InvalidStatus, match="403"), connect(served.server.url, origin="http://localhost"):
            pass
        served.client()
        with pytest.raises(InvalidStatus, match="503"):
            served.client()


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"teacher__provider": "builtin", "teacher__model": None}, "set teacher.provider"),
        ({"wire": "vla-eval"}, "needs student.profile"),
        ({"student__chunk_steps": 5}, "give --rows"),
        ({"disturb": 0.5}, "`disturb` does not apply"),
        ({"student__profile": "libro"}, "did you mean 'libero'"),
        ({"patch": "missing.py"}, "missing.py"),
        ({"patch": str(shipped("config", "patches", "keep_out.py"))}, "says where the tools are"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_listening(tmp_path, more, cause):
    with PolicyServer(None) as upstream, pytest.raises(BadInput, match=cause):
        Served(tmp_path, upstream, **more)


def test_a_store_that_cannot_be_written_is_refused_before_listening(tmp_path):
    (tmp_path / "store").touch()
    with PolicyServer(None) as upstream, pytest.raises(BadInput, match="store"):
        Served(tmp_path, upstream)


def test_a_teacher_that_may_outlast_vla_evals_patience_is_mentioned_at_the_start(tmp_path):
    with VlaEvalServer(None) as upstream:
        for timeout_s, mentioned in ((60, True), (2, False)):
            with Served(
                tmp_path, upstream, wire="vla-eval", teacher__timeout_s=timeout_s, student__timeout_s=2
            ) as served:
                assert any("server.timeout" in line for line in cautions(served.settings)) == mentioned
