"""Trust belongs to the student, the teacher and the rows that earned it."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

from arm_harness.run import run_episodes
from arm_harness.settings.load import load_settings
from serve.rig import Served, plain, verdict
from student.policy_server import PolicyServer

CHUNKS = 12
LAYOUTS = itertools.count()
TEACHER = """
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.replies import Verdict

class Teacher:
    def answer(self, request):
        return Answer(request.id, Verdict("go", False, "ok", True, "{}", "approve"), Usage())
"""


def policy(request):
    return {"actions": np.full((8, 2), request["state"][0], np.float32)}


def reviews(served, client):
    """One episode's calls, by reason."""
    offset = 1e-4 * next(LAYOUTS)
    for step in range(CHUNKS):
        assert "actions" in client.infer(plain(0.01 * step + offset))
    client.end(True)
    return {each.name: each.count for each in served.result().reviews}


def taught(served):
    client = served.client()
    spent = [reviews(served, client) for _ in range(6)]
    assert sum(spent[-1].values()) < CHUNKS / 2 and "check" not in spent[-1]
    return client


def serving(folder, upstream, **more):
    return Served(folder, upstream, **{"review": "plain", "serve.rows": 4, "evidence.enabled": False} | more)


def test_a_server_that_says_that_it_is_another_starts_afresh_and_the_first_loses_nothing(tmp_path):
    with PolicyServer(policy, {"step": 1, "name": "a"}) as upstream, serving(tmp_path, upstream) as served:
        taught(served)
        upstream.metadata = {"step": 2, "name": "a"}
        assert reviews(served, served.client()) == {"first_episode": CHUNKS}
        upstream.metadata = {"name": "a", "step": 1}
        client = served.client()
        assert [sum(reviews(served, client).values()) for _ in range(3)][-1] < CHUNKS / 2


@pytest.mark.parametrize("frozen", [False, True])
def test_a_new_connection_checks_the_trust_of_a_server_that_says_nothing(tmp_path, frozen):
    rng = np.random.default_rng(0)

    def sampling(heard):
        """A student that repeats itself would not be sampled again, and the episode would end."""
        actions = policy(heard)["actions"]
        return {"actions": actions + rng.normal(0, 1e-5, actions.shape)}

    with PolicyServer(sampling) as upstream:
        with serving(tmp_path, upstream) as served:
            taught(served)
        with serving(tmp_path, upstream, frozen=frozen) as served:
            for client in (served.client() for _ in range(2)):
                assert "check" in reviews(served, client)
                reviews(served, client)
                assert "check" not in reviews(served, client)
        with serving(
            tmp_path, upstream, frozen=frozen, script=[verdict(), verdict("resample")] * 12
        ) as served:
            assert sum(reviews(served, served.client()).values()) >= 2 * CHUNKS - 1


def test_other_rows_or_an_edited_teacher_start_afresh_but_an_edit_during_a_run_changes_nothing(tmp_path):
    file = tmp_path / "judge.py"
    file.write_text(TEACHER.format("fine"))
    own = {"teacher.model": f"{file}:Teacher"}
    with PolicyServer(policy) as upstream:
        with serving(tmp_path, upstream, **own) as served:
            client = taught(served)
            with serving(tmp_path, upstream, **own, **{"serve.rows": 2}) as other:
                assert reviews(other, other.client()) == {"first_episode": CHUNKS}
            file.write_text(TEACHER.format("all is well"))
            assert "first_episode" not in reviews(served, client)
        with serving(tmp_path, upstream, **own) as served:
            assert reviews(served, served.client()) == {"first_episode": CHUNKS}


def test_a_students_file_that_is_edited_during_a_run_is_not_credited(tmp_path):
    file = tmp_path / "still.py"
    file.write_text(
        "import numpy as np\nfrom arm_harness.student.contract import Action\n"
        "class Still:\n    def reset(self): pass\n"
        "    def infer(self, seen): return Action(np.zeros((5, 6)), np.full(5, 0.08), done=True)\n"
    )
    flags = {"student.backend": "python", "student.path": f"{file}:Still", "review": "never", "episodes": 2}
    settings = load_settings(flags=flags | {"store": str(tmp_path / "store"), "out": str(tmp_path / "out")})
    known_as = []
    for result in itertools.chain(run_episodes(settings), itertools.islice(run_episodes(settings), 1)):
        known_as.append(json.loads(Path(result.dir, "summary.json").read_text())["identity"])
        file.write_text(f"{file.read_text()}# edited\n")
    assert known_as[0] == known_as[1] != known_as[2]
