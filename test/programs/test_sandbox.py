from contextlib import closing
from pathlib import Path

import pytest

from arm_harness.util.sandbox import MAX_SOURCE_CHARS, Sandbox, SandboxError


@pytest.fixture(scope="module")
def sandbox():
    with closing(Sandbox(cpu_s=0.3, memory_mb=8)) as made:
        yield made


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("while True:\n    pass", "300 ms of CPU"),
        ("try:\n    while True: pass\nexcept BaseException:\n    pass", "300 ms of CPU"),
        ("x = []\nwhile True:\n    x.append('a' * 3_000_000)", "8 MB of memory"),
        ("10 ** 10 ** 10", "line 1: .*8 MB of memory"),
        ("def f(): f()\nf()", "RecursionError"),
        ("x = 1\nopen('notes.txt').read()", "line 2: open is not allowed"),
        ("import os\nos.environ", "line 2: os.environ is not allowed"),
        ("import socket", "line 1: importing socket is not allowed"),
        ("import time\ntime.sleep(100)", "line 2: .* is not allowed"),
        ("import time\ntime.time()", "line 2: .* is not allowed"),
        ("# é € ü\n# é € ü\nech0(1)", "line 3: unknown function 'ech0'; did you mean 'echo'"),
        ("x = nothing", "line 1: NameError"),
        ("x = 1\nx = (", "line 2: SyntaxError"),
        ("def f():\n    return 1 / 0\nf()", "line 2: ZeroDivisionError"),
        ("(" * 3000 + ")" * 3000, "nested"),
        ("#" * (MAX_SOURCE_CHARS + 1), "over the limit"),
        ("a = [1]\nfor i in range(12):\n    a = [a] * 10\necho(a)", "line 4: a value is over the limit"),
        ("a = []\nfor i in range(5000):\n    a = [a]\necho(a)", "line 4: a value is over the limit"),
        ("echo(10 ** 400)", "64 bits"),
        ("echo({1, 2})", "can leave the sandbox"),
    ],
    ids=lambda text: text[:24],
)
def test_bad_code_ends_in_one_clear_line_and_the_sandbox_lives_on(sandbox, source, message):
    with pytest.raises(SandboxError, match=message):
        sandbox.run(source, {"echo": print})
    heard = []
    sandbox.run("import math\nsay = echo\nsay(math.floor(2.5))", {"echo": heard.append})
    assert heard == [2]


def test_code_cannot_catch_a_function_s_refusal(sandbox):
    def refuse():
        raise SandboxError("no")

    heard = []
    with pytest.raises(SandboxError, match="line 2: no"):
        sandbox.run(
            "try:\n    refuse()\nexcept BaseException:\n    echo(1)", {"refuse": refuse, "echo": heard.append}
        )
    assert heard == []


def test_one_run_sees_nothing_of_another(sandbox):
    sandbox.run("secret = 1")
    with pytest.raises(SandboxError, match="NameError"):
        sandbox.run("secret")


def test_a_notebook_keeps_the_changes_of_the_calls_that_succeed(sandbox):
    sandbox.run(
        "def count(spin, notebook):\n    notebook['n'] += 1\n    while spin: pass\n    return notebook['n']"
    )
    notebook = {"n": 0}
    assert sandbox.call("count", False, notebook=notebook) == 1
    with pytest.raises(SandboxError, match="CPU"):
        sandbox.call("count", True, notebook=notebook)
    assert sandbox.call("count", False, notebook=notebook) == 2
    assert notebook == {"n": 2}


def test_printing_is_kept_short_and_off_the_terminal(sandbox, capfd):
    sandbox.run("for i in range(1000):\n    print(i)")
    assert sandbox.printed.endswith("999\n")
    assert len(sandbox.printed) == 400
    assert capfd.readouterr().out == ""


@pytest.mark.skipif(not Path("/proc/self/environ").exists(), reason="needs /proc")
def test_the_worker_is_another_process_without_our_keys_and_ends_on_close(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-for-this-test")
    with closing(Sandbox(cpu_s=1.0)) as sandbox:
        sandbox.run("x = 1")
        worker = Path(f"/proc/{sandbox._session.worker_pid}")
        assert b"sk-made-up" not in (worker / "environ").read_bytes()
    assert not worker.exists() or "Z" in (worker / "stat").read_text().split()
