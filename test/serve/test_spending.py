"""A budget, --resume and the teacher's grades, through the server's socket."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from arm_harness.arbiter.store import Store
from arm_harness.evidence.reader import Recording
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.replies import Verdict
from arm_harness.teacher.request import GRADING
from arm_harness.views.progress import episode_line, summary_line
from serve.rig import Served, libero, random_chunks, verdict
from student.policy_server import PolicyServer


class Dollar:
    calls = 0

    def answer(self, request):
        Dollar.calls += 1
        return Answer(request.id, verdict(), Usage(output=100))


@pytest.fixture
def paid(tmp_path):
    Dollar.calls, model = 0, f"{__name__}:Dollar"
    (tmp_path / "prices.yaml").write_text(f'models: {{"{model}": {{input: 0, output: 10000}}}}')
    return {
        "teacher__model": model,
        "teacher__prices": f"{tmp_path}/prices.yaml",
        "teacher__max_output_tokens": 100,
    }


def play(client, chunks=4):
    """How many of the answers moved the arm."""
    answers = [client.infer(libero())["actions"] for _ in range(chunks)]
    client.end(True)
    return sum(bool(np.any(rows[:, :6])) for rows in answers)


def test_clients_share_the_budget_and_are_held_still_once_it_is_spent_until_a_resume(tmp_path, paid):
    with PolicyServer(random_chunks((10, 7))) as upstream:
        with Served(tmp_path, upstream, budget=10, **paid) as served:
            clients = [served.client() for _ in range(3)]
            with ThreadPoolExecutor() as threads:
                moved = sum(threads.map(lambda client: play(client) + play(client), clients))
            results = [served.result() for _ in range(6)]
        assert moved == Dollar.calls == sum(each.cost_usd for each in results) == 10
        for each in results:
            is_whole = each.teacher_calls == 4
            assert (each.success, each.end_reason == "budget") == (
                (True, False) if is_whole else (None, True)
            )
        with Served(tmp_path, upstream, budget=16, resume=True, **paid) as served:
            client = served.client()
            assert [play(client), play(client)] == [4, 2]
            assert [served.result().seed, served.result().seed] == [6, 7]


def test_only_an_unscored_episode_is_graded_and_a_grade_is_never_a_score(tmp_path):
    grades = [Verdict("end", False, "ok", is_done, "seen", "finish") for is_done in (True, False)]
    script = [verdict(), verdict(), grades[0], verdict(), grades[1], verdict(), verdict("unsure")]
    with (
        PolicyServer(random_chunks((10, 7))) as upstream,
        Served(tmp_path, upstream, script, grade=True) as served,
    ):
        client, results = served.client(), []
        for success in (True, None, None, None):
            client.infer(libero())
            client.end(success)
            results.append(served.result())
    found = [(each.success, each.teacher_grade, each.teacher_calls) for each in results]
    assert found == [(True, "", 1), (None, "solved", 2), (None, "failed", 2), (None, "unsure", 2)]
    assert [GRADING in str(each.hints) for each in served.asked].count(True) == 3
    assert "unscored" in episode_line(results[1], 2) and "teacher's grade: solved" in episode_line(
        results[1], 2
    )
    assert "1 of 1 solved, 3 unscored" in summary_line(results) and "not scores" in summary_line(results)
    store = Store(Path(served.settings.store))
    assert store.load(*store.keys()).scored == 1
    recorded = Recording.open(Path(results[1].dir)).summary.result
    assert (recorded.success, recorded.extra("teacher_grade")) == (None, "solved")
