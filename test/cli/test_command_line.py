import io
import json
import signal
import subprocess
import sys

import pytest

from arm_harness.cli.main import COMMANDS, main


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("transport", ["local", "ros"])
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--epsodes 3", "did you mean '--episodes'"),
        ("--episodes many", "valid integer"),
        ("--episodes 0", "episodes is 0"),
        ("--task stak", "did you mean 'stack'"),
        ("--task missing.yaml", "cannot read missing.yaml"),
        ("--robot ur5", "did you mean 'ur5e'"),
        ("--review allways", "did you mean 'always'"),
        ("--review interval:0", "at least 1"),
        ("--review random:nan", "from 0 to 1"),
        ("--set teacher.timout_s=1", "did you mean 'teacher.timeout_s'"),
        ("--set teacher.timeout_s", "KEY=VALUE"),
        ("--config missing.yaml", "cannot read missing.yaml"),
        ("--config .", "not a file"),
        ("--patch a.py --patch=b.py", "--patch takes one value, but was given 'a.py' and 'b.py'"),
        ("--config a.yaml --config b.yaml", "--config takes one value"),
        pytest.param(f"--out {'x' * 300}", "over the limit of 255 bytes", id="long name"),
        pytest.param(f"--set {'a.' * 3000}a=1", "nested deeper", id="deep key"),
        ("--task lift,stak", "did you mean 'stack'"),
        ("--task lift --task stack --set task=sort", "would replace every task"),
        ("--task ~no-such-user/t.yaml", "home of an unknown user"),
        ("--set teacher.model=gpt-5", "set teacher.provider"),
    ],
)
def test_bad_input_is_status_2_and_one_line(capsys, tmp_path, transport, arguments, words):
    assert main(["sim", "--transport", transport, *arguments.split()]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert words in err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("setting", ["env=metaworld:reach-v3", "success=none", "drive=tools"])
def test_evolve_refuses_what_it_cannot_search(capsys, setting):
    assert main(["evolve", "--set", setting]) == 2
    assert "does not go with" in capsys.readouterr().err


def test_a_wrong_command_gets_the_nearest(capsys):
    assert main(["smi"]) == 2
    assert "did you mean 'sim'" in capsys.readouterr().err


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(capsys, command):
    assert main([command, "--help"]) == 0
    assert f"arm-harness {command}" in capsys.readouterr().out


def test_json_goes_to_standard_output_and_progress_to_standard_error(capsys):
    assert (
        main(["sim", "--transport", "local", "--task", "lift", "--episodes", "2", "--seed", "7", "--json"])
        == 0
    )
    out, err = capsys.readouterr()
    first, second = map(json.loads, out.splitlines())
    assert (first["seed"], second["seed"]) == (7, 8)
    assert set(first) >= {
        *("task", "success", "end_reason", "chunks", "steps", "teacher_calls", "tokens", "tokens_estimated"),
        *("wall_s", "trajectory_sha256", "dir"),
    }
    assert set(first["steps_by_source"]) == {"student", "correction", "program", "graph", "hook"}
    assert sum(first["reviews"].values()) == first["teacher_calls"]
    assert "episode 2/2" in err


def test_a_flag_that_overrides_an_earlier_one_says_so(capsys):
    assert main(["experience", "--store", "a", "show", "--store", "b"]) == 0
    err = capsys.readouterr().err
    assert "warning: --store was given twice, and 'b' replaces 'a'" in err
    assert "nothing has been learned in b" in err


def test_a_suite_runs_each_task_and_a_rerun_of_its_seeds_is_pointed_out(capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "end.py").write_text("finish(False)")
    command = ["sim", "--transport=local", "--program=~/end.py", "--out=~/out", "--episodes=2", "--json"]
    assert main([*command, "--task", "lift, stack", "--task", "sort"]) == 0
    out, err = capsys.readouterr()
    ran = [(each["task"], each["seed"]) for each in map(json.loads, out.splitlines())]
    assert ran == [(task, seed) for task in ("lift", "stack", "sort") for seed in (0, 1)]
    assert "all 3 tasks: 0 of 6 solved" in err and "note:" not in err
    assert [each.name for each in tmp_path.iterdir() if each.name != "runs"] == ["home"]

    assert main([*command, "--task", "lift", "--seed", "1"]) == 0
    err = capsys.readouterr().err
    assert "holds lift on 1 of these seeds" in err and "add --seed 2" in err


def test_what_a_plug_in_prints_stays_out_of_the_results(tmp_path):
    (tmp_path / "noisy.py").write_text(
        "import os\nfrom arm_harness.teacher.builtin.reviewer import BuiltinReviewer\n"
        "print('from Python')\nos.write(1, b'from a library\\n')\n"
    )
    command = [sys.executable, "-m", "arm_harness", "sim", "--transport=local", "--episodes=1", "--json"]
    command += ["--set=teacher.provider=python", "--set=teacher.model=noisy.py:BuiltinReviewer"]
    run = subprocess.run(
        [*command, "--set=teacher.max_calls=1"], capture_output=True, text=True, timeout=120, check=True
    )
    assert json.loads(run.stdout)["seed"] == 0
    assert "from Python" in run.stderr and "from a library" in run.stderr


def test_a_terminal_that_knows_only_ascii_gets_escapes_and_no_crash(monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), encoding="ascii", write_through=True)
    monkeypatch.setattr("sys.stdout", terminal)
    assert main(["--version"]) == 0
    print("café")
    assert terminal.buffer.getvalue().endswith(b"caf\\xe9\n")


