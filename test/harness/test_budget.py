"""A budget holds for a whole run, and --resume goes on with it. Each teacher keeps its own bill."""

import json
import random
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from arm_harness.cli.main import main
from arm_harness.errors import BadInput, BudgetSpent, TeacherError
from arm_harness.harness.budget import Budget, RunFile
from arm_harness.harness.calls import Calls
from arm_harness.rollouts.job import Job
from arm_harness.rollouts.pool import Pool
from arm_harness.run import run_episodes
from arm_harness.run.journal import Journal, seeds_left
from arm_harness.settings.load import load_settings
from arm_harness.teacher.model import ModelReviewer
from arm_harness.teacher.prices import PRICED_AS
from arm_harness.util.resources import shipped
from teacher.provider_server import ProviderServer, Says, reply_text
from teacher.sample_requests import APPROVAL, request

MAIN = "import sys; from arm_harness.cli.main import main; sys.exit(main())"
PARTS = '''
import os, signal
from pathlib import Path
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.replies import Verdict

class Teacher:
    """A dollar a call. It kills its process during the call that the file `die` numbers."""
    def answer(self, request):
        with open("bill", "a") as bill:
            bill.write("$")
        if Path("die").exists() and Path("die").read_text() == str(len(Path("bill").read_text())):
            os.kill(os.getpid(), signal.SIGKILL)
        return Answer(request.id, Verdict("swing", False, "ok", True, "fine", "approve"), Usage(output=100))
'''


@pytest.fixture
def flags(tmp_path, monkeypatch):
    """For episodes of 40 steps, which take four calls each."""
    monkeypatch.chdir(tmp_path)
    Path("parts.py").write_text(PARTS)
    Path("prices.yaml").write_text(f'models: {{"{tmp_path}/parts.py:Teacher": {{input: 0, output: 10000}}}}')
    lift = shipped("config", "tasks", "lift.yaml")
    fields = yaml.safe_load(lift.read_text()) | {"student": str(lift.with_suffix(".onnx"))}
    Path("short.yaml").write_text(yaml.safe_dump(fields | {"budgets": {"steps": 40}}))
    teacher = {"provider": "python", "model": f"{tmp_path}/parts.py:Teacher", "prices": "prices.yaml"}
    teacher |= {"max_output_tokens": 100}
    run = {"task": f"{tmp_path}/short.yaml", "transport": "local", "review": "always"}
    return run | {f"teacher.{key}": value for key, value in teacher.items()}


def command(flags, *more):
    return ["sim", "--json", *(f"--set={key}={value}" for key, value in flags.items()), *more]


def billed_usd():
    return len(Path("bill").read_text())


def test_a_run_stops_at_its_budget_and_goes_on_after_that_and_after_a_kill(flags, capfd):
    def run(*more):
        status = main(command(flags, "--episodes=6", "--seed=7", *more))
        out, err = capfd.readouterr()
        return status, [json.loads(line) for line in out.splitlines()], err

    status, results, err = run("--budget=14.5")
    assert (status, billed_usd()) == (1, 14) and "--resume and a larger --budget" in err
    assert [each["end_reason"] == "budget" for each in results] == [False, False, False, True]
    assert results[-1]["success"] is None and results[-1]["steps"] == 20
    assert "about $4.000 an episode lately; $24.00 in all by episode 6; the budget lasts about 0" in err
    assert run("--resume")[0] == run("--resume", "--budget=99", "--frozen")[0] == 2
    assert run("--resume", "--budget=14.5")[0] == 1 and billed_usd() == 14

    Path("die").write_text("20")
    again = command(flags, "--episodes=6", "--seed=7", "--resume", "--budget=40")
    killed = subprocess.run([sys.executable, "-c", MAIN, *again], capture_output=True, text=True, check=False)
    assert killed.returncode == -signal.SIGKILL and "episode 4/6  seed 10" in killed.stderr
    status, results, err = run("--resume", "--budget=40")
    assert (status, [each["seed"] for each in results], billed_usd()) == (0, [11, 12], 28)
    # The call that was open at the kill counts at its worst, which is two attempts.
    assert (
        "episode 5/6  seed 11" in err and "24 teacher calls" in err and "$29.00 of the budget of $40" in err
    )

    (path,) = Path("runs/episodes/.runs").iterdir()
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    assert "newer than this release" in run("--resume", "--budget=40")[2]
    path.write_text("no database" * 100)
    assert run("--resume", "--budget=40")[0] == 2


