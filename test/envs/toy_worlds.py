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


gymnasium.register("Corridor-v0", Corridor, max_episode_steps=20)
gymnasium.register("Endless-v0", Corridor)
