"""Runs one Meta-World task for the harness. It holds no code for any one task."""

import math
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import metaworld
import mujoco
import numpy as np
from harness_wire import Unusable, serve
from metaworld.policies import ENV_POLICY_MAP

VERSION_SUFFIX = "-v3"
CAMERAS = ["corner4", "behindGripper"]
UPSIDE_DOWN = "corner"
"""Meta-World mounts the cameras whose names begin so the wrong way up."""
PHYSICS = mujoco.mjtState.mjSTATE_INTEGRATION
LAYOUTS_A_DRAW = 50
OBJECT, GOAL = slice(4, 7), slice(36, 39)
Moment = tuple[Any, dict[str, Any], Any]
"""The state, the environment's attributes and the physics."""


@lru_cache
def layouts(name: str, draw: int) -> Any:
    """The 50 layouts of Meta-World's own MT1 benchmark for one of its seeds, with the goal in the state."""
    return metaworld.MT1(name, seed=draw).train_tasks


class MetaWorld:
    def tasks(self) -> list[str]:
        return sorted(name.removesuffix(VERSION_SUFFIX) for name in ENV_POLICY_MAP)

    def open(self, name: str, cameras: list[str], image_px: int) -> dict[str, Any]:
        self._name = name + VERSION_SUFFIX
        self._env = metaworld.ALL_V3_ENVIRONMENTS[self._name]()
        self._expert = ENV_POLICY_MAP[self._name]()
        model = self._env.model
        known = [model.camera(index).name for index in range(model.ncam)]
        for camera in cameras:
            if camera not in known:
                raise Unusable(f"Meta-World has no camera {camera!r} (valid: {', '.join(known)})")
        self._cameras, self._image_px = cameras or CAMERAS, image_px
        self._renderer: Any = None
        return {
            "low": self._env.action_space.low,
            "high": self._env.action_space.high,
            "whole": False,
            "step_s": float(self._env.dt),
            "max_steps": self._env.max_path_length,
            "cameras": self._cameras,
            "calibrated": True,
        }

    def reset(self, seed: int) -> Any:
        draw, index = divmod(seed, LAYOUTS_A_DRAW)
        self._env.set_task(layouts(self._name, draw)[index])
        self._env.seed(seed)
        self._state, _ = self._env.reset()
        self._moments: list[Moment] = []
        return self._state

    def step(self, rows: Any) -> dict[str, Any]:
        """Run the rows, up to the end of the episode."""
        self._moments.append(self._moment())
        run = self._run(len(rows), lambda step, state: rows[step])
        self._state = run["states"][-1]
        return run

    def look_ahead(self, steps: int, misplaced_m: Any, chunk: int | None) -> dict[str, Any]:
        """What the expert would do from here, or from that chunk's start. The world is left as it was."""
        now, error = self._moment(), np.zeros_like(self._state)
        error[OBJECT] = error[GOAL] = misplaced_m
        try:
            if chunk is not None:
                self._go_to(self._moments[chunk])
            # The scripted policies change the array that they are given, and do not clip their actions.
            return self._run(steps, lambda step, state: self._expert.get_action(state + error).clip(-1, 1))
        finally:
            self._go_to(now)

    def render(self) -> dict[str, Any]:
        if self._renderer is None:
            # Smoothed edges, shadows and reflections are slow with no GPU.
            self._env.model.vis.quality.offsamples = 0
            self._renderer = mujoco.Renderer(self._env.model, self._image_px, self._image_px)
            self._renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
            self._renderer.scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        return {camera: self._picture(camera) for camera in self._cameras}

    def calibrations(self) -> dict[str, Any]:
        """For now, since some cameras move with the hand."""
        return {camera: self._calibration(camera) for camera in self._cameras}

    def _picture(self, camera: str) -> Any:
        self._renderer.update_scene(self._env.data, camera)
        picture = self._renderer.render()
        return np.rot90(picture, 2) if camera.startswith(UPSIDE_DOWN) else picture

    def _calibration(self, camera: str) -> dict[str, Any]:
        placed, quat = self._env.data.camera(camera), np.empty(4)
        # A MuJoCo camera looks along -z, with y up.
        signs = (-1, 1, -1) if camera.startswith(UPSIDE_DOWN) else (1, -1, -1)
        mujoco.mju_mat2Quat(quat, (placed.xmat.reshape(3, 3) * signs).ravel())
        focal_px = self._image_px / 2 / math.tan(math.radians(self._env.model.camera(camera).fovy[0]) / 2)
        centre_px = (self._image_px - 1) / 2
        return {
            "intrinsics": [focal_px, focal_px, centre_px, centre_px],
            "position_m": placed.xpos.tolist(),
            "quat": np.roll(quat, -1).tolist(),
        }

    def _run(self, steps: int, choose: Callable[[int, Any], Any]) -> dict[str, Any]:
        state, rows, states, rewards = self._state, [], [], []
        for step in range(steps):
            rows.append(choose(step, state))
            state, reward, _, out_of_steps, info = self._env.step(rows[-1])
            states.append(state)
            rewards.append(float(reward))
            success = bool(info["success"])
            if success or out_of_steps:
                break
        return {
            "rows": np.array(rows),
            "states": np.array(states),
            "rewards": rewards,
            "success": success,
            "ended": success or bool(out_of_steps),
        }

    def _moment(self) -> Moment:
        env = self._env
        physics = np.empty(mujoco.mj_stateSize(env.model, PHYSICS))
        mujoco.mj_getState(env.model, env.data, physics, PHYSICS)
        return self._state, dict(vars(env)), physics

    def _go_to(self, moment: Moment) -> None:
        env = self._env
        self._state, attributes, physics = moment
        vars(env).update(attributes)
        mujoco.mj_setState(env.model, env.data, physics, PHYSICS)
        mujoco.mj_forward(env.model, env.data)
        # That changed the solver's warm start, on which the next step's last bits depend.
        mujoco.mj_setState(env.model, env.data, physics, PHYSICS)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    serve(MetaWorld())
