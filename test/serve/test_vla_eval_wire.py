"""`serve` behind vla-eval's wire, with a policy on the same wire or on another."""

import numpy as np
import pytest

from serve.rig import Served, libero, picture, random_chunks, verdict
from student.policy_server import PolicyServer, VlaEvalServer


def test_a_chunk_is_reviewed_once_and_handed_out_a_row_a_message_and_the_runner_scores(tmp_path):
    policy, hello = (
        random_chunks((4, 7)),
        {"model_server": "Mine", "observation_params": {"send_state": True}},
    )
    with VlaEvalServer(policy, hello) as upstream, Served(tmp_path, upstream, wire="vla-eval") as served:
        runner = served.client()
        runner.start()
        rows = np.array([runner.act(step)["actions"] for step in range(6)])
        runner.end(True)
        result = served.result()
    assert runner.hello == hello
    assert rows.tobytes() == np.vstack([each["actions"] for each in policy.given])[:6].tobytes()
    assert (result.task, result.success, result.steps, result.teacher_calls) == (
        "open-the-drawer",
        True,
        6,
        2,
    )
    heard = {message.type: message.payload for message in upstream.heard}
    assert heard["hello"]["benchmark"] == "bench:Mine"
    assert heard["episode_start"] == {"task": {"name": "open the drawer"}}
    assert heard["observation"]["states"][1] == 0.004


def test_a_chunk_that_is_cut_short_asks_the_policy_again_after_its_last_approved_row(tmp_path):
    policy, script = random_chunks((4, 7)), [verdict("approve_prefix", prefix_steps=1)]
    with VlaEvalServer(policy) as upstream, Served(tmp_path, upstream, script, "vla-eval") as served:
        runner = served.client()
        runner.start()
        rows = [runner.act(step)["actions"].tolist() for step in range(2)]
    assert rows == [each["actions"][0].tolist() for each in policy.given]


def test_an_episode_that_the_runner_drops_has_failed(tmp_path):
    with (
        VlaEvalServer(random_chunks((4, 7))) as upstream,
        Served(tmp_path, upstream, wire="vla-eval") as served,
    ):
        runner = served.client()
        for name in ("dropped", "whole"):
            runner.start(name)
            assert "actions" in runner.act()
        runner.end(True)
        dropped, whole = (served.result() for _ in range(2))
    assert (dropped.success, dropped.end_reason) == (False, "client_error") and "episode_end" in dropped.error
    assert (whole.task, whole.success) == ("whole", True)


def test_no_answer_waits_for_more_than_three_reviews(tmp_path):
    policy, script = random_chunks((4, 7)), [verdict("unsure")] * 4
    with VlaEvalServer(policy) as upstream, Served(tmp_path, upstream, script, "vla-eval") as served:
        runner = served.client()
        runner.start()
        assert not runner.act()["actions"].any() and len(served.asked) == 3
        assert runner.act()["actions"].tobytes() == policy.given[4]["actions"][0].tobytes()


def test_a_server_with_a_history_gets_each_observation_or_is_refused_by_name(tmp_path):
    more = {"wire": "vla-eval", "student__buffered_rows": 4}
    with VlaEvalServer(random_chunks((7,))) as upstream:
        with Served(tmp_path, upstream, review="never", **more) as served:
            runner = served.client()
            for step in range(8):
                runner.act(step)
        heard = [each.payload["states"][1] for each in upstream.heard if each.type == "observation"]
        assert heard == [0.001 * step for step in range(8)]
        upstream.metadata = {"model_server": "VLANeXtModelServer"}
        with Served(tmp_path, upstream, **more) as served:
            assert "buffered_rows must be 1" in served.client().hello["error"]


def test_a_profile_puts_a_vla_eval_observation_under_an_openpi_policys_keys(tmp_path):
    policy = random_chunks((10, 7))
    with (
        PolicyServer(policy) as upstream,
        Served(tmp_path, upstream, wire="vla-eval", student__profile="libero") as served,
    ):
        runner = served.client()
        runner.start()
        rows = [runner.act(step)["actions"] for step in range(6)]
    assert runner.hello["observation_params"]["send_wrist_image"]
    assert runner.hello["observation_params"]["quat_no_antipodal"]
    heard = upstream.heard[0]
    assert heard.keys() == libero().keys() and heard["prompt"] == "open it"
    # It is enlarged from 32 px and not mirrored again, so the middle of a corner pixel keeps its colour.
    assert heard["observation/wrist_image"][3, 3].tolist() == picture(2)[0, 0].tolist()
    assert heard["observation/state"] == pytest.approx(libero()["observation/state"])
    assert rows[5].tobytes() == policy.given[1]["actions"][0].tobytes()


def test_an_openpi_client_reaches_a_vla_eval_policy_with_no_profile(tmp_path):
    policy = random_chunks((10, 7))
    with VlaEvalServer(policy) as upstream, Served(tmp_path, upstream) as served:
        actions = served.client().infer(libero())["actions"]
    heard = upstream.heard[-1].payload
    assert np.array_equal(heard["images"]["wrist_image"], picture(2)) and heard["states"].shape == (8,)
    assert actions.tobytes() == policy.given[0]["actions"].tobytes()
