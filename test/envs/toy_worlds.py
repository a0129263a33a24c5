"""Small Gymnasium environments. This file runs in the worlds' own Python."""

import os
import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Corridor(gymnasium.Env):
    """Walk to 3. The observation is nested, and its picture has the channels first."""

    action_space = spaces.Box(-1.0, 1.0, (1,))
    observation_space = spaces.Dict(
        {
            "position": spaces.Box(-99.0, 99.0, (1,)),
            "eyes": spaces.Dict({"top": spaces.Box(0, 255, (3, 8, 16), np.uint8)}),
        }
    )

    def __init__(self, trouble=""):
        self._trouble = trouble

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._position = 0.0
        return self._observation(), {}

    def step(self, action):
        print("chatter")
        if self._trouble == "crash":
            os._exit(3)
        if self._trouble == "hang":
            time.sleep(30)
        if self._trouble == "raise":
            raise ValueError("the wheel came off")
        self._position += float(action[0])
        return self._observation(), 0.0, False, False, {"is_success": self._position >= 3}

    def _observation(self):
        picture = np.zeros((3, 8, 16), np.uint8)
        picture[0] = 200
        return {"position": np.array([self._position], np.float32), "eyes": {"top": picture}}


class Ledger(gymnasium.Env):
    """Its state is a tool's position, an opening, and then every action so far. It renders in floats."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": None}  # noqa: RUF012
    action_space = spaces.Box(-0.5, 1.0, (4,), np.float64)
    observation_space = spaces.Box(-np.inf, np.inf, (4 + 4 * 60,), np.float64)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._state, self._steps = np.concatenate(([0, 0.6, 0.2, 1], np.zeros(4 * 60))), 0
        return self._state.copy(), {}

    def step(self, action):
        self._steps += 1
        self._state[:3] += 0.01 * action[:3].clip(-1, 1)
        self._state[4 * self._steps : 4 * self._steps + 4] = action
        return self._state.copy(), 0.0, False, False, {"success": 0.1}

    def render(self):
        picture = np.full((8, 8, 3), (0.8, 0.4, 0.0))
        picture[7, 7] = 1.02
        return picture


class Rig(gymnasium.Env):
    """Two cameras with one last key, a history of frames, depth, and an instruction that changes."""

    action_space = spaces.Box(-1.0, 1.0, (1,))
    observation_space = spaces.Dict(
        agent=spaces.Box(-9.0, 9.0, (1, 2)),
        instruction=spaces.Tuple([spaces.Text(20)]),
        sensor_data=spaces.Dict(
            base=spaces.Dict(
                rgb=spaces.Box(0, 255, (1, 32, 32, 3), np.uint8), depth=spaces.Box(0, 9, (1, 99, 99, 1))
            ),
            hand=spaces.Dict(rgb=spaces.Box(0.0, 1.0, (2, 3, 32, 32))),
        ),
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._observation("lift"), {}

    def step(self, action):
        return self._observation("place"), 0.0, False, False, {}

    def _observation(self, instruction):
        base = {"rgb": np.full((1, 32, 32, 3), 10, np.uint8), "depth": np.ones((1, 99, 99, 1), np.float32)}
        hand = {"rgb": np.stack([np.full((3, 32, 32), each, np.float32) for each in (0.1, 0.8)])}
        sensors = {"base": base, "hand": hand}
        return {"agent": np.ones((1, 2), np.float32), "instruction": (instruction,), "sensor_data": sensors}


gymnasium.register("Rig-v0", Rig, max_episode_steps=2, disable_env_checker=True)
gymnasium.register("Ledger-v0", Ledger, max_episode_steps=60, disable_env_checker=True)
gymnasium.register("Corridor-v0", Corridor, max_episode_steps=20)
gymnasium.register("Endless-v0", Corridor)
