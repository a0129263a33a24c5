"""Draws markers from their fields alone. As a script: python marker_picture.py EPISODE OUT.png"""

import sys
from pathlib import Path

import cv2
import numpy as np
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from scipy.spatial.transform import Rotation

from arm_harness.robot.profile import load_robot
from arm_harness.ros.rviz_layout import rviz_layout

ADD, DELETE, DELETE_ALL = 0, 2, 3
CUBE, LINE_STRIP, SPHERE_LIST, TEXT = 1, 4, 7, 9
WIDTH, HEIGHT = 900, 700
FOCAL = HEIGHT / 2 / np.tan(np.pi / 8)
LAYOUT = rviz_layout(load_robot("panda"))["Visualization Manager"]


def recorded(bag, topic):
    with bag.open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        return [each.decoded_message for each in reader.iter_decoded_messages(topics=[topic])]


def scene_after(arrays):
    """The markers on show, by namespace and id."""
    scene = {}
    for marker in (marker for array in arrays for marker in array.markers):
        if marker.action == DELETE_ALL:
            scene.clear()
        elif marker.action == DELETE:
            scene.pop((marker.ns, marker.id), None)
        else:
            scene[marker.ns, marker.id] = marker
    return scene


def xyz(value):
    return [value.x, value.y, value.z]


def colour_of(marker):
    return tuple(round(255 * part) for part in (marker.color.r, marker.color.g, marker.color.b))


def project(points_m):
    """Pixels, and pixels a metre, through the layout's own orbit view."""
    view = LAYOUT["Views"]["Current"]
    yaw, pitch = view["Yaw"], view["Pitch"]
    back = np.array([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)])
    right = np.array([-np.sin(yaw), np.cos(yaw), 0])
    offsets = np.array(points_m) - [view["Focal Point"][axis] for axis in "XYZ"] - view["Distance"] * back
    scales = FOCAL / -(offsets @ back)
    pixels = np.column_stack([offsets @ right, offsets @ np.cross(right, back)]) * scales[:, None]
    return (pixels + np.array([WIDTH / 2, HEIGHT / 2])).round().astype(int).tolist(), scales


def draw(scene):
    canvas = np.full((HEIGHT, WIDTH, 3), (40, 40, 44), np.uint8)
    for at in np.arange(-0.5, 0.51, 0.1):
        for ends in ([[0.3 + at, -0.5, 0], [0.3 + at, 0.5, 0]], [[-0.2, at, 0], [0.8, at, 0]]):
            cv2.line(canvas, *project(ends)[0], (75, 75, 80), 1, cv2.LINE_AA)
    for marker in scene.values():
        turn, colour = marker.pose.orientation, colour_of(marker)
        corners = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * xyz(marker.scale)
        local = corners if marker.type == CUBE else [xyz(point) for point in marker.points] or [[0, 0, 0]]
        rotation = Rotation.from_quat([*xyz(turn), turn.w])
        pixels, scales = project(rotation.apply(local) + xyz(marker.pose.position))
        size = max(1, round(marker.scale.x * scales[0]))
        if marker.type == LINE_STRIP:
            cv2.polylines(canvas, [np.array(pixels)], False, colour, size, cv2.LINE_AA)
        elif marker.type == SPHERE_LIST:
            for pixel in pixels:
                cv2.circle(canvas, pixel, max(1, size // 2), colour, -1, cv2.LINE_AA)
        elif marker.type == CUBE:
            for a, b in ((a, a | bit) for a in range(8) for bit in (1, 2, 4)):
                cv2.line(canvas, pixels[a], pixels[b], colour, 1, cv2.LINE_AA)
        else:
            _write(canvas, marker.text.split("\n"), pixels[0], marker.scale.z * scales[0], colour)
    return canvas


def _write(canvas, lines, centre, height, colour):
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, height / 34
    for row, line in enumerate(lines):
        width = cv2.getTextSize(line, font, scale, 1)[0][0]
        at = (centre[0] - width // 2, round(centre[1] + (row + 1 - len(lines) / 2) * height))
        cv2.putText(canvas, line, at, font, scale, colour, 1, cv2.LINE_AA)


if __name__ == "__main__":
    bag = Path(sys.argv[1]) / "episode.mcap"
    arrays, reviews = recorded(bag, "/rviz/markers"), recorded(bag, "/rviz/review_image")
    # The episode's last correction, with the review that asked for it.
    scenes = [scene_after(arrays[: i + 1]) for i in range(len(arrays))]
    scene = next((each for each in reversed(scenes) if ("correction", 0) in each), scenes[-1])
    stamp = max((marker.header.stamp.sec, marker.header.stamp.nanosec) for marker in scene.values())
    canvas = draw(scene)
    review = [each for each in reviews if (each.header.stamp.sec, each.header.stamp.nanosec) <= stamp][-1]
    rgb = np.frombuffer(review.data, np.uint8).reshape(review.height, review.width, 3)
    strip = cv2.resize(rgb, (WIDTH, review.height * WIDTH // review.width), interpolation=cv2.INTER_CUBIC)
    cv2.imwrite(sys.argv[2], np.vstack([canvas, strip])[..., ::-1])
