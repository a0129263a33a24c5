"""The openpi client and the shipped profiles, against a loopback server."""

import itertools
import logging
import socket
import threading
from dataclasses import replace

import msgpack
import numpy as np
import pytest

from arm_harness.errors import BadInput, StudentError
from arm_harness.geometry import Pose
from arm_harness.observation import ArmState, Observation
from arm_harness.robot.profile import load_robot
from arm_harness.student.link import limit_sends
from arm_harness.student.openpi import pack
from student.policy_server import PolicyServer, student
from teacher.sample_requests import observation

STILL = {"actions": np.zeros((10, 7), np.float32)}


def exchange(profile, reply, seen=None, **more):
    with PolicyServer(lambda _: reply) as server:
        policy = server.student(profile, **more)
        policy.reset()
        return policy.infer(seen or observation()), server.heard[0]


def test_a_libero_request_is_mirrored_padded_and_in_its_units():
    _, heard = exchange("libero", STILL, observation(640, 480))
    assert heard.keys() == {"prompt", "observation/image", "observation/wrist_image", "observation/state"}
    assert heard["prompt"].startswith("Put the green cube")
    for rgb in (heard["observation/image"], heard["observation/wrist_image"]):
        assert (rgb.shape, rgb.dtype) == ((224, 224, 3), np.uint8)
        assert (rgb[30, -5].tolist(), rgb[30, 5].tolist()) == ([255, 0, 0], [100, 100, 100])
        assert not rgb[:28].any() and not rgb[-28:].any() and rgb[28].any() and rgb[-29].any()
    assert heard["observation/state"] == pytest.approx([-0.21, 0, 1.112, np.pi, 0, 0, 0.03, -0.03])


def test_the_axis_angle_does_not_jump_as_the_tool_passes_straight_down():
    for tilt, sign in itertools.product((-0.01, 0.01), (1, -1)):
        tool = Pose(np.zeros(3), sign * Pose.down((0, 0, 0)).turned(np.array([[tilt, 0, 0]]))[0])
        state = exchange("libero", STILL, observation(tool=tool))[1]["observation/state"]
        assert state[3:6] == pytest.approx([np.pi + tilt, 0, 0], abs=1e-6)


def test_the_first_five_libero_steps_add_up_at_the_profiles_gain_and_plus_one_closes():
    rows = np.tile([1.0, 0, -3.0, 0, 0, 0.5, -1.0], (10, 1))
    rows[3:, 6] = 0.9
    action, _ = exchange("libero", {"actions": rows})
    assert action.space == "tool" and not action.done
    assert action.offsets[-1] == pytest.approx(0.235 * np.array([0.25, 0, -0.25, 0, 0, 1.25]))
    assert action.widths_m.tolist() == [0.08] * 3 + [0.0] * 2


def test_eight_droid_rows_run_and_keep_their_duration():
    rows = np.zeros((15, 8))
    rows[:, 2], rows[6:, 7] = 0.5, 1.0
    action, heard = exchange("droid", {"actions": rows})
    assert heard["observation/joint_position"] == pytest.approx(observation().arm.joints_rad)
    assert heard["observation/gripper_position"] == pytest.approx([0.25])
    assert heard["observation/exterior_image_1_left"][5, 5].tolist() == [255, 0, 0]
    assert action.space == "joint" and action.offsets.shape == (11, 7)
    assert action.offsets[:, 2] == pytest.approx(np.arange(1, 12) / 11 * 8 * 0.5 * 0.2 * 0.25)
    assert action.widths_m.tolist() == [0.08] * 8 + [0.0] * 3


def test_droid_joint_positions_are_taken_as_they_are():
    rows = np.tile([*(observation().arm.joints_rad + 0.02), 0], (15, 1))
    action, _ = exchange("droid-jointpos", {"actions": rows})
    assert action.offsets.shape == (11, 7) and action.offsets[-1] == pytest.approx([0.02] * 7)


def test_a_reworded_instruction_replaces_the_tasks():
    _, heard = exchange("libero", STILL, replace(observation(), instruction="Move left first."))
    assert heard["prompt"] == "Move left first."


def test_the_two_armed_aloha_profile_is_refused_on_our_arm_and_points_to_serve():
    six = load_robot("ur5e")
    with pytest.raises(BadInput, match=r"urdf.*serve"):
        student(six, backend="openpi", url="ws://127.0.0.1:1", profile="aloha")


def test_a_libero_profile_refuses_droid_actions_and_names_both_shapes():
    with pytest.raises(StudentError, match=r"\(15, 8\), but profile libero needs \(N, 7\)"):
        exchange("libero", {"actions": np.zeros((15, 8))})


