"""Runs any Gymnasium environment for the harness."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from harness_wire import Unusable, serve

RENDERED = "render"
"""The name of the picture that the environment's `render` gives."""
SUCCESS_KEYS = ("success", "is_success")


class Gym:
    def open(self, name: str, cameras: list[str], arguments: dict[str, Any]) -> dict[str, Any]:
        self._env = _make(name, arguments)
        pictures = [key for key, space in _leaves(self._env.observation_space) if _is_picture(space)]
        can_render = "rgb_array" in self._env.metadata.get("render_modes", ())
        known = [*pictures, RENDERED] if can_render else pictures
        for camera in cameras:
            if camera not in known:
                raise Unusable(f"{name} has no camera {camera!r} (valid: {', '.join(known) or 'none'})")
        self._cameras = cameras or pictures or known
        if RENDERED in self._cameras:
            self._env.close()
            self._env = _make(name, arguments | {"render_mode": "rgb_array"})
        low, high = _bounds(self._env.action_space)
        step_s = getattr(self._env.unwrapped, "dt", None) or 1 / (self._env.metadata.get("render_fps") or 20)
        limit, usual = self._env.spec.max_episode_steps, gymnasium.spec(self._env.spec.id).max_episode_steps
        self._is_shortened = "max_episode_steps" in arguments and (limit or 0) < (usual or np.inf)
        return {
            "low": low,
            "high": high,
            "whole": bool(np.issubdtype(self._env.action_space.dtype, np.integer)),
            "step_s": float(step_s),
            "max_steps": limit,
            "cameras": self._cameras,
        }

    def reset(self, seed: int) -> Any:
        self._return = 0.0
        observation, _ = self._env.reset(seed=seed)
        return self._take(observation)

    def step(self, rows: Any) -> dict[str, Any]:
        """Run the rows, up to the end of the episode."""
        states, rewards = [], []
        for row in rows:
            observation, reward, terminated, truncated, info = self._env.step(self._action(row))
            states.append(self._take(observation))
            rewards.append(float(reward))
            self._return += float(reward)
            flags = [bool(info[key] >= 1) for key in SUCCESS_KEYS if info.get(key) is not None]
            ended = bool(terminated or truncated or any(flags))
            if ended:
                break
        ran_its_course = bool(terminated or (truncated and not self._is_shortened))
        return {
            "rows": rows[: len(states)],
            "states": np.array(states),
            "rewards": rewards,
            "success": any(flags) if flags else self._reached_threshold(ran_its_course),
            "ended": ended,
        }

    def render(self) -> dict[str, Any]:
        return {
            camera: np.asarray(self._env.render()) if camera == RENDERED else self._pictures[camera]
            for camera in self._cameras
        }

    def _reached_threshold(self, ran_its_course: bool) -> bool | None:
        """Where each step costs reward, an episode that was cut short is still above the threshold."""
        threshold = self._env.spec.reward_threshold
        return None if threshold is None else ran_its_course and bool(self._return >= threshold)

    def _take(self, observation: Any) -> Any:
        """Keep the observation's pictures, and return the rest as one vector."""
        self._pictures, numbers = {}, [np.zeros(0)]
        for key, space, value in _values(self._env.observation_space, observation):
            if _is_picture(space):
                self._pictures[key] = value if space.shape[2] == 3 else value.transpose(1, 2, 0)
            else:
                numbers.append(spaces.flatten(space, value))
        return np.concatenate(numbers, dtype=np.float64)

    def _action(self, row: Any) -> Any:
        space = self._env.action_space
        whole = np.issubdtype(space.dtype, np.integer)
        action = (np.rint(row) if whole else row).astype(space.dtype).reshape(space.shape)
        return int(action) if isinstance(space, spaces.Discrete) else action


def _make(name: str, arguments: dict[str, Any]) -> Any:
    try:
        return gymnasium.make(name, **arguments)
    except (gymnasium.error.Error, TypeError) as error:
        raise Unusable(str(error)) from error


def _bounds(space: Any) -> tuple[Any, Any]:
    """The lowest and highest value of each column of an action."""
    if isinstance(space, spaces.Box):
        return space.low.ravel(), space.high.ravel()
    if isinstance(space, spaces.Discrete):
        return np.array([space.start]), np.array([space.start + space.n - 1])
    if isinstance(space, spaces.MultiDiscrete):
        return space.start.ravel(), (space.start + space.nvec - 1).ravel()
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape).ravel(), np.ones(space.shape).ravel()
    raise Unusable(f"an action space of type {type(space).__name__} is not one row of numbers; flatten it")


def _is_picture(space: Any) -> bool:
    is_bytes = isinstance(space, spaces.Box) and space.dtype == np.uint8
    return is_bytes and len(space.shape) == 3 and 3 in (space.shape[0], space.shape[2])


def _leaves(space: Any) -> list[tuple[str, Any]]:
    return [(key, leaf) for key, leaf, _ in _values(space, space.sample())]


def _values(space: Any, value: Any, name: str = "image") -> Iterator[tuple[str, Any, Any]]:
    """Each part of a nested observation, with its own key and its space."""
    if isinstance(space, spaces.Dict):
        for key, inner in space.items():
            yield from _values(inner, value[key], key)
    else:
        yield name, space, value


if __name__ == "__main__":
    serve(Gym())
