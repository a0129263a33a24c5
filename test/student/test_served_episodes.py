"""Whole episodes in which the student is behind an openpi server."""

import numpy as np

from arm_harness.geometry import Pose
from arm_harness.harness.events import Command
from arm_harness.observation import CAMERAS, ArmState, CameraImage, Observation
from arm_harness.robot.profile import load_robot
from arm_harness.run import run_episodes
from arm_harness.run.students import make_student
from arm_harness.settings.load import load_settings
from arm_harness.settings.task import load_task
from student.policy_server import PolicyServer


def episode(folder, server=None, profile="native", events=None, **more):
    flags = {"task": "lift", "episodes": 1, "review": "always", "store": str(folder), "out": str(folder)}
    if server:
        flags |= {"student.backend": "openpi", "student.url": server.url, "student.profile": profile}
    (result,) = run_episodes(load_settings(flags=flags | more), [] if events is None else [events.append])
    return result


def our_student():
    """It sees only what came over the wire."""
    policy = make_student(load_settings(), load_task("lift"), load_robot("panda"))

    def pose(values):
        return Pose(values[:3].copy(), values[3:].copy())

    def answer(heard):
        cameras = [(name, heard[name], heard[f"{name}_calibration"]) for name in CAMERAS]
        images = [CameraImage(name, rgb, c[:9].reshape(3, 3), pose(c[9:])) for name, rgb, c in cameras]
        arm = ArmState(pose(heard["tool"]), heard["width"][0], heard["joints"], heard["joint_speeds"])
        action = policy.infer(Observation(0, int(heard["tick"][0]), 0, (arm,), tuple(images)))
        return {"actions": np.column_stack((action.offsets, action.widths_m)), "done": action.done}

    return answer


def test_our_student_behind_a_server_moves_exactly_as_it_does_in_process(tmp_path):
    with PolicyServer(our_student()) as server:
        served = episode(tmp_path, server)
    assert (served.success, served.end_reason) == (True, "finished") and len(server.heard) > 3
    assert served.trajectory_sha256 == episode(tmp_path).trajectory_sha256


def test_actions_of_the_wrong_shape_end_the_episode_before_any_motion(tmp_path):
    events = []
    with PolicyServer(lambda _: {"actions": np.zeros((15, 8))}) as server:
        result = episode(tmp_path, server, "libero", events)
    assert result.end_reason == "student_error" and "(15, 8)" in result.error
    assert not any(isinstance(event, Command) for event in events)


def test_a_droid_chunk_moves_the_simulated_joint_by_its_share(tmp_path):
    rows = np.zeros((15, 8))
    rows[:, 0] = 0.2
    replies = iter([rows, 0 * rows, "stop"])

    def answer(_):
        reply = next(replies)
        return reply if isinstance(reply, str) else {"actions": reply}

    with PolicyServer(answer) as server:
        result = episode(tmp_path, server, "droid", review="never")
    first, _, last = (heard["observation/joint_position"] for heard in server.heard)
    assert result.steps == 22
    assert np.allclose(last - first, [8 * 0.2 * 0.2 * 0.25, 0, 0, 0, 0, 0, 0], atol=0.005)
