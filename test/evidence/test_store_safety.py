import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from arm_harness.arbiter.store import Store
from arm_harness.run import run_episodes
from evidence.recorded import contents, settings_in

KEY = "any"
WRITERS = """
import os, sys
from pathlib import Path
from arm_harness.arbiter.experience import Stage
from arm_harness.arbiter.store import Store

def learn(experience):
    experience.episodes += 1
    # Many pages, all of which differ from the last commit's, so that a torn one would show.
    experience.stages = {f"{experience.episodes}," * 20_000: Stage()}

for line in sys.stdin:
    folder, count = line.rsplit(maxsplit=1)
    if not os.fork():
        os.write(1, b"%d\\n" % os.getpid())
        for _ in range(int(count)):
            Store(Path(folder)).change("any", learn)
            os.write(1, b"saved\\n")
        os._exit(0)
    os.write(1, b"ended %d\\n" % os.wait()[1])
"""


@pytest.fixture(scope="module")
def writers():
    """Two processes, each of which forks a writer for every line that it is sent."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    pipes = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "text": True,
        "bufsize": 1,
        "env": environment,
    }
    with (
        subprocess.Popen([sys.executable, "-c", WRITERS], **pipes) as one,
        subprocess.Popen([sys.executable, "-c", WRITERS], **pipes) as two,
    ):
        for writer in (one, two):
            start(writer, "nowhere", 0)
            finish(writer)
        yield one, two


def start(writer, folder, count):
    writer.stdin.write(f"{folder} {count}\n")
    return int(writer.stdout.readline())


def finish(writer):
    """How many changes it saved, and its wait status."""
    saved = 0
    while (line := writer.stdout.readline()) == "saved\n":
        saved += 1
    return saved, int(line.split()[1])


def test_two_processes_that_share_a_new_store_lose_no_change(writers, tmp_path):
    for writer in writers:
        start(writer, tmp_path / "store", 30)
    assert [finish(writer) for writer in writers] == [(30, 0), (30, 0)]
    assert Store(tmp_path / "store").load(KEY).episodes == 60


def test_two_runs_that_share_a_store_both_teach_it(tmp_path):
    short = {"episodes": 2, "teacher.max_calls": 3, "evidence.enabled": False}
    runs = [run_episodes(settings_in(tmp_path, seed=seed, **short)) for seed in (0, 10)]
    assert len(list(zip(*runs, strict=True))) == 2
    store = Store(tmp_path / "store")
    assert store.load(*store.keys()).episodes == 4


def test_a_kill_at_any_moment_loses_at_most_the_change_under_way(writers, tmp_path):
    rng, known = random.Random(0), {}
    for attempt in range(40):
        folder = tmp_path / str(attempt // 4)
        child = start(writers[0], folder, 10_000)
        time.sleep(rng.uniform(0, 0.04 if attempt % 4 else 0.004))
        os.kill(child, signal.SIGKILL)
        saved, status = finish(writers[0])
        experience = Store(folder).load(KEY)
        assert status == signal.SIGKILL
        assert experience.episodes - known.get(folder, 0) in (saved, saved + 1)
        assert list(experience.stages) == [f"{experience.episodes}," * 20_000] * bool(experience.episodes)
        known[folder] = experience.episodes
    assert any(known.values())


def by_sql(statement):
    def damage(path):
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute(statement)

    return damage


def by_bytes(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (by_sql("PRAGMA user_version = 99"), "newer than"),
        (by_sql("PRAGMA application_id = 7"), "other program"),
        (by_sql("UPDATE experience SET body = substr(body, 1, 500)"), "damaged"),
        (by_sql("UPDATE experience SET body = json_set(body, '$.episodes', -1)"), "damaged"),
        (by_sql("DROP TABLE experience"), "no such table"),
        (by_bytes(lambda data: data[: len(data) // 2]), "damaged"),
        (by_bytes(lambda data: data[:4096] + bytes(4096) + data[8192:]), "damaged"),
        (by_bytes(lambda data: b"my notes\n" * 50), "damaged"),
    ],
)
def test_a_damaged_or_newer_store_is_refused_by_name_and_left_untouched(store, cli, tmp_path, damage, cause):
    path, export = Store(store).path, tmp_path / "export.json"
    assert cli("experience", "export", export, "--store", store)[0] == 0
    damage(path)
    before = contents(store)
    for command in (
        ["sim", "--task", "lift", "--transport", "local", "--out", tmp_path / "out"],
        ["experience"],
        ["experience", "export", tmp_path / "again.json"],
        ["experience", "import", export, "--replace"],
        ["experience", "reset"],
    ):
        status, _, err = cli(*command, "--store", store)
        assert (status, str(path) in err, cause in err, err.count("\n")) == (2, True, True, 1)
        assert contents(store) == before


def test_a_damaged_workspace_file_is_refused_by_name_and_left_untouched(store, cli):
    Path(store, "workspace.json").write_text(json.dumps({"version": 99}))
    before = contents(store)
    status, _, err = cli("experience", "reset", "--store", store)
    assert (status, "workspace.json has format 99" in err, contents(store)) == (2, True, before)
