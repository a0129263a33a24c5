"""Joint states, images, calibration and transforms, as drivers really send them."""

import math
from types import SimpleNamespace as Message

import cv2
import numpy as np
import pytest

from arm_harness.errors import ArmFault
from arm_harness.geometry import Pose
from arm_harness.observation import CameraImage
from arm_harness.robot.profile import load_robot
from arm_harness.ros.driver.joint_states import JointTable
from arm_harness.ros.wire.frames import Frames
from arm_harness.ros.wire.images import decode, depth_for, pinhole

ROBOT = load_robot("ur5e")
CLEAN = dict(zip(ROBOT.joints, ROBOT.home_rad, strict=True)) | {ROBOT.gripper.joint: 0.02}


def header(time_s, frame=""):
    return Message(stamp=Message(sec=int(time_s), nanosec=round(time_s % 1 * 1e9)), frame_id=frame)


def state(time_s, positions, velocity=()):
    return Message(
        header=header(time_s), name=list(positions), position=list(positions.values()), velocity=velocity
    )


def test_joints_may_come_in_pieces_and_speeds_that_are_not_sent_are_estimated():
    table = JointTable(ROBOT, 10.0)
    table.hear(Message(header=header(1), name=list(CLEAN), position=[], velocity=[]))
    for name, position in reversed(CLEAN.items()):
        assert name in table.problem()
        table.hear(state(1, {"other": math.nan, name: position}, [math.nan] * 2))
    assert (table.read().joints_rad.tolist(), table.read().widths_m[0]) == (list(ROBOT.home_rad), 0.04)
    table.hear(state(1.5, {"elbow_joint": CLEAN["elbow_joint"] + 0.1}))
    assert table.read().speeds_rad_s == pytest.approx([0, 0, 0.2, 0, 0, 0])


def test_a_repeated_message_is_no_sign_of_life():
    now_s = [0.0]
    table = JointTable(ROBOT, 0.5, lambda: now_s[0])
    for now_s[0] in (0.0, 0.4, 0.8):
        table.hear(state(1, CLEAN))
    with pytest.raises(ArmFault, match=r"shoulder_pan_joint was last heard on joint_states 0\.8 s ago"):
        table.read()


def test_a_continuous_joint_that_crosses_pi_moves_a_little(tmp_path):
    urdf = ROBOT.urdf_text().replace(
        'name="wrist_3_joint" type="revolute"', 'name="wrist_3_joint" type="continuous"'
    )
    (tmp_path / "endless.urdf").write_text(urdf)
    (tmp_path / "endless.yaml").write_text("extends: ur5e\nurdf: endless.urdf\n")
    table, angles = JointTable(load_robot(str(tmp_path / "endless.yaml")), 10.0), []
    for time_s, angle in ((1, 3.13), (2, -3.13)):
        table.hear(state(time_s, CLEAN | {"wrist_3_joint": angle}))
        angles.append(table.read().joints_rad[-1])
    assert angles[1] - angles[0] == pytest.approx(0.0232, abs=1e-4)


