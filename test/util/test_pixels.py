"""A picture keeps its colours, however it is written."""

import base64

import cv2
import numpy as np
import pytest

from arm_harness.util.pixels import as_rgb

RANGES = {
    "bytes": lambda rgb: rgb,
    "wide integers": lambda rgb: rgb.astype(np.int64),
    "16 bits": lambda rgb: rgb.astype(np.uint16) * 257,
    "0 to 255": lambda rgb: rgb.astype(np.float32),
    "0 to 1": lambda rgb: (rgb / 255).astype(np.float16),
    "-1 to 1": lambda rgb: rgb / 127.5 - 1,
    "ImageNet": lambda rgb: (rgb / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225],
}
LAYOUTS = (
    lambda hwc: hwc,
    lambda hwc: hwc.transpose(2, 0, 1),
    lambda hwc: np.dstack((hwc, hwc[:, :, :1])),
    lambda hwc: np.stack((hwc[::-1], hwc[::-1], hwc))[None],
    lambda hwc: np.stack((hwc[::-1], hwc)).transpose(0, 3, 1, 2),
)


@pytest.mark.parametrize("written", RANGES.values(), ids=RANGES)
def test_every_range_and_layout_gives_the_same_colours_whatever_one_pixel_holds(written):
    rng = np.random.default_rng(0)
    for layout in LAYOUTS:
        for glitch in (1.02, 300, -3, np.nan, np.inf):
            rgb = rng.integers(0, 256, (*rng.integers(12, 90, 2), 3), dtype=np.uint8)
            given = written(rgb).copy()
            if given.dtype.kind == "f":
                given[0, 0] = glitch
            assert np.abs(as_rgb(layout(given))[1:].astype(int) - rgb[1:]).max() <= 1


def test_a_picture_that_is_nearly_all_black_or_very_dark_stays_so():
    spot, dark = np.zeros((200, 200, 3), np.uint8), np.full((20, 20, 3), 2, np.uint8)
    spot[101, 101] = (200, 90, 30)
    for rgb in (spot, dark):
        assert np.array_equal(as_rgb(rgb.astype(float)), rgb) and np.array_equal(as_rgb(rgb / 255), rgb)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_a_file_is_decoded_and_a_broken_one_is_refused(suffix):
    rgb = np.full((24, 32, 3), (200, 90, 30), np.uint8)
    file = cv2.imencode(suffix, rgb[:, :, ::-1])[1]
    text = base64.b64encode(file).decode()
    for given in (file, file.tobytes(), text, f"data:image/x;base64,{text}"):
        assert np.abs(as_rgb(given).astype(int) - rgb).max() <= 3
    with pytest.raises(ValueError, match="does not decode"):
        as_rgb(file.tobytes()[:20])


@pytest.mark.parametrize("value", ["top", b"top", 3, np.zeros(99), np.zeros((99, 3)), np.zeros((0, 9, 3))])
def test_other_values_are_no_pictures(value):
    assert as_rgb(value) is None
