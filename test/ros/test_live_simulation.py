"""`arm-harness sim --transport ros`, as a user runs it."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from arm_harness.arbiter.store import Store
from ros.live import MAIN


@contextmanager
def sim(folder, *arguments):
    folder.mkdir(exist_ok=True)
    command = [sys.executable, "-P", "-c", MAIN, "sim", "--json", "--task", "lift", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()  # its nodes then end by themselves, which a test below shows


def results(folder, *arguments):
    with sim(folder, *arguments) as process:
        out, err = process.communicate(timeout=240)
    assert process.returncode == 0, err
    return [json.loads(line) for line in out.splitlines()]


def running_nodes(process):
    """Waits for the first result, and returns each node's process id."""
    assert process.stdout.readline(), process.stderr.read()
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return {
        Path(f"/proc/{pid}/cmdline").read_text().split("\0")[3].split(".")[-1]: int(pid) for pid in children
    }


def alive(pids):
    def runs(pid):
        with suppress(OSError):
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"

    return list(filter(runs, pids))


def test_both_transports_give_the_same_bits_from_a_folder_that_hides_modules(tmp_path):
    (tmp_path / "ros").mkdir()
    (tmp_path / "ros" / "numpy.py").write_text("raise SystemExit('the wrong numpy')")
    arguments = (
        "--episodes",
        "3",
        "--shadow",
        "--disturb",
        "0.5",
        "--set",
        "teacher.cameras=[front,side,wrist]",
    )
    local, ros = (results(tmp_path / name, "--transport", name, *arguments) for name in ("local", "ros"))
    for each in (*local, *ros):
        del each["wall_s"]
    assert ros == local and len({each["trajectory_sha256"] for each in ros}) == 3


def test_one_uncalibrated_camera_and_an_unscored_task_give_the_same_bits(tmp_path):
    example = Path(__file__).resolve().parents[2] / "examples" / "one_camera"
    arguments = ["--episodes", "1", "--review", "never", "--set=student.backend=python"]
    arguments += [f"--set=student.path={example}/policy.py:student"]
    arguments += [f"--set=robot={example}/rig.yaml", f"--set=task={example}/task.yaml"]
    (local,), (ros,) = (
        results(tmp_path / name, "--transport", name, *arguments) for name in ("local", "ros")
    )
    assert ros | {"wall_s": 0} == local | {"wall_s": 0} and ros["success"] is None and ros["steps"] > 20


def test_an_episode_succeeds_on_the_wall_clock(tmp_path):
    patience = [
        f"--set=hardware.{key}=5"
        for key in ("joints_timeout_s", "image_timeout_s", "stall_s", "node_timeout_s")
    ]
    (result,) = results(tmp_path, "--episodes", "1", "--realtime", *patience)
    assert result["success"] and result["wall_s"] > result["steps"] * 0.05


@pytest.mark.parametrize(
    ("victim", "number", "status", "words"),
    [
        (None, signal.SIGINT, 130, "interrupted"),
        ("controller", signal.SIGKILL, 1, "the controller node was killed by SIGKILL"),
        pytest.param("arbiter", signal.SIGKILL, 1, "the arbiter node", marks=pytest.mark.slow),
        pytest.param("arbiter", signal.SIGTERM, 1, "the arbiter node", marks=pytest.mark.slow),
        pytest.param("student", signal.SIGTERM, 1, "student", marks=pytest.mark.slow),
        pytest.param(
            "teacher_gateway", signal.SIGKILL, 1, "the teacher_gateway node", marks=pytest.mark.slow
        ),
        pytest.param("mujoco_bridge", signal.SIGKILL, 1, "the mujoco_bridge node", marks=pytest.mark.slow),
    ],
)
def test_ctrl_c_or_a_death_ends_the_run_with_one_line_no_orphan_and_an_intact_store(
    tmp_path, victim, number, status, words
):
    with sim(tmp_path, "--episodes", "1000") as process:
        nodes = running_nodes(process)
        os.kill(nodes[victim], number) if victim else os.killpg(process.pid, number)
        err = process.communicate(timeout=30)[1]
    assert len(nodes) == 5 and not alive(nodes.values())
    of_results = ("episode ", "estimated loss ", "faults among ")
    totals, cause = [line for line in err.splitlines() if not line.startswith(of_results)]
    assert "evidence in runs/episodes" in totals
    assert process.returncode == status and words in cause
    store = Store(tmp_path / "runs" / "experience")
    assert store.load(*store.keys()).episodes >= 1


def test_nodes_do_not_outlive_a_killed_starter(tmp_path):
    with sim(tmp_path, "--episodes", "1000") as process:
        nodes = running_nodes(process)
    deadline = time.monotonic() + 30
    while alive(nodes.values()) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not alive(nodes.values())


def test_bad_input_that_only_a_node_can_see_is_one_line_and_status_2(tmp_path):
    with sim(tmp_path, "--set", "student.path=no such.onnx") as process:
        out, err = process.communicate(timeout=120)
    assert (process.returncode, out, len(err.splitlines())) == (2, "", 1) and "no such.onnx" in err


def test_no_opengl_is_one_line_that_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "absent")
    with sim(tmp_path) as process:
        err = process.communicate(timeout=120)[1]
    assert (process.returncode, len(err.splitlines())) == (1, 1) and "apt-get install" in err