def image(encoding, pixel_bytes, padding=0):
    """An 8x8 image that repeats `pixel_bytes`, a row or two rows of them."""
    rows = np.atleast_2d(np.array(pixel_bytes, np.uint8))
    depth = {"rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4, "mono": 1, "bayer": 1}.get(
        encoding.rstrip("8").split("_")[0], 2
    )
    rows = np.pad(np.tile(rows, (8 // len(rows), 8 * depth // rows.shape[1])), ((0, 0), (0, padding)))
    return Message(encoding=encoding, height=8, width=8, step=rows.shape[1], data=rows.tobytes())


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize(
    ("encoding", "red"),
    [
        ("rgb8", [255, 0, 0]),
        ("bgr8", [0, 0, 255]),
        ("rgba8", [255, 0, 0, 255]),
        ("bgra8", [0, 0, 255, 255]),
        ("yuv422_yuy2", [81, 90, 81, 240]),
        ("yuv422", [90, 81, 240, 81]),
        ("bayer_rggb8", [[255, 0], [0, 0]]),
        ("bayer_grbg8", [[0, 255], [0, 0]]),
        ("bayer_gbrg8", [[0, 0], [255, 0]]),
        ("bayer_bggr8", [[0, 0], [0, 255]]),
    ],
)
def test_red_is_red_in_every_encoding(encoding, red, padding):
    assert np.abs(decode(image(encoding, red, padding)).astype(int) - [255, 0, 0]).max() <= 2


@pytest.mark.parametrize("kind", [".png", ".jpg"])
def test_red_is_red_when_compressed(kind):
    data = cv2.imencode(kind, np.full((8, 8, 3), (0, 0, 255), np.uint8))[1].tobytes()
    assert np.abs(decode(Message(format=kind, data=data)).astype(int) - [255, 0, 0]).max() <= 2


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (Message(format="jpeg", data=b""), "cannot decode"),
        (Message(format="h264", data=b"1234"), "'h264'"),
        (Message(encoding="rgb8", height=8, width=8, step=24, data=bytes(100)), "100 bytes"),
        (Message(encoding="rgb8", height=0, width=0, step=0, data=b""), "0x0"),
        (Message(encoding="nonsense", data=b""), "'nonsense' needs a working cv_bridge"),
    ],
)
def test_an_unusable_image_is_a_fault_that_says_why(message, words):
    with pytest.raises(ArmFault, match=words):
        decode(message)


def region(x=0, y=0, width=0, height=0):
    return Message(x_offset=x, y_offset=y, width=width, height=height)


def info(**changes):
    sensor = {"width": 640, "height": 480, "k": [500.0, 0, 319.5, 0, 500, 239.5, 0, 0, 1]}
    whole = {"roi": region(), "binning_x": 0, "binning_y": 0}
    return Message(**sensor | whole | {"d": [], "distortion_model": "plumb_bob"} | changes)


@pytest.mark.parametrize(
    ("changes", "shape", "focal_and_centre"),
    [
        ({"roi": region(200, 60, 320, 240)}, (240, 320), (500, 500, 119.5, 179.5)),
        ({"binning_x": 2, "binning_y": 1}, (480, 320), (250, 500, 159.5, 239.5)),
        (
            {"roi": region(200, 60, 320, 240), "binning_x": 2, "binning_y": 2},
            (120, 160),
            (250, 250, 59.5, 89.5),
        ),
    ],
)
def test_a_region_of_interest_is_subtracted_and_binning_divides(changes, shape, focal_and_centre):
    _, matrix = pinhole(np.zeros((*shape, 3), np.uint8), info(**changes), False, 640)
    assert matrix[[0, 1, 0, 1], [0, 1, 2, 2]] == pytest.approx(focal_and_centre)


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", [-0.3, 0.1, 0.01, 0, 0]),
        ("plumb_bob", [-0.3, 0.1, 0, 0, 0, 0.2, 0, 0]),
        ("equidistant", [0.1, 0, 0, 0]),
        ("equidistant", [0, 0, 0, 0]),
    ],
)
def test_a_point_is_where_the_pinhole_says_after_undistorting_and_shrinking(model, d):
    point, zero, camera = np.array([[0.4, 0.25, 1.0]]), np.zeros(3), info(d=d, distortion_model=model)
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    u, v = project(point[None], zero, zero, np.reshape(camera.k, (3, 3)), np.array(d, float))[0].ravel()
    rows, columns = np.indices((480, 640))
    spot = (255 * np.exp(-((columns - u) ** 2 + (rows - v) ** 2) / 18)).astype(np.uint8)
    rgb, matrix = pinhole(np.dstack([spot] * 3), camera, False, 320)
    found = np.average(np.indices((240, 320)).reshape(2, -1), axis=1, weights=rgb[..., 0].ravel())[::-1]
    seen = CameraImage("front", rgb, matrix, Pose(zero, np.array([0, 0, 0, 1.0])))
    assert found == pytest.approx(seen.project(point)[0][0], abs=0.2)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"k": [0.0] * 9}, "not calibrated"),
        ({"width": 1280, "height": 720}, "calibrated at 1280x720"),
        ({"d": [0.1], "distortion_model": "mine"}, "'mine' distortion"),
    ],
)
def test_a_calibration_that_does_not_fit_is_a_fault(changes, words):
    with pytest.raises(ArmFault, match=words):
        pinhole(np.zeros((480, 640, 3), np.uint8), info(**changes), False, 640)