def test_an_interrupt_is_heard_even_in_a_job_that_inherited_it_ignored():
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        main(["--version"])
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, before)


def test_shadow_says_in_the_terminal_what_was_missed(capfd):
    arguments = "sim --task insert --review never --shadow --seed 100 --episodes 1 --transport local --json"
    assert main(arguments.split()) == 0
    out, err = capfd.readouterr()
    result = json.loads(out)
    assert f"{result['missed_faults']} missed faults" in err
    assert f"would have refused {result['missed_faults']} of {result['skipped']} unreviewed chunks" in err
    assert result["detail"] == "peg is not seated in socket"


@pytest.mark.parametrize(("flag", "value"), [("--upstream", "127.0.0.1:8000"), ("--port", "99999")])
def test_an_error_names_the_flag_that_was_typed(capfd, flag, value):
    assert main(["serve", "--review", "never", flag, value]) == 2
    assert f": {flag}: " in capfd.readouterr().err


@pytest.mark.parametrize(
    "settings",
    [
        ("teacher.provider=python", "teacher.model=own.py:Own"),
        ("student.backend=python", "student.path=own.py:Own"),
    ],
)
def test_a_crash_in_your_own_code_names_its_line(capfd, tmp_path, settings):
    source = "import numpy\nclass Own:\n    def reset(self): pass\n    def infer(self, _): numpy.min([])\n"
    (tmp_path / "own.py").write_text(source + "    answer = infer\n")
    arguments = ["sim", "--task", "lift", "--transport", "local", *(f"--set={each}" for each in settings)]
    assert main(arguments) == 1
    assert "(own.py, line 4)" in capfd.readouterr().err


STUCK_IN_ONE_EPISODE = """
import numpy as np
from arm_harness.student.contract import Action

class Stuck:
    episodes = 0
    def reset(self):
        self.episodes += 1
    def infer(self, observation):
        stuck = self.episodes == {number}
        return Action(np.full((10, 6), 5.0 if stuck else 0.0), np.full(10, 0.08), done=not stuck)
"""


@pytest.mark.parametrize(("number", "status", "episodes"), [(1, 1, 1), (2, 0, 3), (3, 0, 3)])
def test_refusals_end_a_simulated_run_only_in_its_first_episode(capfd, tmp_path, number, status, episodes):
    (tmp_path / "stuck.py").write_text(STUCK_IN_ONE_EPISODE.format(number=number))
    arguments = "sim --task lift --review never --episodes 3 --transport local --json"
    student = ["--set=student.backend=python", "--set=student.path=stuck.py:Stuck"]
    assert main([*arguments.split(), *student]) == status
    endings = [json.loads(line)["end_reason"] for line in capfd.readouterr().out.splitlines()]
    assert (len(endings), endings[number - 1]) == (episodes, "chunks_refused")
