"""Functions that the tests have workers call."""

import os
import signal
import time
from pathlib import Path

from arm_harness.errors import BadInput


def square(number):
    print("noise on standard output")
    return number * number


def refuse(text):
    raise BadInput(text)


def divide(number):
    return 1 / number


def die(_):
    os.kill(os.getpid(), signal.SIGKILL)


def linger(folder):
    Path(folder, str(os.getpid())).touch()
    time.sleep(120)


def die_once(runner, setup, seed, marker):
    """The first worker to finish an episode is killed before it can answer."""
    result = runner.run(seed)
    try:
        Path(marker).touch(exist_ok=False)
    except FileExistsError:
        return result, None
    return die(None)


def ray_node(_):
    import ray

    time.sleep(2)
    return ray.get_runtime_context().get_node_id()


def patch_text(runner, setup, seed, _):
    return runner.run(seed), Path(setup.settings.patch).read_text()
