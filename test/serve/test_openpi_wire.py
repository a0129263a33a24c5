"""`serve` between an openpi client and an openpi server."""

import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from arm_harness.control.chunk import Receipt
from arm_harness.control.primitives import Grip, MoveBy
from arm_harness.evidence.reader import Recording
from arm_harness.harness.events import Command
from arm_harness.student.openpi import pack
from arm_harness.teacher.offer import Offer
from serve.rig import Served, aloha, droid, libero, picture, plain, random_chunks, verdict
from student.policy_server import PolicyServer
from teacher.provider_server import ProviderServer, Says, reply_text


@pytest.mark.parametrize("review", ["always", "never"])
@pytest.mark.parametrize(
    ("request_", "shape", "rows", "cameras", "state_values"),
    [
        (libero(), (10, 7), 5, ["image", "wrist_image"], 8),
        (droid(), (15, 8), 8, ["exterior_image_1_left", "wrist_image_left"], 8),
        (aloha(), (50, 14), 25, ["cam_high", "cam_left_wrist", "cam_right_wrist"], 14),
        (plain(), (1, 12, 4), 12, ["image"], 2),
        (plain(), (4,), 1, ["image"], 2),
    ],
    ids=["libero", "droid", "aloha", "batched", "one row"],
)
def test_requests_metadata_and_chunks_pass_bit_for_bit(
    tmp_path, review, request_, shape, rows, cameras, state_values
):
    policy = random_chunks(shape)
    metadata = {"reset_pose": np.arange(6.0)}
    with PolicyServer(policy, metadata) as upstream, Served(tmp_path, upstream, review=review) as served:
        client = served.client()
        answers = [client.infer(request_) for _ in range(2)]
        client.socket.close()
        result = served.result()
    assert pack(client.metadata) == pack(metadata) and upstream.frames == [pack(request_)] * 2
    assert list(map(pack, answers)) == list(map(pack, policy.given))
    assert (result.steps, result.success, result.end_reason, result.error) == (2 * rows, None, "finished", "")
    commands = [event for event in Recording.open(Path(result.dir)).events() if isinstance(event, Command)]
    assert np.array_equal(commands[0].chunk.rows, policy.given[0]["actions"].reshape(-1, shape[-1]))
    assert result.teacher_calls == (2 if review == "always" else 0)
    for asked in served.asked:
        assert [image.name for image in asked.observation.images] == cameras
        assert np.array_equal(asked.observation.images[-1].rgb, picture(2 if len(cameras) > 1 else 0))
        assert len(asked.observation.state) == state_values and "correct" not in Offer.of(asked).decisions


@pytest.mark.parametrize(
    "request_",
    [{"image": picture(0)}, {"state": [0.5]}, {"prompt": "\0 \x1b[2J ../ \u62ff\u8d77"}, {}],
    ids=["no state", "no picture", "odd prompt", "empty"],
)
def test_a_request_needs_none_of_the_usual_parts(tmp_path, request_):
    with (
        PolicyServer(lambda _: {"actions": [[1, 2]] * 3}) as upstream,
        Served(tmp_path, upstream, review="learned") as served,
    ):
        client = served.client()
        for _ in range(2):
            assert [client.infer(request_) for _ in range(2)] == [{"actions": [[1, 2]] * 3}] * 2
            client.end(True)
            result = served.result()
            assert (result.steps, result.error, Path(result.dir).parent) == (6, "", tmp_path / "out")


class Echo:
    def reset(self):
        pass

    def infer(self, request):
        return {"actions": np.tile(request["state"], (3, 1))}


def test_a_python_policy_gets_the_clients_own_request(tmp_path):
    with Served(tmp_path, None, student__backend="python", student__path=f"{__name__}:Echo") as served:
        assert served.client().infer(plain(0.25))["actions"].tolist() == [[0.25, 0.0]] * 3


