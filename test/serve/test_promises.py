"""Seeded sessions through the sockets of both wires. What is sent was reviewed, and every score is true."""

import time
from collections import Counter

import numpy as np
import pytest

from arm_harness.evidence.reader import Recording
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.views.comparison import compare
from arm_harness.views.groups import grouped
from serve.rig import Served, aloha, droid, libero, picture, plain, random_chunks, verdict
from student.policy_server import PolicyServer, VlaEvalServer

SERVERS = {"openpi": PolicyServer, "vla-eval": VlaEvalServer}
CHANCES = {
    "approve": 0.55,
    "resample": 0.2,
    "approve_prefix": 0.1,
    "finish": 0.05,
    "fail": 0.05,
    "reword": 0.05,
}


class Moody:
    """A teacher that does anything, and notes the rows that it approved under each instruction."""

    def start(self, seed):
        self.rng, self.calls, self.approved = np.random.default_rng(seed), 0, {}

    def answer(self, request):
        self.calls += 1
        decision = str(self.rng.choice(list(CHANCES), p=list(CHANCES.values())))
        if decision == "fail":
            return Answer(request.id, None, Usage(cost_usd=0.25), "overloaded")
        rows = request.proposal.rows[: {"approve": None, "approve_prefix": 2}.get(decision, 0)]
        self.approved |= {row.astype(np.float32).tobytes(): request.brief.instruction for row in rows}
        more = {"approve_prefix": {"prefix_steps": 2}, "reword": {"instruction": "other words"}}
        return Answer(request.id, verdict(decision, **more.get(decision, {})), Usage(cost_usd=0.25))


MOODY = Moody()


@pytest.mark.parametrize("profile", ["", "libero"])
@pytest.mark.parametrize("wire", SERVERS)
@pytest.mark.parametrize("seed", range(2))
def test_whatever_the_teacher_does_only_approved_or_still_rows_go_out_and_the_books_are_true(
    tmp_path, seed, wire, profile
):
    rng, scores, moved, results = np.random.default_rng(seed), [], Counter(), []
    MOODY.start(seed)
    more = {"teacher__model": f"{__name__}:MOODY", "teacher__max_calls": 6, "student__profile": profile}
    with (
        SERVERS[wire](random_chunks((10, 7))) as upstream,
        Served(tmp_path, upstream, wire=wire, evidence__enabled=False, **more) as served,
    ):
        client = served.client()
        if wire == "openpi":
            client.end(None)
        for episode in range(15):
            prompt, told = "first", set()
            if wire == "vla-eval":
                client.start()
            for step in range(rng.integers(1, 8 if wire == "openpi" else 30)):
                prompt, calls = f"task {step}" if rng.random() < 0.2 else prompt, MOODY.calls
                if wire == "openpi":
                    rows = client.infer(libero() | {"prompt": prompt})["actions"]
                    assert rows.shape == (10, 7)
                else:
                    rows = [client.act(step, prompt)["actions"]]
                # The runner gets the rest of a chunk under the instruction that it was asked for with.
                told = {prompt} if MOODY.calls > calls else told
                for row in rows:
                    moved[bool(row[:6].any())] += 1
                    assert not row[:6].any() or MOODY.approved[row.tobytes()] in told
            scores.append(((True, False, None)[rng.integers(3)], episode))
            client.end(scores[-1][0])
            results.append(served.result())
    assert [(each.success, each.seed) for each in results] == scores
    assert sum(each.teacher_calls for each in results) == MOODY.calls
    assert sum(each.cost_usd for each in results) == 0.25 * MOODY.calls
    assert max(each.teacher_calls for each in results) <= 6 and moved[True] and moved[False]
    assert all("held" in each.detail for each in results if each.end_reason != "finished")


JOINTS = np.array([0.0, -0.6, 0.0, -2.5, 0.0, 1.9, 0.8, 0.0])


