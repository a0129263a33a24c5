"""The vla-eval and GR00T clients, against loopback servers that follow those protocols."""

import io
import threading
from contextlib import contextmanager

import msgpack
import numpy as np
import pytest
import zmq
from PIL import Image

from arm_harness.errors import StudentError
from arm_harness.student import gr00t, vla_eval
from arm_harness.student.frames import MalformedFrame
from serve.rig import Served, libero
from student.policy_server import VlaEvalServer, student
from teacher.sample_requests import observation

STEP = np.array([1, 0, 0, 0, 0, 0, -1], np.float32)


def test_a_vla_eval_server_gets_an_episode_and_its_usual_three_keys():
    with VlaEvalServer(lambda _: {"actions": np.tile(STEP, (10, 1))}) as server:
        policy = server.student("libero")
        policy.reset()
        action = policy.infer(observation())
    assert [message.type for message in server.heard] == ["hello", "episode_start", "observation"]
    heard = server.heard[-1].payload
    assert list(heard["images"]) == ["image", "wrist_image"] and heard["states"].shape == (8,)
    assert heard["task_description"].startswith("Put the green cube")
    assert action.offsets[-1, 0] == pytest.approx(5 * 0.05 * 0.235)


def test_a_vla_eval_server_that_hands_out_a_row_at_a_time_is_asked_for_its_whole_chunk():
    rows = iter(np.arange(1, 5)[:, None] / 4 * STEP)
    with VlaEvalServer(lambda _: {"actions": next(rows)}) as server:
        action = server.student("libero", buffered_rows=4).infer(observation())
    assert action.offsets[:, 0] == pytest.approx(np.array([1, 3, 6, 10]) / 4 * 0.05 * 0.235)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (vla_eval.VlaEvalMessage("error", {"error": "out of memory"}, 3), "out of memory"),
        (vla_eval.VlaEvalMessage("action", {"actions": STEP}, 2), "answered observation 3 with action 2"),
    ],
)
def test_a_vla_eval_error_or_stale_answer_never_runs(reply, cause):
    with VlaEvalServer(lambda _: reply) as server, pytest.raises(StudentError, match=cause):
        server.student("libero").infer(observation())


def test_a_small_png_that_unfolds_past_the_limit_is_refused():
    file = io.BytesIO()
    Image.new("1", (5000, 5000)).save(file, "PNG")
    picture = {"__image__": True, "format": "png", "data": file.getvalue(), "shape": [8, 8, 3]}
    with pytest.raises(MalformedFrame, match="unfold to over 64 MB"):
        vla_eval.unpack(msgpack.packb({"type": "observation", "payload": {"a": picture}, "seq": 1}))


@contextmanager
def gr00t_server(get_action, marker="__ModalityConfig__", **keys):
    keys = {
        "video": ["front"],
        "state": ["arm", "gripper"],
        "language": ["task"],
        "action": ["arm", "gripper"],
    } | keys
    steps = {"video": [-15, 0]}
    config = {
        kind: {marker: True, "as_json": {"modality_keys": names, "delta_indices": steps.get(kind, [0])}}
        for kind, names in keys.items()
    }
    socket, frames, stopping = zmq.Context.instance().socket(zmq.REP), [], threading.Event()
    port = socket.bind_to_random_port("tcp://127.0.0.1")

    def serve():
        while not stopping.is_set():
            if socket.poll(20):
                frames.append(socket.recv())
                request = gr00t.unpack(frames[-1])
                reply = {"get_modality_config": config, "reset": {}}.get(request["endpoint"])
                reply = get_action(request["data"]["observation"]) if reply is None else reply
                socket.send(gr00t.pack(reply, as_npy="class" in marker))
        socket.close(linger=0)

    threading.Thread(target=serve, daemon=True).start()
    try:
        yield f"tcp://127.0.0.1:{port}", frames
    finally:
        stopping.set()


@pytest.fixture
def profile(tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "name: mine\nrate_hz: 20\nprompt_key: prompt\nimages: {video.front: {camera: front}}\n"
        "state: {state.arm: [joints], state.gripper: [width]}\nactions: {space: joint, mode: absolute}\n"
    )
    return str(tmp_path / "mine.yaml")


def turn_by(angle_rad, heard):
    arm = heard["state"]["arm"].repeat(16, axis=1) + np.float32(angle_rad)
    return [{"gripper": np.zeros((1, 16, 1), np.float32), "arm": arm}, {}]


