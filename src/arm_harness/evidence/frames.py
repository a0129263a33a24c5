"""frames.zip: the pictures and the joints at every step of an episode that cannot be rendered again.

It holds `format.json`, and for each step `N.json` and one JPEG for each camera. A width is
a number, or a list of one for each of several arms.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import cv2
import numpy as np

from arm_harness.errors import BadInput, one_line
from arm_harness.geometry import Floats
from arm_harness.observation import Pixels

VERSION = 1
MAX_ENTRY_BYTES = 64 * 2**20


@dataclass(frozen=True, eq=False)
class ArmFrame:
    """What was measured at the start of a step, and what was commanded during it."""

    joints_rad: Floats
    widths_m: tuple[float, ...]
    pictures: dict[str, Pixels]
    commanded_widths_m: tuple[float, ...]
    is_correction: bool


class FrameWriter:
    def __init__(self, path: Path) -> None:
        self._zip = ZipFile(path, "w")
        self._zip.writestr("format.json", json.dumps({"version": VERSION}))
        self._step = 0

    def add(self, frame: ArmFrame) -> None:
        for index, rgb in enumerate(frame.pictures.values()):
            _, jpeg = cv2.imencode(".jpg", rgb[..., ::-1])
            self._zip.writestr(f"{self._step}-{index}.jpg", jpeg.tobytes())
        fields = {
            "joints_rad": frame.joints_rad.tolist(),
            "width_m": np.squeeze(frame.widths_m).tolist(),
            "pictures": list(frame.pictures),
            "commanded_width_m": np.squeeze(frame.commanded_widths_m).tolist(),
            "is_correction": frame.is_correction,
        }
        self._zip.writestr(f"{self._step}.json", json.dumps(fields))
        self._step += 1

    def close(self) -> None:
        self._zip.close()


def read_frames(path: Path) -> Iterator[ArmFrame]:
    try:
        with ZipFile(path) as archive:
            if any(entry.file_size > MAX_ENTRY_BYTES for entry in archive.infolist()):
                raise ValueError(f"an entry is over the limit of {MAX_ENTRY_BYTES} bytes")
            version = json.loads(archive.read("format.json"))["version"]
            if version > VERSION:
                raise BadInput(f"{path} has format {version}, newer than this release's {VERSION}")
            steps = sum(name.endswith(".json") for name in archive.namelist()) - 1
            for step in range(steps):
                yield _read_frame(archive, step)
    except (BadZipFile, ValueError, KeyError, TypeError, cv2.error) as error:
        raise BadInput(f"{path} is damaged: {one_line(error, 120)}") from error


def _read_frame(archive: ZipFile, step: int) -> ArmFrame:
    fields = json.loads(archive.read(f"{step}.json"))
    pictures: dict[str, Pixels] = {}
    for index, name in enumerate(fields["pictures"]):
        jpeg = np.frombuffer(archive.read(f"{step}-{index}.jpg"), np.uint8)
        bgr = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
        if bgr is None:
            raise ValueError(f"picture {index} of step {step} is no JPEG")
        pictures[name] = np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)
    widths_m, commanded_m = (
        tuple(np.array(fields[key], float).ravel().tolist()) for key in ("width_m", "commanded_width_m")
    )
    joints_rad = np.array(fields["joints_rad"], float)
    return ArmFrame(joints_rad, widths_m, pictures, commanded_m, fields["is_correction"])