@pytest.mark.parametrize("approvals", [0, 1])
@pytest.mark.parametrize(
    ("request_", "row", "profile", "still"),
    [
        (libero(), [0.3] * 6 + [1], "", np.zeros(6)),
        (droid(), [0.3] * 7 + [1], "", np.zeros(7)),
        (droid(), [0.3] * 7 + [1], "droid", np.zeros(7)),
        (droid(), [*JOINTS[:7] + 0.1, 1], "", JOINTS[:7]),
        (droid(), [*JOINTS[:7] + 0.1, 1], "droid-jointpos", JOINTS[:7]),
        (aloha() | {"state": np.full(14, 0.4)}, [0.9] * 13 + [1], "", np.full(6, 0.4)),
        (aloha() | {"state": np.full(14, 0.4)}, [0.9] * 13 + [1], "aloha", np.full(6, 0.4)),
        (plain() | {"state": JOINTS[:4] / 3}, [*JOINTS[:3] / 3 + 0.01, -0.8], "", JOINTS[:3] / 3),
    ],
    ids=range(8),
)
def test_an_arm_is_held_where_it_is_with_its_grip_whether_it_takes_steps_or_targets(
    tmp_path, approvals, request_, row, profile, still
):
    script = [verdict()] * approvals + [verdict("finish")]
    with (
        PolicyServer(lambda _: {"actions": np.tile(row, (30, 1))}) as upstream,
        Served(tmp_path, upstream, script, student__profile=profile, evidence__enabled=False) as served,
    ):
        client = served.client()
        held = [client.infer(request_)["actions"] for _ in range(3)][-1]
    assert held.shape == (30, len(row)) and (held[:, : len(still)] == still).all()
    assert not approvals or (held[:, -1] == row[-1]).all()


def test_a_held_client_that_resets_its_world_without_a_word_is_served_again(tmp_path):
    with (
        PolicyServer(random_chunks((10, 7))) as upstream,
        Served(tmp_path, upstream, [verdict("finish")]) as served,
    ):
        client = served.client()
        assert not any(client.infer(libero())["actions"].any() for _ in range(4))
        assert client.infer(libero() | {"observation/image": picture(7)})["actions"].all()
        assert "is a guess" in served.result().detail


@pytest.mark.parametrize("wire", SERVERS)
def test_a_score_is_kept_as_sent_or_refused(tmp_path, wire):
    with (
        SERVERS[wire](random_chunks((4, 2))) as upstream,
        Served(tmp_path, upstream, wire=wire, review="never", serve__idle_s=0.5) as served,
    ):
        client = served.client()
        kept = [(np.float32(1), True), (0, False), (np.array([True]), True)]
        for number, (score, stored) in enumerate(
            [*kept, (0.1, None), (np.nan, None), ("no", None), (2, None)]
        ):
            client.infer(plain()) if wire == "openpi" else client.act()
            time.sleep(0.6 if number == 0 else 0)
            reply, result = client.end(score), served.result()
            assert (result.success, "its success is" in result.error) == (stored, stored is None)
            assert wire == "vla-eval" or isinstance(reply, str) == (stored is None)
        reply = client.end(True)
        client.infer(plain()) if wire == "openpi" else client.act()
        assert "score was not kept" in served.lines[-1] and (wire == "vla-eval" or "not kept" in reply)


@pytest.mark.parametrize(("named", "shares", "pairs"), [(False, (200 / 3, 100 / 3), 0), (True, (50, 50), 4)])
def test_episodes_of_a_restarted_server_are_repeats_and_pairs_only_if_the_client_says_so(
    tmp_path, named, shares, pairs
):
    runs = [("never", [1, 1, 0, 0]), ("never", [1, 1]), ("always", [1, 0, 1, 0]), ("always", [0, 0])]
    with PolicyServer(random_chunks((4, 2))) as upstream:
        for review, scores in runs:
            with Served(tmp_path, upstream, review=review) as served:
                client = served.client()
                for scene, score in enumerate(scores):
                    client.infer(plain())
                    client.end(score, **({"episode_id": scene} if named else {}))
                    served.result()
    (comparison,) = compare(grouped(map(Recording.open, (tmp_path / "out").iterdir())))
    solved = comparison.differences[0]
    assert (solved.a, solved.b) == pytest.approx(shares) and solved.within_noise
    assert (comparison.pairs, comparison.repeats) == (pairs, pairs)


def test_the_largest_state_is_served_and_a_larger_one_is_refused_with_the_limit(tmp_path):
    with (
        PolicyServer(random_chunks((4, 2))) as upstream,
        Served(tmp_path, upstream, review="learned") as served,
    ):
        client = served.client()
        assert "limit of 4096" in client.infer({"state": np.zeros(4097)})
        assert "actions" in client.infer({"state": np.zeros(4096)})
        client.end(True)
        assert not served.result().error