@pytest.mark.parametrize(
    ("marker", "array_key"), [("__ModalityConfig__", b"\x02nd"), ("__ModalityConfig_class__", b"as_npy")]
)
def test_a_gr00t_server_is_spoken_to_in_its_own_array_format(profile, marker, array_key):
    with gr00t_server(lambda heard: turn_by(0.01, heard), marker) as (url, frames):
        policy = student(backend="gr00t", url=url, profile=profile)
        policy.reset()
        action = policy.infer(observation())
    heard = gr00t.unpack(frames[-1])["data"]["observation"]
    assert array_key in frames[-1]
    assert heard["video"]["front"].shape == (1, 2, 224, 224, 3)
    assert heard["language"]["task"][0][0].startswith("Put the green cube")
    assert action.offsets == pytest.approx(np.full((16, 7), 0.01), abs=1e-6) and not action.widths_m.any()


def test_a_late_gr00t_answer_never_runs(profile):
    overdue, angles_rad = threading.Event(), iter([0.5, 0.01])
    with gr00t_server(lambda heard: overdue.wait(30) and turn_by(next(angles_rad), heard)) as (url, _):
        policy = student(backend="gr00t", url=url, profile=profile, timeout_s=1)
        with pytest.raises(StudentError, match="within 1 s"):
            policy.infer(observation())
        overdue.set()
        assert policy.infer(observation()).offsets.max() == pytest.approx(0.01, abs=1e-6)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"error": "no such embodiment"}, "no such embodiment"),
        ([{"arm": np.zeros((1, 16, 7))}, {}], r"not \[actions, info\]"),
        (
            [{"arm": {b"nd": True, b"kind": b"O", b"type": "|O", b"shape": [1], b"data": bytes(8)}}, {}],
            "OBJECT",
        ),
    ],
)
def test_an_unusable_gr00t_answer_is_one_line(profile, reply, cause):
    with gr00t_server(lambda _: reply) as (url, _), pytest.raises(StudentError, match=cause):
        student(backend="gr00t", url=url, profile=profile).infer(observation())


def test_an_input_that_the_gr00t_server_wants_and_the_profile_lacks_is_named():
    with gr00t_server(None) as (url, _), pytest.raises(StudentError, match=r"'video\.front'"):
        student(backend="gr00t", url=url, profile="droid").infer(observation())


def test_gr00t_for_libero_gets_single_numbers_and_its_gripper_is_turned_to_liberos(tmp_path):
    names, heard = ["x", "y", "z", "roll", "pitch", "yaw", "gripper"], []

    def get_action(observation):
        heard.append(observation["state"])
        return [{name: np.full((1, 16, 1), 0.9 if name == "gripper" else 0.25) for name in names}, {}]

    with (
        gr00t_server(get_action, video=["image", "wrist_image"], state=names, action=names) as (url, _),
        Served(
            tmp_path, None, student__backend="gr00t", student__url=url, student__profile="gr00t-libero"
        ) as served,
    ):
        actions = served.client().infer(libero())["actions"]
    assert np.concatenate([heard[0][name] for name in names], axis=2)[0, 0] == pytest.approx(
        libero()["observation/state"]
    )
    assert actions.tolist() == served.asked[0].proposal.rows.tolist() == [[0.25] * 6 + [-1]] * 16


def test_gr00t_for_droid_gets_its_pose_in_nine_numbers_and_only_the_listed_actions_run(tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "name: mine\nrate_hz: 20\nimages: {video.front: {camera: front}}\nframe: {tool_offset_m: -0.1}\n"
        "state: {state.eef_9d: [eef_9d], state.arm: [joints]}\n"
        "actions: {key: 'arm,gripper', space: joint, mode: absolute}\n"
    )
    keys = {"state": ["eef_9d", "arm"], "action": ["eef_9d", "gripper", "arm"]}
    with gr00t_server(lambda heard: turn_by(0.01, heard), **keys) as (url, frames):
        action = student(backend="gr00t", url=url, profile=str(tmp_path / "mine.yaml")).infer(observation())
    pose, tool = (
        gr00t.unpack(frames[-1])["data"]["observation"]["state"]["eef_9d"][0, 0],
        observation().arm.tool,
    )
    assert pose[:3] == pytest.approx(tool.position_m - 0.1 * tool.rotation[:, 2], abs=1e-6)
    assert pose[3:].reshape(2, 3) == pytest.approx(tool.rotation[:2, [1, 2, 0]] * [-1, 1, -1], abs=1e-6)
    assert action.offsets == pytest.approx(np.full((16, 7), 0.01), abs=1e-6)
