"""Requests and answers as the field's clients and servers write them, and frames that nobody would."""

import io
import time
import tracemalloc

import msgpack
import numpy as np
import pytest
from PIL import Image

from arm_harness.student import openpi, vla_eval
from arm_harness.student.frames import MalformedFrame
from arm_harness.student.requests import read_request
from serve.rig import Served, libero, picture, plain, random_chunks, verdict
from student.policy_server import PolicyServer, VlaEvalServer
from teacher.provider_server import ProviderServer

RGB = picture(0)
ROWS = np.full((10, 7), 0.5, np.float32)


def file_of(rgb, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, kind)
    return file.getvalue()


@pytest.mark.parametrize(
    ("fields", "cameras"),
    [
        ({"images": {"top": file_of(RGB)}}, ["top"]),
        ({"images": {"top": [file_of(picture(1))] * 9 + [file_of(RGB)]}}, ["top_9"]),
        ({"video.front": np.stack([picture(1), RGB])[None]}, ["front"]),
        ({"image": RGB.tolist(), "wrist_bgr": RGB[:, :, ::-1]}, ["image", "wrist_bgr"]),
        ({"examples": [{"image": [RGB, RGB]}]}, ["image_0", "image_1"]),
        ({"sensor_data/base/rgb": RGB, "sensor_data/hand/rgb": RGB}, ["base_rgb", "hand_rgb"]),
        ({"depth_camera": {"rgb": RGB, "depth": RGB[:, :, :1], "mask": RGB}}, ["rgb"]),
        ({"previous_actions": ROWS[None], "history": ROWS[None], "plan": np.ones((1, 50, 32))}, []),
    ],
)
def test_cameras_are_found_and_nothing_else_is_taken_for_one(fields, cameras):
    contents = read_request(openpi.unpack(openpi.pack(fields)))
    assert list(contents.pictures) == cameras and not len(contents.state) and not contents.unread
    assert all(np.array_equal(rgb, RGB) for rgb in contents.pictures.values())


@pytest.mark.parametrize(
    "fields",
    [
        {"state": np.array([[[9, 9, 9], [1, 2, 3]]]), "prompt": [["old", "lift"]]},
        {"state": [[1, 2, 3]], "task": np.array(["lift"])},
        {
            "state.arm": [[[9, 9], [1, 2]]],
            "state.gripper": [[[9], [3]]],
            "annotation.human.action.text": ["lift"],
        },
        {"qpos": np.array([[1], [2], [3]]).T, "last_action": np.ones(3), "timestamp": 1e9, "lang": b"lift"},
        {"state": np.array([[1], [2], [3]]), "prompt": "lift"},
    ],
)
def test_of_a_batch_or_a_history_the_latest_state_and_instruction_are_taken(fields):
    contents = read_request(fields)
    assert (contents.state.tolist(), contents.instruction) == ([1, 2, 3], "lift")


def test_listed_instructions_make_episodes_are_reworded_in_their_list_and_what_was_read_is_said_once(
    tmp_path,
):
    script = [verdict("reword", instruction="pull")]
    with PolicyServer(lambda _: ROWS) as upstream, Served(tmp_path, upstream, script) as served:
        client = served.client()
        for task in ("open", "shut"):
            request = {
                "images": {"top": file_of(RGB, "JPEG")},
                "prompt": [task],
                "previous_actions": ROWS[None],
            }
            assert openpi.pack(client.infer(request)) == openpi.pack(ROWS)
        assert served.result().task == "open"
    assert [each["prompt"] for each in upstream.heard] == [["open"], ["pull"], ["shut"]]
    assert [each.brief.instruction for each in served.asked] == ["open", "open", "shut"]
    (line,) = served.lines
    assert (
        "pictures: top 32x32; state: none; instruction: prompt; left out: previous_actions; actions: 10"
        in line
    )


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"prompt": "lift", "top": file_of(RGB)[:60]}, "top cannot be read"),
        ({"prompt": "lift", "image": RGB, "wrist_image": RGB.tobytes()}, "wrist_image cannot be read"),
        ({"prompt": "lift", "depth": RGB}, "no picture; left out: depth"),
        ({"wish": "lift", "image": RGB}, "serve.instruction; left out: wish"),
    ],
)
def test_a_model_is_never_asked_without_its_pictures_or_its_task(tmp_path, fields, words):
    with (
        ProviderServer() as model,
        PolicyServer(lambda _: ROWS) as upstream,
        Served(tmp_path, upstream, **model.settings("openai-compatible")) as served,
    ):
        assert words in served.client().infer(fields) and not model.heard


def test_worlds_that_take_turns_on_one_connection_are_kept_apart(tmp_path):
    with (
        PolicyServer(lambda _: ROWS) as upstream,
        Served(tmp_path, upstream, teacher__before_images=True) as served,
    ):
        client = served.client()
        for world in (0, 1, 0, 1, 1):
            client.infer(plain() | {"env_id": np.int64(world), "image": picture(world)})
        client.end(False, env_id=0)
        first = served.result()
        client.socket.close()
        results = [first, served.result()]
    assert [(each.chunks, each.success) for each in results] == [(2, False), (3, None)]
    for asked in served.asked[2:]:
        assert np.array_equal(asked.before[0].rgb, asked.observation.images[0].rgb)


