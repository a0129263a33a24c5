"""The pipe on which nodes tell the starter of results and errors, one JSON object a line."""

import json
import os
from typing import Any

from arm_harness import errors

PIPE_VARIABLE = "ARM_HARNESS_REPORT_FD"
JOURNAL_VARIABLE = "ARM_HARNESS_JOURNAL"
STARTER_VARIABLE = "ARM_HARNESS_STARTER_PID"
STOP_REQUESTED = "stop was requested"

_ERRORS = (errors.BadInput, errors.StudentError, errors.TeacherError, errors.Stopped, errors.ArmFault)


def report(**fields: Any) -> bool:
    """False when no starter listens, as under `ros2 launch`."""
    if PIPE_VARIABLE not in os.environ:
        return False
    try:
        with open(int(os.environ[PIPE_VARIABLE]), "w", encoding="ascii", closefd=False) as pipe:
            print(json.dumps(fields), file=pipe)
    except OSError:
        return False
    return True


def starter_is_gone() -> bool:
    return os.environ.get(STARTER_VARIABLE, str(os.getppid())) != str(os.getppid())


def failure_fields(error: errors.HarnessError) -> dict[str, str]:
    """An error as the `failure` and `message` fields that our services and actions answer with."""
    kind = next((cls for cls in _ERRORS if isinstance(error, cls)), errors.Fault)
    return {"failure": kind.__name__, "message": errors.one_line(error, limit=1000)}


def failure_error(failure: str, message: str) -> errors.HarnessError:
    return next((cls for cls in _ERRORS if cls.__name__ == failure), errors.Fault)(message)