def test_a_droid_profile_on_a_six_joint_arm_is_refused_at_the_start():
    panda = load_robot("panda")
    six = panda.model_copy(update={"name": "six", "joints": panda.joints[:6]})
    with PolicyServer(lambda _: STILL) as server, pytest.raises(BadInput, match="7 joints, but six has 6"):
        server.student("droid", robot=six)
    assert not server.headers


def test_a_late_reply_never_runs_because_the_socket_is_replaced():
    overdue = threading.Event()

    def answer(_):
        number = len(server.heard)
        overdue.wait(60)
        return {"actions": np.full((10, 7), number / 10)}

    with PolicyServer(answer) as server:
        policy = server.student("libero", timeout_s=1)
        with pytest.raises(StudentError, match="within 1 s"):
            policy.infer(observation())
        overdue.set()
        assert policy.infer(observation()).offsets[0, 0] == pytest.approx(0.2 * 0.05 * 0.235)
        assert len(server.headers) == 2


def test_a_server_that_accepts_and_says_nothing_or_is_down_is_an_error_at_reset():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"ws://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(StudentError, match=f"cannot talk to the openpi server at {url}"):
            student(backend="openpi", url=url, profile="libero").reset()
        deaf.listen()
        with pytest.raises(StudentError, match=r"within 0\.2 s"):
            student(backend="openpi", url=url, profile="libero", timeout_s=0.2).reset()


def array(dtype, shape, data):
    return msgpack.packb({"actions": {b"__ndarray__": True, b"data": data, b"dtype": dtype, b"shape": shape}})


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (
            "Traceback\n" + "  File x\n" * 200 + "KeyError: 'observation/state'",
            "KeyError: 'observation/state'",
        ),
        (b"\xc1", "not answer in openpi's format"),
        (b"\x91" * 5000, "not answer in openpi's format"),
        (array("O", (1, 7), bytes(56)), "not answer in openpi's format"),
        (array("<f4", (10**9, 7), b""), "not answer in openpi's format"),
        (pack([1, 2]), r"shape \(2,\)"),
        ({"acts": np.zeros((10, 7))}, "did you mean 'acts'"),
        ({"actions": np.full((10, 7), np.nan)}, "NaN"),
        ({"actions": np.zeros((0, 7))}, r"shape \(0, 7\)"),
        ({"actions": [[0] * 7, [0] * 6]}, "unequal"),
        ({"actions": "left"}, "not numbers"),
        ({"actions": np.zeros((2001, 7))}, "not 1 to 2000 rows"),
    ],
    ids=range(12),
)
def test_an_unusable_reply_is_one_line_and_the_next_request_works(reply, cause):
    replies = iter([reply, STILL])
    with PolicyServer(lambda _: next(replies)) as server:
        policy = server.student("libero")
        with pytest.raises(StudentError, match=cause) as caught:
            policy.infer(observation())
        assert "\n" not in str(caught.value)
        assert policy.infer(observation()).offsets.shape == (5, 6)


def test_a_key_reaches_the_server_and_no_error_or_log(monkeypatch, caplog):
    monkeypatch.setenv("PI_KEY", "secret-0123456789")
    caplog.set_level(logging.DEBUG)
    with PolicyServer(lambda _: "bad key secret-0123456789") as server, pytest.raises(StudentError) as caught:
        server.student("libero", api_key_env="PI_KEY").infer(observation())
    assert server.headers[0]["Authorization"] == "Api-Key secret-0123456789"
    ours = [record.getMessage() for record in caplog.records if record.name != "websockets.server"]
    assert "secret" not in str(caught.value) + str(ours)


def test_a_send_to_an_end_that_has_stopped_reading_fails_instead_of_hanging():
    ours, deaf = socket.socketpair()
    with ours, deaf, pytest.raises(BlockingIOError):
        limit_sends(ours, 0.1)
        ours.sendall(bytes(2**24))


def test_a_profile_with_two_arms_drives_two_of_ours(tmp_path):
    profile = tmp_path / "both.yaml"
    profile.write_text(
        "{name: both, rate_hz: 20, state: {state: [tool_position, tool_position, width, width]},"
        " actions: {space: position, arms: 2}}"
    )
    arms = (ArmState(Pose.down([0.4, 0.3, 0.2]), 0.08), ArmState(Pose.down([0.5, -0.3, 0.1]), 0.02))
    with PolicyServer(lambda _: {"actions": np.tile([0.01, 0, 0, 0.08, 0, 0, 0.02, 0], (2, 1))}) as server:
        policy = server.student(profile, robot=load_robot("two_pandas"))
        policy.reset()
        action = policy.infer(Observation(1, 0, 0, arms, ()))
    assert server.heard[0]["state"] == pytest.approx([0.4, 0.3, 0.2, 0.5, -0.3, 0.1, 0.08, 0.02])
    assert action.rows[1] == pytest.approx([0.02, 0, 0, 0, 0, 0, 0.08, 0, 0, 0.04, 0, 0, 0, 0])