@pytest.mark.parametrize(
    ("reset", "reply"),
    [
        ({"endpoint": "reset"}, "reset successful"),
        ({"reset": True, "prompt": "x"}, {}),
        ({"type": "reset"}, {"ok": True}),
    ],
)
def test_a_dialects_reset_is_passed_on_and_ends_the_episode_and_its_ping_does_not(tmp_path, reset, reply):
    def answer(heard):
        return {"data": {"action": ROWS}} if "image" in heard else reply

    with PolicyServer(answer) as upstream, Served(tmp_path, upstream) as served:
        client = served.client()
        for _ in range(2):
            for _ in range(2):
                assert client.infer(plain() | {"endpoint": "infer"})["data"]["action"].all()
                assert client.infer({"type": "ping"}) == reply
            assert client.infer(reset) == reply
            result = served.result()
            assert (result.chunks, result.end_reason, result.error) == (2, "finished", "")
    assert upstream.frames.count(openpi.pack(reset)) == 2


def test_actions_cannot_slip_past_the_teacher_in_the_reply_to_a_command(tmp_path):
    with PolicyServer(lambda _: {"actions": ROWS}) as upstream, Served(tmp_path, upstream) as served:
        assert "nothing to judge by" in served.client().infer({"command": "next"})


@pytest.mark.parametrize("error", [{"error": "no GPU"}, {"ok": False, "error": {"message": "no GPU"}}])
def test_an_error_in_a_map_is_named_and_reaches_the_client_as_it_came(tmp_path, error):
    with PolicyServer(lambda _: error) as upstream, Served(tmp_path, upstream) as served:
        assert served.client().infer(plain()) == error and "no GPU" in served.result().error


def test_a_policy_that_hangs_up_during_a_review_is_connected_to_again_unless_it_is_another(tmp_path):
    def slowly(metadata):
        def review(_):
            upstream.metadata = metadata
            upstream.connections[-1].close()
            time.sleep(0.1)
            return verdict()

        return review

    with (
        PolicyServer(lambda _: ROWS) as upstream,
        Served(tmp_path, upstream, [slowly({}), slowly({"step": 2})]) as served,
    ):
        client = served.client()
        assert client.infer(plain()).all() and client.infer(plain()).all()
        assert "other metadata" in client.infer(plain())


def odd_value(rng, depth=0):
    words = [
        "image",
        "state",
        "prompt",
        "episode_end",
        "success",
        "env_id",
        "reset",
        "type",
        "task",
        "metrics",
        3,
        None,
    ]
    if depth < 3 and rng.random() < 0.45:
        items = [odd_value(rng, depth + 1) for _ in range(rng.integers(4))]
        return items if rng.random() < 0.4 else {words[rng.integers(len(words))]: each for each in items}
    shape = rng.choice([0, 1, 3, 8, 20], rng.integers(5))
    array = np.ones(shape, rng.choice(["f2", ">f8", "u1", "i8", "c8", "?", "S2", "U2", "M8[s]"]))
    plain_values = [
        None,
        True,
        2**63,
        np.nan,
        1e300,
        "",
        "/9j/\0",
        "reset",
        b"\x89PNG",
        "\x1b[2J\n",
        file_of(RGB),
    ]
    return array if rng.random() < 0.4 else plain_values[rng.integers(len(plain_values))]


def odd_frame(rng, wire):
    fields = libero() if rng.random() < 0.5 else {}
    while not isinstance(more := odd_value(rng), dict):
        pass
    kind = str(rng.choice(["observation"] * 4 + ["episode_start", "episode_end", "hello"]))
    message = vla_eval.VlaEvalMessage(kind, fields | more, 1)
    frame = bytearray(openpi.pack(message.payload) if wire == "openpi" else vla_eval.pack(message))
    for place in rng.integers(min(len(frame), 120), size=rng.choice([0, 0, 1, 3])):
        frame[place] = rng.integers(256)
    return bytes(frame)


@pytest.mark.parametrize(("wire", "server"), [("openpi", PolicyServer), ("vla-eval", VlaEvalServer)])
def test_any_frame_gets_an_answer_or_one_line_and_other_clients_go_on(tmp_path, wire, server, frames=300):
    rng, deadline_s = np.random.default_rng(0), time.monotonic() + 60
    more = {"wire": wire, "evidence__enabled": False, "frozen": True}
    with server(random_chunks((4, 7))) as upstream, Served(tmp_path, upstream, **more) as served:
        odd, other = served.client(), served.client()
        for _ in range(frames):
            odd.socket.send(odd_frame(rng, wire))
            if wire == "openpi":
                reply = odd.socket.recv(deadline_s - time.monotonic())
                assert isinstance(reply, bytes) or reply.isprintable()
        if wire == "vla-eval":
            odd.socket.send(vla_eval.pack(vla_eval.VlaEvalMessage("hello", {}, 10**6)))
            while vla_eval.unpack(odd.socket.recv(deadline_s - time.monotonic())).seq != 10**6:
                pass
        assert "actions" in (other.infer(plain()) if wire == "openpi" else other.act())
    assert [line for line in served.lines if not line.isprintable()] == []


@pytest.mark.parametrize("unpack", [openpi.unpack, vla_eval.unpack])
def test_a_small_frame_cannot_unfold_into_much_memory(unpack):
    nones = msgpack.packb([None] * 60_000)
    frames = (b"\xdd\x7f\xff\xff\xff", b"\x91" * 9999, b"\xdc\x03\x00" + nones * 768)
    tracemalloc.start()
    try:
        for frame in frames:
            with pytest.raises(MalformedFrame):
                unpack(frame)
        assert read_request({"image": file_of(np.zeros((4200, 4200), bool))}).unread
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
