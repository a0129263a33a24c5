"""The real `openpi-client` and the real `vla-eval`, each in its own environment, on Meta-World."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from arm_harness.control.primitives import Hold, MoveBy
from other_pythons import openpi_python, vla_eval_python
from serve.other_ends.reach import MAX_STEPS, chunk_for
from serve.rig import Served, verdict
from student.policy_server import PolicyServer, VlaEvalServer

HERE = Path(__file__).with_name("other_ends")
KILL_S = 240
THEIR_VARIABLES = {"MUJOCO_GL": "egl", **os.environ, "PYTHONPATH": str(HERE), "LD_LIBRARY_PATH": ""}
APPROVER = """
from arm_harness.teacher.replies import Verdict

class Approver:
    def answer(self, request):
        return Verdict("reach", False, "ok", True, "It heads for the goal.", "approve")
"""


def run_theirs(*command, folder):
    done = subprocess.run(
        command, env=THEIR_VARIABLES, cwd=folder, capture_output=True, text=True, timeout=KILL_S, check=False
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout


@contextmanager
def started(*command, **options):
    with subprocess.Popen(
        ["timeout", "--foreground", "-s", "KILL", str(KILL_S), *command], text=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for_port(port, process):
    while process.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise AssertionError("the model server ended")


def test_an_unchanged_openpi_loop_moves_as_it_does_directly_and_obeys_a_correction(tmp_path):
    python = openpi_python()
    lift = verdict("correct", correction=(MoveBy(dz_m=0.03, speed_m_s=0.6), Hold(4)))
    with (
        PolicyServer(lambda heard: {"actions": chunk_for(heard["state"])}) as upstream,
        Served(tmp_path / "plain", upstream, review="never", serve__rows=5) as plain,
        Served(
            tmp_path / "corrected", upstream, [lift], serve__rows=5, student__profile="metaworld"
        ) as corrected,
    ):
        urls = (upstream.url, plain.server.url, corrected.server.url)
        lines = run_theirs(python, HERE / "openpi_loop.py", *urls, folder=tmp_path).splitlines()
        results = [plain.result() for _ in range(3)]
    direct, through, with_correction = map(json.loads, lines)
    assert through == direct and all(episode["success"] for episode in direct + with_correction)
    assert [each.chunks for each in results] == [-(-len(episode["hand"]) // 5) for episode in direct]
    assert not any(each.error for each in results)
    start_m = corrected.asked[0].observation.state[:3]
    # Meta-World's hand also settles by some millimetres at the start of an episode.
    assert np.subtract(with_correction[0]["hand"][19], start_m) == pytest.approx([0, 0, 0.03], abs=0.008)


def test_vla_eval_runs_through_the_command_and_its_scores_are_ours(tmp_path):
    python, port = vla_eval_python(), free_port()
    benchmark = {"benchmark": "vla_eval_ends:ReachBenchmark", "episodes_per_task": 2}
    (tmp_path / "eval.yaml").write_text(json.dumps({"benchmarks": [benchmark]}))
    (tmp_path / "approver.py").write_text(APPROVER)
    command = f"serve --wire vla-eval --upstream ws://127.0.0.1:{port} --port 0 --review always --json"
    command += " --set student.buffered_rows=5"
    command += " --set teacher.provider=python --set teacher.model=approver.py:Approver"
    pipes = {"cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    def evaluate(url, folder):
        run = ["run", "-c", "eval.yaml", "--no-docker", "--server-url", url, "--output-dir", folder]
        run_theirs(python.with_name("vla-eval"), *run, folder=tmp_path)
        (scores,) = (tmp_path / folder).glob("*aggregate.json")
        episodes = json.loads(scores.read_text())["tasks"][0]["episodes"]
        return [(episode["metrics"]["success"], episode["steps"]) for episode in episodes]

    with (
        started(python, HERE / "vla_eval_ends.py", str(port), env=THEIR_VARIABLES) as model,
        started(sys.executable, "-m", "arm_harness", *command.split(), **pipes) as harness,
    ):
        assert "server.timeout" in harness.stderr.readline()
        url = re.search(r"ws://[\d.:]+", harness.stderr.readline()).group()
        wait_for_port(port, model)
        theirs = evaluate(url, "through")
        ours = [json.loads(harness.stdout.readline()) for _ in theirs]
        harness.send_signal(signal.SIGTERM)
        assert "2 of 2 solved" in harness.communicate()[1] and harness.returncode == 0
    assert [(each["success"], each["steps"]) for each in ours] == theirs
    assert all(each["teacher_calls"] == each["chunks"] == -(-each["steps"] // 5) for each in ours)


def overloaded(_):
    raise RuntimeError("overloaded")


ENDINGS = {
    "finished": ([verdict("finish")], {}),
    "teacher_error": ([verdict(), overloaded], {}),
    "recovery_exhausted": ([verdict("resample")] * 999, {}),
    "call_budget": ([], {"teacher__max_calls": 1}),
}


@pytest.mark.parametrize("end_reason", ENDINGS)
def test_openpis_own_client_outlives_an_episode_that_we_end_and_its_arm_stands_still(tmp_path, end_reason):
    script, more = ENDINGS[end_reason]
    with (
        PolicyServer(lambda heard: {"actions": chunk_for(heard["state"])}) as upstream,
        Served(tmp_path, upstream, script, serve__rows=5, **more) as served,
    ):
        episodes = json.loads(
            run_theirs(openpi_python(), HERE / "openpi_loop.py", served.server.url, folder=tmp_path)
        )
        results = [served.result() for _ in episodes]
    assert results[0].end_reason == end_reason and "held the arm still" in results[0].detail
    assert len(episodes[0]["hand"]) == MAX_STEPS and np.ptp(episodes[0]["hand"][30:], axis=0).max() < 0.002
    is_over = end_reason in ("finished", "teacher_error")
    assert [each["success"] for each in episodes] == [False, is_over, is_over]


def test_vla_evals_own_runner_scores_the_episodes_that_we_end(tmp_path):
    benchmark = {"benchmark": "vla_eval_ends:ReachBenchmark", "episodes_per_task": 4, "max_steps": 60}
    (tmp_path / "eval.yaml").write_text(json.dumps({"benchmarks": [benchmark]}))
    script = [verdict("finish"), overloaded, *[verdict()] * 4, *[verdict("resample")] * 99]
    more = {"teacher__max_calls": 4, "recovery__correct_steps": 20, "serve__rows": 1}
    with (
        VlaEvalServer(lambda heard: {"actions": chunk_for(heard["states"])}) as upstream,
        Served(tmp_path, upstream, script, "vla-eval", **more) as served,
    ):
        run = [
            "run",
            "-c",
            "eval.yaml",
            "--no-docker",
            "--server-url",
            served.server.url,
            "--output-dir",
            "theirs",
        ]
        run_theirs(vla_eval_python().with_name("vla-eval"), *run, folder=tmp_path)
        ours = [served.result() for _ in range(4)]
    (scores,) = (tmp_path / "theirs").glob("*aggregate.json")
    theirs = json.loads(scores.read_text())["tasks"][0]["episodes"]
    assert {each.end_reason for each in ours} == {*ENDINGS} and [each.episode_id for each in ours] == [
        *"0123"
    ]
    assert [(each["steps"], each.get("failure_reason")) for each in theirs] == [(60, None)] * 4
    assert [each.success for each in ours] == [each["metrics"]["success"] for each in theirs]
