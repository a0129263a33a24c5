"""A user's own Python object, ONNX file and profile."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper, save

from arm_harness.errors import BadInput, StudentError
from arm_harness.geometry import Pose
from arm_harness.robot.profile import load_robot
from arm_harness.run.students import student_identity
from arm_harness.settings.load import load_settings
from arm_harness.settings.task import load_task
from arm_harness.student.adapter import resample
from arm_harness.student.contract import Action, Keypoint
from student.policy_server import student
from teacher.sample_requests import observation

ACTION = Action(np.full((10, 6), 0.001), np.full(10, 0.08), done=True)


class Scripted:
    gives = heard = None

    def reset(self):
        pass

    def infer(self, heard):
        self.heard = heard
        return self.gives() if callable(self.gives) else self.gives


POLICY = Scripted()


def propose(gives, seen=None, **more):
    POLICY.gives = gives
    policy = student(backend="python", path=f"{__name__}:POLICY", **more)
    policy.reset()
    return policy.infer(seen or observation())


@pytest.fixture
def profile(tmp_path):
    def write(actions, more="", state="joints", encoding="utf-8"):
        path = tmp_path / "mine.yaml"
        text = f"name: mine\nrate_hz: 20\nstate: {{state: [{state}]}}\nactions: {{{actions}}}\n{more}"
        path.write_text(text, encoding=encoding, newline="\r\n")
        return str(path)

    return write


def test_an_action_is_copied_and_one_that_is_cut_short_no_longer_claims_to_be_done():
    whole, cut = propose(ACTION), propose(ACTION, chunk_steps=4)
    assert whole.done and not np.shares_memory(whole.offsets, ACTION.offsets)
    assert not cut.done and cut.offsets.shape == (4, 6) and cut.widths_m.shape == (4,)


@pytest.mark.parametrize(
    ("gives", "cause"),
    [
        ({"actions": []}, "needs student.profile"),
        (replace(ACTION, space="joint"), r"\(10, 6\) and \(10,\), but joint space needs \(N, 7\)"),
        (replace(ACTION, space="polar"), "polar"),
        (replace(ACTION, widths_m=np.zeros(9)), r"\(9,\)"),
        (replace(ACTION, offsets=np.full((10, 6), np.inf)), "NaN or infinity"),
        (replace(ACTION, keypoints=(Keypoint("cube", np.nan, 0, 0),)), "keypoints hold NaN"),
        (Action(np.zeros((0, 6)), np.zeros(0)), "0 steps"),
        (Action(np.zeros((1001, 6)), np.zeros(1001)), "set student.chunk_steps"),
        (lambda: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_whatever_is_unusable_is_a_student_error(gives, cause):
    with pytest.raises(StudentError, match=cause):
        propose(gives)


def test_a_policy_that_hangs_misses_its_deadline_and_its_late_action_is_dropped():
    released = threading.Event()
    POLICY.gives = lambda: released.wait(60) and ACTION
    policy = student(backend="python", path=f"{__name__}:POLICY", timeout_s=1)
    with pytest.raises(StudentError, match="within 1 s"):
        policy.infer(observation())
    POLICY.gives = replace(ACTION, done=False)
    released.set()
    assert not policy.infer(observation()).done


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_profile_converts_frame_and_units_both_ways(profile, encoding):
    frame = "frame: {origin_m: [1, 0, 0.8], yaw_deg: 90, length_unit_m: 1e-3, angle_unit: deg}"
    path = profile("space: tool, scale_m: 1e-3", frame, "tool_position, width, joints", encoding)
    action = propose({"actions": [[5, 0, 0, 0.1, 0, 0, 40]] * 2}, profile=path)
    assert POLICY.heard["state"][:5] == pytest.approx([1000, 450, 1000, 60, np.degrees(0.1)])
    assert action.offsets[-1] == pytest.approx([0, -0.01, 0, 0, -0.2, 0])
    assert action.widths_m == pytest.approx([0.04, 0.04])


def test_steps_along_the_tools_axes_turn_with_it(profile):
    rows = [[0, 0, 0.01, 0, 0, np.pi / 2, 0], [0.01, 0, 0, 0, 0, 0, 0]]
    seen = observation(tool=Pose.down((0.4, 0, 0.2), np.pi / 2))
    action = propose({"actions": rows}, seen, profile=profile("space: tool, axes: tool"))
    assert action.offsets[-1] == pytest.approx([0.01, 0, -0.01, 0, 0, -np.pi / 2])


def test_absolute_joints_count_from_where_the_chunk_will_start(profile):
    seen = observation()
    seen = replace(seen, arms=(replace(seen.arm, joint_speeds_rad_s=np.full(7, 0.5)),))
    rows = np.tile([*(seen.arm.joints_rad + 0.08), 0], (5, 1))
    action = propose({"actions": rows}, seen, profile=profile("space: joint, mode: absolute, execute: 3"))
    assert action.offsets == pytest.approx(np.full((3, 7), 0.03))


@pytest.mark.parametrize("scale", ["", ", scale_rad: 0.017453292519943295"])
def test_a_profile_in_degrees_turns_a_joint_by_degrees(profile, scale):
    targets_deg = np.degrees(observation().arm.joints_rad) + np.array([2, 0, 0, 0, 0, 0, 0])
    path = profile(f"space: joint, mode: absolute{scale}", "frame: {angle_unit: deg}")
    action = propose({"actions": [[*targets_deg, 0.08]] * 4}, profile=path)
    assert np.degrees(action.offsets[-1]) == pytest.approx([2, 0, 0, 0, 0, 0, 0], abs=1e-9)


def test_a_profile_may_name_any_camera_that_the_robot_has(profile, tmp_path):
    (tmp_path / "rig.yaml").write_text("extends: panda\ncameras: [desk]\n")
    seen = observation()
    seen = replace(seen, images=(replace(seen.images[0], name="desk"),))
    path = profile("space: position", "images: {eye: {camera: desk, size_px: [30, 60]}}")
    action = propose(
        {"actions": [0.01, 0, 0, 0]}, seen, profile=path, robot=load_robot(str(tmp_path / "rig.yaml"))
    )
    assert POLICY.heard["eye"].shape == (30, 60, 3) and not POLICY.heard["eye"][:, :15].any()
    assert action.offsets.tolist() == [[0.01, 0, 0, 0, 0, 0]]


def test_a_picture_can_be_flipped_and_laid_out_for_a_network(profile):
    images = "images: {eye: {camera: wrist, size_px: 32, flip: yes, layout: chw, dtype: float32}}"
    propose({"actions": np.zeros(7)}, profile=profile("space: tool", images))
    eye = POLICY.heard["eye"]
    assert (eye.shape, eye.dtype, eye[:, -1, 0].tolist()) == ((3, 32, 32), np.float32, [1, 0, 0])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("space: tool, gian: 1",), "line 4.*did you mean 'actions.gain'"),
        (("space: tool", "", "joint"), "did you mean 'joints'"),
        (("space: tool", "images: {eye: {camera: wirst}}"), "did you mean 'wrist'"),
        (("space: tool", "images: {eye: {camera: wrist, miror: yes}}"), "did you mean 'images.eye.mirror'"),
        (("space: tool, mode: absolute",), "absolute poses, so it is for a foreign world"),
        (("space: tool", "gripper: {open: 1, closed: 1}"), "must differ"),
        (("space: tool", "prompt_key: state"), "used twice"),
    ],
)
def test_a_wrong_profile_is_refused_at_the_start(profile, arguments, cause):
    with pytest.raises(BadInput, match=cause):
        student(backend="python", path=f"{__name__}:POLICY", profile=profile(*arguments))


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 60), st.sampled_from([3, 10, 15, 19.5, 20, 30, 50]))
def test_resampling_keeps_the_end_and_the_duration_and_is_never_faster(rows, rate_hz):
    ramp = np.arange(1.0, rows + 1)
    offsets, widths_m = resample(ramp[:, None], ramp, rate_hz)
    assert offsets[-1, 0] == pytest.approx(rows) and widths_m[-1] == rows
    assert -1e-9 <= len(offsets) / 20 - rows / rate_hz < 0.05
    assert np.diff(offsets[:, 0], prepend=0).max() * 20 <= rate_hz + 1e-9


def linear_model(path, name="state", shape=("batch", 7), columns=7, kind=TensorProto.FLOAT, output="actions"):
    """Each of its four rows of actions is a hundredth of the input."""
    weights = np.tile(np.eye(shape[-1], columns, dtype=np.float32) / 100, (1, 4))
    constants = {"weights": weights, "rows": np.array([1, 4, columns])}
    graph = helper.make_graph(
        [
            helper.make_node("Cast", [name], ["cast"], to=TensorProto.FLOAT),
            helper.make_node("MatMul", ["cast", "weights"], ["flat"]),
            helper.make_node("Reshape", ["flat", "rows"], [output]),
        ],
        "linear",
        [helper.make_tensor_value_info(name, kind, shape)],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, (1, 4, columns))],
        [numpy_helper.from_array(value, key) for key, value in constants.items()],
    )
    save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), path)
    return str(path)


@pytest.mark.parametrize("more", [{}, {"shape": (7,)}, {"kind": TensorProto.DOUBLE}])
def test_an_onnx_file_runs_with_or_without_a_batch_axis(tmp_path, profile, more):
    path = linear_model(tmp_path / "m.onnx", **more)
    action = student(backend="onnx", path=path, profile=profile("space: tool")).infer(observation())
    assert action.offsets[-1, :3] == pytest.approx([0.004, 0.008, 0.012])
    assert action.widths_m == pytest.approx([0.007] * 4)


def test_an_onnx_file_in_our_own_terms_needs_no_profile(tmp_path):
    action = student(backend="onnx", path=linear_model(tmp_path / "m.onnx", "tool")).infer(observation())
    assert action.offsets[-1, :3] == pytest.approx([0.0045, 0, 0.002]) and not action.done


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"name": "states"}, "did you mean 'state'"),
        ({"shape": (1, 9)}, r"\[1, 9\], but gets \(7,\)"),
        ({"kind": TensorProto.UINT8}, r"tensor\(uint8\), but gets float32"),
        ({"columns": 8}, r"\(1, 4, 8\), but profile mine needs \(N, 7\)"),
        ({"output": "out"}, "unknown output 'actions'"),
    ],
)
def test_an_onnx_file_that_does_not_fit_is_refused_at_the_start(tmp_path, profile, more, cause):
    with pytest.raises(BadInput, match=cause):
        student(
            backend="onnx", path=linear_model(tmp_path / "m.onnx", **more), profile=profile("space: tool")
        )


@pytest.mark.parametrize("size", ["", ", size_px: [480, 640]"])
def test_an_onnx_picture_of_a_fixed_size_is_sized_from_the_model_or_by_a_pair(tmp_path, profile, size):
    """Its one row of actions is the picture's mean, in every column."""
    graph = helper.make_graph(
        [
            helper.make_node("ReduceMean", ["eye"], ["mean"], keepdims=0),
            helper.make_node("Mul", ["mean", "ones"], ["actions"]),
        ],
        "mean",
        [helper.make_tensor_value_info("eye", TensorProto.FLOAT, (1, 3, 480, 640))],
        [helper.make_tensor_value_info("actions", TensorProto.FLOAT, (1, 7))],
        [numpy_helper.from_array(np.ones((1, 7), np.float32), "ones")],
    )
    save(
        helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]),
        tmp_path / "m.onnx",
    )
    path = profile("space: tool", f"images: {{eye: {{camera: front, layout: chw, dtype: float32{size}}}}}")
    seen = observation()
    action = student(backend="onnx", path=str(tmp_path / "m.onnx"), profile=path).infer(seen)
    assert action.offsets[0, 0] == pytest.approx(seen.image("front").rgb.mean() / 255 * 480 / 640, abs=0.005)