def test_a_resumed_run_keeps_a_failure_that_the_teachers_outage_caused(flags, tmp_path):
    (tmp_path / "down.py").write_text("class Down:\n    def answer(self, request):\n        raise OSError\n")
    settings = load_settings(flags=flags | {"teacher.model": f"{tmp_path / 'down.py'}:Down", "episodes": 1})
    (failed,) = run_episodes(settings)
    journal = Journal(None, None)
    journal.add(settings, failed)
    assert (failed.success, failed.end_reason) == (False, "teacher_error")
    assert seeds_left(settings, journal.finished(settings)) == []


def test_workers_share_one_budget(flags):
    settings = load_settings(flags=flags | {"budget": 10, "evidence.enabled": False})
    with Pool(workers=2) as pool, pytest.raises(BudgetSpent):
        pool.run([Job(settings, [seed, seed + 1]) for seed in (0, 2)])
    assert 8 < billed_usd() <= 10


def test_a_model_with_no_price_is_refused_with_a_budget(flags):
    with pytest.raises(BadInput, match="a budget needs a price"):
        next(run_episodes(load_settings(flags=flags | {"budget": 10, "teacher.prices": ""})))
    assert not Path("bill").exists()


def test_the_built_in_teacher_rehearses_a_budget(tmp_path, capfd):
    places = [f"--store={tmp_path}/store", f"--out={tmp_path}/out"]
    assert main(["sim", "--transport=local", "--task=lift", "--budget=0.07", "--json", *places]) == 1
    out, err = capfd.readouterr()
    result = json.loads(out)
    assert (result["end_reason"], result["priced_as"]) == ("budget", PRICED_AS) and 0 < result[
        "cost_usd"
    ] < 0.07
    assert f"if priced as {PRICED_AS}" in err and "as a rehearsal" in err


def test_callers_wait_for_each_other_and_spend_nearly_all_and_no_more(tmp_path):
    def spend(seed):
        budget, rng, costs = Budget(5.0, RunFile(tmp_path / "run")), random.Random(seed), []
        try:
            while True:
                usd = budget.set_aside(0.5, own_usd=0.0, patience_s=30)
                time.sleep(0.002)
                costs.append(rng.uniform(0, usd / 3))
                budget.settle(usd, costs[-1])
        except BudgetSpent:
            return sum(costs)

    with ThreadPoolExecutor(8) as threads:
        assert 4.5 < sum(threads.map(spend, range(8))) <= 5


@pytest.mark.parametrize("reports", [True, False])
@pytest.mark.parametrize("limit_usd", [0.3, 0.5, 1.0])
def test_retries_that_each_cost_their_worst_stay_inside_the_budget(limit_usd, reports):
    """Each reply takes all the 16,000 tokens that it may, and only every second can be read."""
    counts, attempt_usd = (3000, 0, 0, 16_000), 3000 * 2e-6 + 16_000 * 10e-6
    script = [Says(text, counts=counts if reports else None) for text in ("what?", reply_text(APPROVAL))] * 9
    with ProviderServer(*script) as server:
        given = server.settings("openai-compatible", model="gpt-6-sol", max_output_tokens=16_000)
        settings = load_settings(flags=given).teacher
        calls = Calls(ModelReviewer(settings), settings, 99, lambda _: None, Budget(limit_usd))

        def ask_until_refused():
            while True:
                try:
                    calls.ask(request(), "always")
                except TeacherError as error:
                    failures.append(str(error))

        failures = []
        with pytest.raises(BudgetSpent):
            ask_until_refused()
    assert limit_usd - 0.5 < len(server.heard) * attempt_usd <= limit_usd and server.heard
    assert all("allows no retry" in each for each in failures)
