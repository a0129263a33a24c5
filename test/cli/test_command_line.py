import io
import json
import signal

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
    ],
)
def test_bad_input_is_status_2_and_one_line(capsys, tmp_path, transport, arguments, words):
    assert main(["sim", "--transport", transport, *arguments.split()]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert words in err
    assert not list(tmp_path.iterdir())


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