def test_a_file_that_is_no_model_is_refused(tmp_path):
    path = tmp_path / "m.onnx"
    with pytest.raises(BadInput, match="no file"):
        student(backend="onnx", path=str(path))
    path.write_text("version 1\noid sha256:0\n")
    with pytest.raises(BadInput, match="not an ONNX model"):
        student(backend="onnx", path=str(path))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"backend": "openpi", "url": "ws://localhost:8000"}, "needs student.profile"),
        ({"backend": "openpi", "url": "localhost:8000", "profile": "droid"}, "ws:// or wss://"),
        ({"backend": "openpi", "url": "ws://localhost:8000", "profile": "libro"}, "did you mean 'libero'"),
        ({"url": "ws://localhost:8000"}, "set student.backend"),
        ({"backend": "gr00t", "url": "ws://localhost:5555"}, "must be a tcp:// address"),
        ({"backend": "onnx"}, "needs student.path"),
    ],
)
def test_incomplete_settings_name_what_is_missing(values, cause):
    with pytest.raises(BadInput, match=cause):
        student(**values)


def test_experience_is_kept_under_a_name():
    def name(*assignments):
        return student_identity(load_settings(assignments=assignments), load_task("stack"))

    served = ("student.backend=openpi", "student.url=ws://localhost:8000")
    assert name() == "builtin:stack"
    assert name(*served, "student.profile=droid") != name(*served, "student.profile=libero")
    assert name(*served, "student.profile=droid", "student.name=pi05-step-9000") == "pi05-step-9000"
