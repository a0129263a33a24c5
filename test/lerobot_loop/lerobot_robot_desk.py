"""A LeRobot plug-in with the SO-101's motors and no hardware. This file runs in LeRobot's Python."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from lerobot.robots import Robot, RobotConfig

HOME = {"shoulder_pan": 0, "shoulder_lift": -22.9, "elbow_flex": 0, "wrist_flex": 72.9, "wrist_roll": -87.2}
MOST_A_READING = 8.0


@RobotConfig.register_subclass("desk")
@dataclass
class DeskConfig(RobotConfig):
    log: Path
    calibrated: bool = True
    disable_torque_on_disconnect: bool = True


class Desk(Robot):
    """Each motor moves towards its last target at a limited speed. The log gets each action."""

    config_class = DeskConfig
    name = "desk"

    def __init__(self, config):
        super().__init__(config)
        self.config = config
        self._positions = {f"{motor}.pos": float(at) for motor, at in (HOME | {"gripper": 100}).items()}
        self._targets = dict(self._positions)
        self._connected = False

    @property
    def action_features(self):
        return dict.fromkeys(self._positions, float)

    @property
    def observation_features(self):
        return self.action_features | {"top": (48, 64, 3)}

    @property
    def is_connected(self):
        return self._connected

    @property
    def is_calibrated(self):
        return self.config.calibrated

    def connect(self, calibrate=True):
        assert not calibrate
        self._connected = True
        self._write({"drops_torque": self.config.disable_torque_on_disconnect})

    def calibrate(self):
        pass

    def configure(self):
        pass

    def get_observation(self):
        for key, target in self._targets.items():
            self._positions[key] += np.clip(target - self._positions[key], -MOST_A_READING, MOST_A_READING)
        return self._positions | {"top": np.full((48, 64, 3), (200, 30, 30), np.uint8)}

    def send_action(self, action):
        self._targets = {key: action[key] for key in self._targets}
        self._write(action)
        return action

    def disconnect(self):
        self._connected = False

    def _write(self, line):
        with self.config.log.open("a") as file:
            print(json.dumps(line), file=file)
