"""Pictures and calibrations that a client sends for the teacher alone. They never reach the policy."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import ValidationError

from arm_harness.errors import one_line
from arm_harness.observation import Pixels
from arm_harness.student.cameras import Calibration
from arm_harness.student.frames import MalformedFrame
from arm_harness.util.pixels import MAX_PIXELS, as_rgb

VIEWS_KEY = "for_teacher"
MAX_VIEWS = 8


@dataclass(frozen=True, eq=False)
class ClientView:
    """What it lacks is taken from the policy's picture of the same camera, or from the profile."""

    rgb: Pixels | None = None
    calibration: Calibration | None = None


def read_views(given: Any) -> dict[str, ClientView]:
    """From a map of cameras, each with an `image`, a `calibration` or both. Raises MalformedFrame."""
    if not isinstance(given, dict) or len(given) > MAX_VIEWS:
        raise MalformedFrame(f"{VIEWS_KEY} must be a map of at most {MAX_VIEWS} cameras")
    views: dict[str, ClientView] = {}
    for name, view in given.items():
        if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w{0,59}", name, re.ASCII)):
            raise MalformedFrame(f"a camera in {VIEWS_KEY} needs a name of letters, digits and underscores")
        views[name] = _read_view(view, f"{VIEWS_KEY}.{name}")
        if sum(each.rgb.size for each in views.values() if each.rgb is not None) > 3 * 2 * MAX_PIXELS:
            raise MalformedFrame(f"{VIEWS_KEY} has over the limit of {2 * MAX_PIXELS:,} pixels")
    return views


def _read_view(view: Any, where: str) -> ClientView:
    if not (isinstance(view, dict) and view and view.keys() <= {"image", "calibration"}):
        raise MalformedFrame(f"{where} must be a map with the key image, calibration or both")
    try:
        rgb = as_rgb(view["image"]) if "image" in view else None
    except ValueError:
        rgb = None
    if rgb is None and "image" in view:
        raise MalformedFrame(f"{where}.image cannot be read as a picture")
    given = view.get("calibration")
    if isinstance(given, dict):
        given = {key: _listed(value) for key, value in given.items()}
    try:
        return ClientView(rgb, None if given is None else Calibration.model_validate(given))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, (where, "calibration", *first["loc"])))
        raise MalformedFrame(one_line(f"{place}: {first['msg']}")) from None


def _listed(value: Any) -> Any:
    """A larger array is no part of a calibration, and is left to be refused."""
    return value.tolist() if isinstance(value, np.ndarray) and value.size <= 4 else value
