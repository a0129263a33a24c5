"""Reads and commands any LeRobot `Robot` for the harness's driver node."""

import importlib
import pkgutil
from contextlib import suppress
from typing import Any

import draccus
import lerobot.cameras
import lerobot.robots
from harness_wire import Unusable, serve
from lerobot.robots import RobotConfig, make_robot_from_config
from lerobot.utils.import_utils import register_third_party_plugins

DROPS_TORQUE = "disable_torque_on_disconnect"


class RobotGuest:
    def open(self, config: dict[str, Any]) -> dict[str, Any]:
        """Make the robot without connecting to it, and name its motors and cameras."""
        _register_types()
        try:
            parsed = draccus.decode(RobotConfig, config)
            # By default LeRobot lets the arm fall when its program ends.
            if hasattr(parsed, DROPS_TORQUE) and DROPS_TORQUE not in config:
                setattr(parsed, DROPS_TORQUE, False)
            self._robot = make_robot_from_config(parsed)
        except Exception as error:
            raise Unusable(f"lerobot.robot: {error}") from error
        if not getattr(parsed, "use_degrees", True):
            raise Unusable("lerobot.robot.use_degrees must be true, so that a position is an angle")
        features = self._robot.observation_features
        return {
            "actions": list(self._robot.action_features),
            "cameras": [name for name, kind in features.items() if isinstance(kind, tuple) and kind[2] == 3],
        }

    def connect(self) -> None:
        # LeRobot's calibration asks questions on a terminal, which this process does not have.
        self._robot.connect(calibrate=False)
        if not self._robot.is_calibrated:
            raise Unusable("the robot is not calibrated; run lerobot-calibrate with the same id")

    def exchange(self, action: dict[str, float] | None, keys: list[str]) -> dict[str, Any]:
        """Send the action, if there is one. Then read these parts of the observation."""
        if action:
            self._robot.send_action(action)
        observation = self._robot.get_observation()
        return {key: observation[key] for key in keys}


def _register_types() -> None:
    """A type of robot or camera is known once its package has been imported."""
    register_third_party_plugins()
    for package in (lerobot.cameras, lerobot.robots):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            with suppress(ImportError):  # Each needs its own vendor's library.
                importlib.import_module(module.name)


if __name__ == "__main__":
    serve(RobotGuest())