def test_the_teacher_may_cut_short_sample_again_and_reword_for_a_while(tmp_path):
    script = [
        verdict("approve_prefix", prefix_steps=3),
        verdict("resample"),
        verdict(),
        verdict("reword", instruction="pull the handle"),
    ]
    policy = random_chunks((10, 4))
    with PolicyServer(policy) as upstream, Served(tmp_path, upstream, script) as served:
        client = served.client()
        answers = [client.infer(plain())["actions"] for _ in range(12)]
    assert answers[0].tobytes() == policy.given[0]["actions"][:3].tobytes()
    assert answers[1].tobytes() == policy.given[2]["actions"].tobytes()
    assert answers[2].tobytes() == policy.given[4]["actions"].tobytes()
    prompts = [heard["prompt"] for heard in upstream.heard]
    assert (prompts[3], prompts[4], prompts[-1]) == ("open the drawer", "pull the handle", "open the drawer")


def test_a_model_reviews_two_arms_by_their_pictures_and_is_offered_only_what_can_be_done(tmp_path):
    policy, replies = (
        random_chunks((50, 14)),
        [Says(reply_text(verdict(each))) for each in ("resample", "approve")],
    )
    with (
        ProviderServer(*replies) as model,
        PolicyServer(policy) as upstream,
        Served(
            tmp_path, upstream, serve__instruction="Fold the towel", **model.settings("openai-compatible")
        ) as served,
    ):
        assert pack(served.client().infer(aloha())) == pack(policy.given[1])
    told = json.dumps(model.heard[0].body)
    assert "Fold the towel" in told and len(model.heard[0].pictures) == 3
    assert "resample" in told and "approve_prefix" not in told and "move_by" not in told


def test_a_client_that_runs_a_fixed_number_of_rows_never_gets_fewer_nor_invented_ones(tmp_path):
    policy = random_chunks((10, 7))
    script = [verdict("approve_prefix", prefix_steps=2)]
    with PolicyServer(policy) as upstream, Served(tmp_path, upstream, script) as served:
        answer = served.client().infer(libero())
    assert pack(answer) == pack(policy.given[1])
    assert "number of rows" in str(served.asked[1].last.refusal) and "runs 5 rows" in served.lines[0]


def test_with_a_profile_a_cut_chunk_is_padded_with_rows_that_hold_still(tmp_path):
    policy = random_chunks((10, 7))
    script = [verdict("approve_prefix", prefix_steps=2)]
    with (
        PolicyServer(policy) as upstream,
        Served(tmp_path, upstream, script, student__profile="libero") as served,
    ):
        actions = served.client().infer(libero())["actions"]
    given = policy.given[0]["actions"]
    assert actions.shape == (10, 7) and actions[:2].tobytes() == given[:2].tobytes()
    assert not actions[2:, :6].any() and (actions[2:, 6] == given[1, 6]).all()
    assert upstream.frames == [pack(libero())]
    seen = served.asked[0].observation
    assert np.array_equal(seen.image("front").rgb, picture(1)[:, ::-1])
    assert seen.arm.tool.position_m == pytest.approx([0.46, 0, 0.258])


def test_a_correction_is_sent_in_the_worlds_own_rows_over_as_many_requests_as_it_takes(tmp_path):
    shut = {"actions": np.tile(np.array([0, 0, 0, 0, 0, 0, 1], np.float32), (10, 1))}
    # The second is the second look, by which the teacher shows itself to be exact.
    script = [verdict(), *[verdict("correct", correction=(MoveBy(dx_m=0.06), Grip(0.08)))] * 2]
    with (
        PolicyServer(lambda _: shut) as upstream,
        Served(tmp_path, upstream, script, student__profile="libero") as served,
    ):
        client = served.client()
        answers = [client.infer(libero())["actions"] for _ in range(5)]
        client.end(None)
        events = Recording.open(Path(served.result().dir)).events()
    # This client's arm never moves, so it falls short by the whole correction.
    error_m = max(event.tracking_error_m for event in events if isinstance(event, Receipt))
    assert {(actions.shape, actions.dtype.name) for actions in answers} == {((10, 7), "float32")}
    ran = np.vstack([actions[:5] for actions in answers[1:]])
    assert ran[:, 0].sum() * 0.05 * 0.235 == pytest.approx(0.06) and np.abs(ran).max() <= 1
    assert ran[:, 6].tolist() == [1] * 8 + [-1] * 12 and len(upstream.heard) == 2
    assert error_m == pytest.approx(0.06)


