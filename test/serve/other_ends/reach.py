"""Meta-World's reach task and a policy for it. The files here run in the other ends' environments."""

import numpy as np

INSTRUCTION = "Reach the red goal"
MAX_STEPS = 150


def chunk_for(state):
    """Ten rows towards the goal, which Meta-World puts in its state."""
    towards = np.clip((state[36:39] - state[:3]) * 8, -1, 1)
    return np.tile(np.append(towards, -1), (10, 1)).astype(np.float32)


class Reach:
    def __init__(self):
        import metaworld
        import mujoco

        benchmark = metaworld.MT1("reach-v3", seed=100)
        self._env, self._layouts = benchmark.train_classes["reach-v3"](), benchmark.train_tasks
        self._renderer = mujoco.Renderer(self._env.model, 96, 96)
        self._renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
        self._renderer.scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False

    def reset(self, layout):
        self._env.set_task(self._layouts[layout])
        return self._env.reset()[0]

    def step(self, action):
        state, _, _, _, info = self._env.step(np.asarray(action))
        return state, bool(info["success"])

    def picture(self):
        self._renderer.update_scene(self._env.data, "corner2")
        return np.ascontiguousarray(np.rot90(self._renderer.render(), 2))
