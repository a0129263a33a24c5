"""Who says whether an episode succeeded: the world, the user's own function, or nobody."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from arm_harness.errors import BadInput, Fault, one_line
from arm_harness.harness.plant import Outcome, World
from arm_harness.observation import Observation
from arm_harness.run.setup import AnySetup
from arm_harness.util.plugins import describe_failure, load_plugin

NOBODY = "none"
UNMEASURED = Outcome(None, detail="not measured")
"""Of an episode that a stop, the arm's fault or the scorer's cut short. It is neither solved nor failed."""


class ScoringError(Fault):
    """The user's function failed. That must never pass for a measured failure of the task."""

    end_reason = "scoring_error"


class Scorer:
    def __init__(self, setup: AnySetup, world: World) -> None:
        self._world = world
        self._name = setup.settings.success
        self._on_hardware = setup.settings.hardware.enabled
        self._function = _load(self._name) if self._name not in ("", NOBODY) else None

    @property
    def needs_observation(self) -> bool:
        return self._function is not None

    def outcome(self, last: Observation | None) -> Outcome:
        if not self._name:
            return self._world.outcome()
        return replace(self.unscored(), success=self._success(last), detail="")

    def unscored(self) -> Outcome:
        """No operator is asked. A simulator still knows what was irreversible, and a client is held still."""
        known = Outcome(None) if self._on_hardware else self._world.outcome()
        return replace(known, success=None, detail=UNMEASURED.detail)

    def _success(self, last: Observation | None) -> bool | None:
        if self._function is None or last is None:
            return None
        try:
            success = self._function(deepcopy(last))
        except (Exception, SystemExit) as error:
            raise ScoringError(f"{self._name} failed: {describe_failure(error)}") from error
        if not isinstance(success, bool | np.bool_ | None):
            raise ScoringError(
                f"{self._name} returned {one_line(repr(success), 40)}, not True, False or None"
            )
        return None if success is None else bool(success)


def _load(name: str) -> Callable[[Observation], Any]:
    function: Callable[[Observation], Any] = load_plugin(name, "success")
    if not callable(function):
        raise BadInput(f"success: {name} is not a function")
    return function
