"""Runs any Gymnasium environment for the harness."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from harness_wire import Unusable, serve

SUCCESS_KEYS = ("success", "is_success")


class Gym:
    def make(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """An example of each part of an observation, for the harness to say which is what."""
        self._env, self._name, self._arguments = _make(name, arguments), name, arguments
        space = self._env.observation_space
        return {
            "parts": [
                [path, _example(inner, value)] for path, inner, value in _values(space, space.sample())
            ],
            "can_render": "rgb_array" in self._env.metadata.get("render_modes", ()),
        }

    def open(
        self, cameras: dict[str, int | None], state: list[int], instruction: int | None
    ) -> dict[str, Any]:
        """Each number is a part's place in the example. A camera with none is the environment's `render`."""
        self._cameras, self._state, self._instruction = cameras, state, instruction
        arguments = self._arguments
        if None in cameras.values():
            self._env.close()
            self._env = _make(self._name, arguments | {"render_mode": "rgb_array"})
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
            "cameras": list(cameras),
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
            camera: np.asarray(self._env.render() if place is None else self._parts[place][2])
            for camera, place in self._cameras.items()
        }

    def instruction(self) -> str:
        return "" if self._instruction is None else str(self._parts[self._instruction][2])

    def _reached_threshold(self, ran_its_course: bool) -> bool | None:
        """Where each step costs reward, an episode that was cut short is still above the threshold."""
        threshold = self._env.spec.reward_threshold
        return None if threshold is None else ran_its_course and bool(self._return >= threshold)

    def _take(self, observation: Any) -> Any:
        """Keep the observation, and return its state as one vector."""
        self._parts = list(_values(self._env.observation_space, observation))
        numbers = (spaces.flatten(*self._parts[place][1:]) for place in self._state)
        return np.concatenate([np.zeros(0), *numbers], dtype=np.float64)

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


def _example(space: Any, value: Any) -> Any:
    """Text as some text, and an array as zeros of its shape. What is neither is flattened into the state."""
    if isinstance(value, str):
        return "text"
    return np.zeros(space.shape, space.dtype) if isinstance(space, spaces.Box) else None


def _values(space: Any, value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[Any, Any, Any]]:
    """Each part of a nested observation, with the keys that lead to it and its space."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, inner in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _values(inner, value[key], (*path, str(key)))
    else:
        yield path, space, value


if __name__ == "__main__":
    serve(Gym())
