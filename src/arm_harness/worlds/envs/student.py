"""Meta-World's default student: a small network from the world's state to the next few actions."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from arm_harness.errors import BadInput, one_line
from arm_harness.geometry import Floats
from arm_harness.observation import Observation
from arm_harness.student.contract import Action

VERSION = 1
"""Of the file, and of the way it is trained. A cached student of another version is not used."""
CHUNK_STEPS = 5
GRIPPER_COLUMN = 3

# The parts of Meta-World's 39 values. They are the same in every task.
HAND = slice(0, 3)
OPENING = 3
OBJECT = slice(4, 7)
PRESENT = slice(0, 18)
OBJECT_BEFORE = slice(22, 25)
GOAL = slice(36, 39)


def features(states: Floats) -> Floats:
    """The step before is left out: a network that sees it learns to repeat its last motion."""
    hand, thing, goal = states[:, HAND], states[:, OBJECT], states[:, GOAL]
    return np.hstack((states[:, PRESENT], goal, thing - hand, goal - hand, goal - thing))


@dataclass(frozen=True, eq=False)
class ClonedStudent:
    """Each layer is a weight matrix with its bias as the last row. A chunk is cut to `max_steps`."""

    layers: tuple[Floats, ...]
    demonstrations: int
    max_steps: int | None = None

    def reset(self) -> None:
        pass

    def infer(self, observation: Observation) -> Action:
        return Action.of_rows(self.rows(observation.state)[: self.max_steps])

    def rows(self, state: Floats) -> Floats:
        values = features(state[None])[0]
        for layer in self.layers[:-1]:
            values = np.maximum(values @ layer[:-1] + layer[-1], 0.0)
        actions: Floats = values @ self.layers[-1][:-1] + self.layers[-1][-1]
        return actions.reshape(CHUNK_STEPS, -1).clip(-1.0, 1.0)

    @property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(layer.tobytes() for layer in self.layers)).hexdigest()[:16]

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez(file, *self.layers, version=VERSION, demonstrations=self.demonstrations)
        return file.getvalue()

    @staticmethod
    def load(path: Path, max_steps: int | None = None) -> "ClonedStudent":
        try:
            with np.load(path, allow_pickle=False) as stored:
                if stored["version"] != VERSION:
                    raise ValueError(f"its version is {stored['version']}, not {VERSION}")
                layers = tuple(stored[name] for name in stored.files if name.startswith("arr_"))
                return ClonedStudent(layers, int(stored["demonstrations"]), max_steps)
        except (OSError, EOFError, ValueError, TypeError, KeyError, BadZipFile) as error:
            raise BadInput(f"{path} is not a cloned student: {one_line(error, 120)}") from error
