"""Writes recorded episodes as a LeRobot v3 data set."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from arm_harness.errors import BadInput, Fault
from arm_harness.evidence.reader import Recording
from arm_harness.evidence.summary import Summary
from arm_harness.observation import CameraImage
from arm_harness.replay.episode_steps import Step, check_has_steps, episode_steps, recorded_arms
from arm_harness.settings.schema import Settings
from arm_harness.util.guest import START_TIMEOUT_S, Guest
from arm_harness.util.images import shrink

ENCODE_TIMEOUT_S = 3600.0
IMAGE_PREFIX = "observation.images."


def export_lerobot(
    recordings: Sequence[Recording],
    out: Path,
    settings: Settings,
    *,
    image_px: int,
    say: Callable[[str], None],
) -> None:
    """`out` appears only when the data set is complete."""
    if out.exists():
        raise BadInput(f"{out} exists already; a data set needs a new folder")
    for recording in recordings:
        check_has_steps(recording)
        if _rig(recording.summary) != _rig(recordings[0].summary):
            raise BadInput(
                f"{recording.folder} is of {_rig(recording.summary)}, but {recordings[0].folder} is of "
                f"{_rig(recordings[0].summary)}; a data set has one robot"
            )
    python = settings.lerobot.required_python()
    guest = Guest("lerobot_dataset", python, title="LeRobot", setting="lerobot.python", fault=Fault)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".draft") as drafts, closing(guest):
        guest.call("check", START_TIMEOUT_S)
        dataset = _Dataset(guest, Path(drafts, out.name), image_px)
        for recording in recordings:
            say(f"{recording.folder}: {dataset.add_episode(recording, settings)}")
        dataset.finish()
        Path(drafts, out.name).rename(out)


class _Dataset:
    def __init__(self, guest: Guest, root: Path, image_px: int) -> None:
        self._guest, self._root, self._image_px = guest, root, image_px
        self._features: dict[str, Any] = {}

    def add_episode(self, recording: Recording, settings: Settings) -> str:
        """Returns what was written, in words."""
        summary = recording.summary
        assert summary.result is not None
        steps = corrections = 0
        for whole in episode_steps(recording, settings.envs):
            step = _shrunk(whole, self._image_px)
            self._fit(recording, step)
            frame = _frame(step) | {"task": summary.task["instruction"]}
            frame["episode_success"] = np.array([bool(summary.result.success)])
            self._guest.call("add_frame", ENCODE_TIMEOUT_S, frame=frame)
            steps += 1
            if step.is_correction:
                corrections += 1
        if not steps:
            return "left out, since nothing moved"
        self._guest.call("save_episode", ENCODE_TIMEOUT_S)
        return f"{steps} frames, {corrections} of them corrections"

    def finish(self) -> None:
        if not self._features:
            raise BadInput("nothing moved in any of these episodes")
        self._guest.call("finalize", ENCODE_TIMEOUT_S)

    def _fit(self, recording: Recording, step: Step) -> None:
        """The first step decides what every step has."""
        summary = recording.summary
        features = _features(summary, step)
        if not self._features:
            self._features = features
            self._guest.call(
                "create",
                ENCODE_TIMEOUT_S,
                root=str(self._root),
                repo_id=f"local/{self._root.name}",
                fps=round(1 / summary.step_s),
                robot_type=_rig(summary),
                features=features,
            )
        elif features != self._features:
            raise BadInput(f"{recording.folder} has other cameras or sizes than the episodes before it")


def _rig(summary: Summary) -> str:
    """All of Meta-World's tasks have one robot."""
    env = summary.settings.get("env", "")
    return "metaworld" if env.startswith("metaworld:") else env or summary.robot["name"]


def _shrunk(step: Step, image_px: int) -> Step:
    images = [CameraImage.uncalibrated(name, rgb) for name, rgb in step.pictures.items()]
    return replace(step, pictures={image.name: shrink(image, image_px).rgb for image in images})


def _frame(step: Step) -> dict[str, Any]:
    frame = {
        "observation.state": step.state.astype(np.float32),
        "action": step.action.astype(np.float32),
        "is_correction": np.array([step.is_correction]),
    }
    return frame | {IMAGE_PREFIX + name: rgb for name, rgb in step.pictures.items()}


def _features(summary: Summary, step: Step) -> dict[str, Any]:
    names = [
        f"{joint}.pos"
        for name, arm in recorded_arms(summary)
        for joint in (*arm["joints"], f"{name}_gripper" if name else "gripper")
    ] or None
    flag = {"dtype": "bool", "shape": (1,), "names": None}
    features = {
        "observation.state": {"dtype": "float32", "shape": step.state.shape, "names": names},
        "action": {"dtype": "float32", "shape": step.action.shape, "names": names},
        "is_correction": flag,
        "episode_success": flag,
    }
    for name, rgb in step.pictures.items():
        axes = ["height", "width", "channels"]
        features[IMAGE_PREFIX + name] = {"dtype": "video", "shape": rgb.shape, "names": axes}
    return features