def edge(parent, child, time_s, x_m, yaw_rad=0.0):
    turn = Message(x=0.0, y=0.0, z=math.sin(yaw_rad / 2), w=math.cos(yaw_rad / 2))
    transform = Message(translation=Message(x=x_m, y=0.0, z=0.0), rotation=turn)
    return Message(
        transforms=[Message(header=header(time_s, parent), child_frame_id=child, transform=transform)]
    )


def test_a_camera_is_found_through_a_common_parent_at_the_images_stamp():
    frames = Frames(10**8)
    frames.hear_static(edge("world", "base", 0, 1.0, math.pi / 2))
    frames.hear_static(edge("slide", "/lens", 0, 0.5))
    frames.hear(edge("world", "slide", 1, 2.0))
    frames.hear(edge("world", "slide", 2, 4.0))
    pose = frames.pose("base", "lens", 1_250_000_000)
    assert (*pose.position_m, pose.yaw_rad) == pytest.approx((0, -2.0, 0, -math.pi / 2))
    with pytest.raises(ArmFault, match=r"'slide' is 1\.00 s from the image"):
        frames.pose("base", "lens", 3 * 10**9)
    with pytest.raises(ArmFault, match="does not connect 'base' to 'elsewhere'"):
        frames.pose("base", "elsewhere", 0)
    frames.hear_static(edge("lens", "world", 0, 0.0))
    with pytest.raises(ArmFault, match="loop"):
        frames.pose("base", "lens", 10**9)


@pytest.mark.parametrize(("encoding", "kind", "metre"), [("16UC1", "<u2", 1000), ("32FC1", ">f4", 1)])
@pytest.mark.parametrize("model", ["plumb_bob", "equidistant"])
def test_depth_stays_aligned_with_colour_through_padding_shrinking_and_undistortion(
    encoding, kind, metre, model
):
    rgb, padded = np.zeros((240, 320, 3), np.uint8), np.full((240, 324), 2 * metre, kind)
    rgb[30:90, 40:120], padded[30:90, 40:120] = 255, metre
    region = Message(x_offset=0, y_offset=0, width=0, height=0)
    info = Message(
        k=[300, 0, 159.5, 0, 300, 119.5, 0, 0, 1],
        d=[-0.3, 0, 0, 0],
        distortion_model=model,
        width=320,
        height=240,
        roi=region,
        binning_x=0,
        binning_y=0,
    )
    image = CameraImage("front", *pinhole(rgb, info, False, 160), Pose.down((0, 0, 1)))
    depth = Message(
        encoding=encoding,
        is_bigendian=kind[0] == ">",
        width=320,
        height=240,
        step=padded.strides[0],
        data=padded.tobytes(),
    )
    depth_m = depth_for(image, depth, info, False)
    assert set(depth_m[image.rgb[..., 0] == 255]) == {1.0} and set(depth_m[image.rgb[..., 0] == 0]) <= {
        0.0,
        2.0,
    }
    for changes in ({"encoding": "rgb8"}, {"width": 240}, {"data": b"short"}):
        with pytest.raises(ArmFault):
            depth_for(image, Message(**vars(depth) | changes), info, False)
