import numpy as np

from arm_harness.student.contract import Action

CHUNKS = 3
TURN_RAD = 0.1


class Swayer:
    """Turns the first joint in each chunk, and half closes the gripper in the last."""

    def reset(self):
        self._chunks = 0

    def infer(self, observation):
        self._chunks += 1
        offsets = np.zeros((20, len(observation.arm.joints_rad)))
        offsets[:, 0] = TURN_RAD * (1 - np.cos(np.linspace(0, np.pi, 21)[1:])) / 2
        done = self._chunks == CHUNKS
        return Action(offsets, np.full(20, 0.04 if done else 0.08), done=done, space="joint")
