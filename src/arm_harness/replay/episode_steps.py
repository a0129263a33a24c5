"""A recorded episode as a policy is trained on it: a state, pictures and an action for every step."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from arm_harness.control.chunk import Receipt
from arm_harness.errors import BadInput
from arm_harness.evidence.folder import FRAMES_NAME
from arm_harness.evidence.frames import ArmFrame, read_frames
from arm_harness.evidence.reader import Recording
from arm_harness.evidence.summary import Summary
from arm_harness.geometry import Floats
from arm_harness.harness.events import Command
from arm_harness.observation import Observation, Pixels
from arm_harness.settings.envs import EnvSettings
from arm_harness.worlds.envs.world import open_world


@dataclass(frozen=True, eq=False)
class Step:
    """`is_correction` is true for every action that was not the student's."""

    state: Floats
    pictures: dict[str, Pixels]
    action: Floats
    is_correction: bool


def check_has_steps(recording: Recording) -> None:
    """Raises BadInput at once for an episode whose pictures cannot be had."""
    summary, folder = recording.summary, recording.folder
    if summary.result is None:
        raise BadInput(f"{folder} was cut short, and has no result")
    if summary.world == "foreign" and not summary.settings.get("env"):
        raise BadInput(f"{folder} ran in a client of `serve`, and the harness saw only some of its frames")
    if summary.world in ("hardware", "realtime") and not (folder / FRAMES_NAME).is_file():
        raise BadInput(
            f"{folder} ran on the wall clock and cannot be rendered again; "
            "record such episodes with evidence.every_frame=true"
        )


def episode_steps(recording: Recording, envs: EnvSettings) -> Iterator[Step]:
    if recording.summary.world == "foreign":
        return _world_steps(recording, envs)
    if recording.summary.world == "lockstep":
        from arm_harness.replay.refilm import refilm

        return _arm_steps(recording, refilm(recording))
    return _arm_steps(recording, read_frames(recording.folder / FRAMES_NAME))


def _arm_steps(recording: Recording, frames: Iterator[ArmFrame]) -> Iterator[Step]:
    """In LeRobot's units for each arm in turn: the joints in degrees, then the gripper from 0 (shut) to 100.

    An action has the joints that the step reached. Its gripper is the command, since a gripper that holds
    something stays wider than it is told to.
    """
    arms = [arm for _, arm in recorded_arms(recording.summary)]
    ends = np.cumsum([len(arm["joints"]) for arm in arms])
    percent_per_m = np.array([100 / arm["gripper"]["open_width_m"] for arm in arms])
    for frame, following in pairwise(frames):
        yield Step(
            state=np.insert(np.degrees(frame.joints_rad), ends, percent_per_m * frame.widths_m),
            pictures=frame.pictures,
            action=np.insert(
                np.degrees(following.joints_rad), ends, percent_per_m * frame.commanded_widths_m
            ),
            is_correction=frame.is_correction,
        )


def recorded_arms(summary: Summary) -> list[tuple[str, dict[str, Any]]]:
    """Each arm's name and profile. A foreign world has none."""
    return list(summary.robot.get("arms", [("", summary.robot)])) if summary.robot else []


def _world_steps(recording: Recording, envs: EnvSettings) -> Iterator[Step]:
    """The world's own state and actions."""
    summary = recording.summary
    recorded = summary.settings["envs"]
    # Which program runs is for the user to say, and not for a recording.
    env = summary.settings["env"]
    settings = EnvSettings.model_validate(recorded | {"python": envs.python})
    with open_world(env, settings) as world:
        world.reset(summary.seed)
        for event in recording.events():
            if isinstance(event, Observation) and not np.array_equal(event.state, world.state):
                raise BadInput(f"{recording.folder} does not repeat here, so it cannot be rendered again")
            if isinstance(event, Command):
                chunk = event.chunk
            elif isinstance(event, Receipt):
                for row in chunk.rows[: event.steps]:
                    pictures = {image.name: image.rgb for image in world.render()}
                    yield Step(world.state, pictures, row, is_correction=chunk.source != "student")
                    world.step(row[None])
