"""A foreign world in its own process. A whole chunk of steps is one call."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_harness.errors import ArmFault, BadInput, one_line, unknown_name
from arm_harness.geometry import Floats
from arm_harness.observation import CameraImage
from arm_harness.settings.envs import EnvSettings
from arm_harness.student.cameras import Calibration
from arm_harness.student.requests import MAX_INSTRUCTION_CHARS
from arm_harness.util.guest import START_TIMEOUT_S, Guest
from arm_harness.util.pixels import as_rgb
from arm_harness.worlds.envs.cache import default_python
from arm_harness.worlds.envs.observations import read_layout

HEADLESS = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy", "LP_NUM_THREADS": "0"}
"""Defaults with which a world renders with no display. The user's own variables win."""
if sys.platform == "linux":
    HEADLESS["MUJOCO_GL"] = "egl"


@dataclass(frozen=True, eq=False)
class Steps:
    """The actions that ran, with the state and the reward after each. `success` is None if unscored."""

    rows: Floats
    states: Floats
    rewards: list[float]
    success: bool | None
    ended: bool


class ForeignWorld:
    """`low` and `high` are each action column's declared bounds, and `whole` says that it takes integers.

    `max_steps` is None if the world sets no limit.
    """

    def __init__(self, guest: Guest, name: str, facts: dict[str, Any], timeout_s: float) -> None:
        self._guest, self._timeout_s = guest, timeout_s
        self.name = name
        self.low: Floats = np.asarray(facts["low"], float)
        self.high: Floats = np.asarray(facts["high"], float)
        self.whole: bool = facts["whole"]
        self.step_s: float = facts["step_s"]
        self.max_steps: int | None = facts["max_steps"]
        self.cameras: tuple[str, ...] = tuple(facts["cameras"])
        self._instructs: bool = facts.get("instructs", False)
        self._calibrated: bool = facts.get("calibrated", False)
        self.state: Floats = np.zeros(0)
        self.history: list[tuple[Floats, Steps]] = []
        """This episode's chunks, each with the state in which it began."""

    @property
    def latest(self) -> Steps | None:
        return self.history[-1][1] if self.history else None

    def reset(self, seed: int) -> None:
        self.state = self._guest.call("reset", self._timeout_s, seed=seed)
        self.history = []

    def step(self, rows: Floats) -> Steps:
        """Run the rows as they are, up to the end of the episode. Some worlds need more than they declare."""
        run = Steps(**self._guest.call("step", self._timeout_s, rows=rows))
        self.history.append((self.state, run))
        self.state = run.states[-1]
        return run

    def look_ahead(
        self, steps: int, misplaced_m: Sequence[float] = (0, 0, 0), chunk: int | None = None
    ) -> Steps:
        """What Meta-World's scripted expert would do from here, or from where that `chunk` began.

        It is privileged and changes nothing. It sees the object and goal `misplaced_m` from where they are.
        """
        asked = {"steps": steps, "misplaced_m": list(misplaced_m), "chunk": chunk}
        return Steps(**self._guest.call("look_ahead", self._timeout_s, **asked))

    def instruction(self) -> str:
        """The one in the latest observation, if this world's have any."""
        return one_line(
            self._guest.call("instruction", self._timeout_s) if self._instructs else "", MAX_INSTRUCTION_CHARS
        )

    def render(self) -> tuple[CameraImage, ...]:
        """A calibrated one has its camera's pose in the world's own frame."""
        images = []
        calibrations = self._guest.call("calibrations", self._timeout_s) if self._calibrated else {}
        for name, given in self._guest.call("render", self._timeout_s).items():
            rgb = as_rgb(given)
            if rgb is None:
                raise ArmFault(
                    f"the camera {name} of {self.name} gave no picture, but shape {np.shape(given)}"
                )
            known = calibrations.get(name)
            images.append(
                Calibration(**known).image(name, rgb) if known else CameraImage.uncalibrated(name, rgb)
            )
        return tuple(images)


@contextmanager
def open_world(env: str, settings: EnvSettings) -> Iterator[ForeignWorld]:
    """`env` is `metaworld:TASK` or `gym:ID`."""
    kind, _, name = env.partition(":")
    with closing(_start(kind, env, settings)) as guest:
        if kind == "metaworld":
            tasks = guest.call("tasks", START_TIMEOUT_S)
            if name not in tasks:
                raise BadInput(unknown_name("Meta-World task", name, tasks))
            own = {"name": name, "cameras": settings.cameras, "image_px": settings.image_px}
            yield ForeignWorld(guest, env, guest.call("open", START_TIMEOUT_S, **own), settings.timeout_s)
            return
        example = guest.call("make", START_TIMEOUT_S, name=name, arguments=settings.arguments)
        layout = read_layout(name, example, list(settings.cameras))
        told = None if settings.instruction else layout.instruction
        facts = guest.call(
            "open", START_TIMEOUT_S, cameras=layout.cameras, state=layout.state, instruction=told
        )
        print(f"taken as {layout.words}; actions: {len(facts['low'])} columns", file=sys.stderr, flush=True)
        yield ForeignWorld(guest, env, facts | {"instructs": told is not None}, settings.timeout_s)


def metaworld_tasks(settings: EnvSettings) -> list[str]:
    with closing(_start("metaworld", "Meta-World", settings)) as guest:
        return list(guest.call("tasks", START_TIMEOUT_S))


def _start(kind: str, title: str, settings: EnvSettings) -> Guest:
    python = settings.python or default_python()
    return Guest(f"{kind}_world", python, title=title, setting="envs.python", variables=HEADLESS)