def test_recovery_takes_a_described_world_back_to_where_the_teacher_last_saw_it_go_well(tmp_path):
    onwards = {"actions": np.tile([0.5, 0, 0, 0, 0, 0, -1], (10, 1))}

    def judge(request):
        failing = request.observation.arm.tool.position_m[0] > 0.47
        return replace(verdict(), last_outcome="error" if failing else "ok")

    with (
        PolicyServer(lambda _: onwards) as upstream,
        Served(tmp_path, upstream, [judge] * 99, student__profile="libero") as served,
    ):
        client, xs_m = served.client(), [-0.2]
        while len(xs_m) < 60 and (len(xs_m) < 3 or xs_m[-1] > -0.195):
            xs_m.append(xs_m[-1] + client.infer(libero(xs_m[-1]))["actions"][:5, 0].sum() * 0.05 * 0.235)
    assert max(xs_m) > -0.15 and xs_m[-1] == pytest.approx(-0.2, abs=0.005)


def test_rows_from_the_teacher_that_are_out_of_bounds_are_never_sent(tmp_path):
    policy = random_chunks((10, 7))
    script = [verdict("correct", correction_rows=((5.0, 0, 0, 0, 0, 0, -1),))]
    with (
        PolicyServer(policy) as upstream,
        Served(tmp_path, upstream, script, student__profile="libero") as served,
    ):
        assert pack(served.client().infer(libero())) == pack(policy.given[1])
    assert "bound 1" in str(served.asked[1].last.refusal)


def test_a_new_prompt_a_reset_or_a_silence_ends_an_episode_and_that_is_called_a_guess(tmp_path):
    with (
        PolicyServer(random_chunks((4, 2))) as upstream,
        Served(tmp_path, upstream, review="never", serve__idle_s=1.5) as served,
    ):
        client = served.client()
        for x, prompt in [(0, "a"), (1, "a"), *((x, "b") for x in (1, 2, 3, 4, 5, 1.2, 2))]:
            assert "actions" in client.infer(plain(x, prompt))
        time.sleep(1.6)
        assert "actions" in client.infer(plain(2.1, "b"))
        results = [served.result() for _ in range(3)]
    assert {(each.end_reason, each.success) for each in results} == {("guessed_end", None)}
    assert [(each.task, each.chunks, each.error) for each in results] == [
        ("a", 2, ""),
        ("b", 5, ""),
        ("b", 2, ""),
    ]


def test_a_client_that_scores_earns_released_chunks_but_not_for_a_wild_last_row_or_a_new_task(tmp_path):
    def policy(heard):
        actions = np.full((10, 2), 0.1 + 0.01 * heard["state"][0])
        actions[9] += heard.get("last_row", 0)
        return {"actions": actions}

    with (
        PolicyServer(policy) as upstream,
        Served(tmp_path, upstream, review="learned", serve__rows=5) as served,
    ):
        client, results = served.client(), []
        for episode in range(12):
            for step in range(10):
                client.infer(plain(0.1 * step + 0.001 * episode))
            assert client.end(True) == {}
            results.append(served.result())
        for step, more in enumerate([{}, {"prompt": "shut it"}, {}, {}, {}, {"last_row": 10**6}]):
            client.infer(plain(0.1 * step) | more)
    assert all(each.success and each.chunks == 10 for each in results) and len(upstream.heard) == 126
    assert results[-1].teacher_calls <= results[0].teacher_calls / 2
    assert (
        "shut it" in [each.brief.instruction for each in served.asked]
        and served.asked[-1].proposal.rows.max() > 1e5
    )
