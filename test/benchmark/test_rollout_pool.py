import os
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from arm_harness.errors import BadInput, Fault
from arm_harness.rollouts.episodes import cool_down, run_packed
from arm_harness.rollouts.job import Job, pack
from arm_harness.rollouts.pool import Pool
from arm_harness.run import run_episodes
from arm_harness.settings.load import changed, load_settings
from arm_harness.util.resources import shipped
from benchmark import worker_doubles as doubles
from benchmark.ray_cluster import two_nodes

DOUBLES = "benchmark.worker_doubles"
TESTS = str(Path(__file__).parents[1])
LIFT = load_settings(flags={"task": "lift", "evidence.enabled": False})


def timeless(results):
    return [replace(result, wall_s=0.0) for result in results]


def results_of(batches):
    return timeless(result for batch in batches for result in batch.results)


@pytest.fixture(scope="module")
def reference():
    """Learning episodes, and frozen jobs after them with their results, all in this process."""
    with Pool(1) as pool:
        (learned,) = pool.run([Job(LIFT, range(100, 104))])
        frozen = changed(LIFT, {"frozen": True})
        jobs = [Job(frozen, [seed], learned.experience) for seed in range(200, 204)]
        return learned, jobs, results_of(pool.run(jobs))


def test_jobs_give_what_plain_runs_over_a_store_give(reference, tmp_path):
    learned, _, expected = reference
    own = changed(LIFT, {"store": str(tmp_path), "seed": 100, "episodes": 4})
    assert timeless(run_episodes(own)) == timeless(learned.results)
    assert timeless(run_episodes(changed(own, {"seed": 200, "frozen": True}))) == expected
    assert not any(each.name == "first_episode" for each in expected[0].reviews)


def test_processes_give_the_same_results_in_any_order_though_one_is_killed(reference, tmp_path):
    _, jobs, expected = reference
    marker = tmp_path / "killed"
    with Pool(2) as pool:
        risky = [replace(job, function=f"{DOUBLES}:die_once", argument=str(marker)) for job in jobs]
        assert results_of(pool.run(risky[::-1])) == expected[::-1]
    assert marker.exists()


def test_a_job_needs_none_of_the_callers_files(reference, tmp_path):
    _, jobs, expected = reference
    for suffix in (".yaml", ".onnx"):
        (tmp_path / f"lift{suffix}").write_bytes(shipped("config", "tasks", f"lift{suffix}").read_bytes())
    own = replace(jobs[0], settings=changed(jobs[0].settings, {"task": str(tmp_path / "lift.yaml")}))
    patch = "def on_init(task, notebook):\n    return None  # é\n"
    patched = replace(own, texts={"patch": patch}, function=f"{DOUBLES}:patch_text")
    sent = [pack(job) for job in (own, patched)]
    for file in list(tmp_path.iterdir()):
        file.unlink()
    first, second = map(run_packed, sent)
    cool_down()
    assert timeless(first.results) == expected[:1]
    assert second.values == (patch,)


@pytest.mark.parametrize("workers", [1, 2])
def test_errors_come_back_as_they_were_raised_and_the_pool_goes_on(workers):
    with Pool(workers) as pool:
        with pytest.raises(BadInput, match=r"^no such thing$"):
            pool.map(doubles.refuse, ["no such thing"] * 3)
        with pytest.raises(ZeroDivisionError):
            pool.map(doubles.divide, [1, 0, 2])
        assert pool.map(doubles.square, range(7)) == [each * each for each in range(7)]


def test_a_job_that_kills_every_worker_ends_in_a_fault():
    with Pool(2) as pool, pytest.raises(Fault, match="died 3 times"):
        pool.map(doubles.die, [0])


def test_a_script_needs_no_main_guard_and_its_output_holds_nothing_of_the_workers(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"import sys\nsys.path.append({TESTS!r})\nfrom arm_harness.rollouts.pool import Pool\n"
        f"from {DOUBLES} import square\nwith Pool(2) as pool:\n    print(pool.map(square, [2, 3]))\n"
    )
    run = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120, check=True)
    assert run.stdout == "[4, 9]\n"
    assert "Warning" not in run.stderr


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    try:
        return stat.read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until(condition, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.05)


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_its_pool(blow, tmp_path):
    script = (
        f"import signal, sys\nfrom arm_harness.rollouts.pool import Pool\nfrom {DOUBLES} import linger\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "Pool(2).map(linger, [sys.argv[1]] * 2)"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], env=environment) as parent:
        try:
            wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
        finally:
            parent.send_signal(blow)
    wait_until(lambda: not any(is_running(file.name) for file in tmp_path.iterdir()), 30)


def test_a_wrong_ray_address_is_refused_at_once():
    with pytest.raises(BadInput, match="HOST:PORT"):
        Pool(ray="auto")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(Fault, match="no Ray cluster answers"):
            Pool(ray=f"127.0.0.1:{ours.getsockname()[1]}")


@pytest.mark.slow
def test_two_ray_nodes_give_the_local_results_though_a_worker_is_killed(reference, tmp_path):
    learned, jobs, expected = reference
    marker = tmp_path / "killed"
    with two_nodes(tmp_path, TESTS) as address, Pool(ray=address) as pool:
        assert len(set(pool.map(doubles.ray_node, range(6)))) == 2
        with pytest.raises(BadInput, match=r"^no such thing$"):
            pool.map(doubles.refuse, ["no such thing"])
        assert pool.run([Job(LIFT, range(100, 104))])[0].experience == learned.experience
        risky = [replace(job, function=f"{DOUBLES}:die_once", argument=str(marker)) for job in jobs]
        assert results_of(pool.run(risky)) == expected
    assert marker.exists()
