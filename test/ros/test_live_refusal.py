"""A node that refuses its input half way through being made."""

import subprocess
import sys
from pathlib import Path

from arm_harness.ros import graph
from arm_harness.ros.nodes.claims import release_domains
from arm_harness.settings.schema import Settings

# The heartbeat is held up in the middle of a beat, and the shutdown lingers, as both may on a loaded machine.
NODE = """
import threading, time
from arm_harness.errors import BadInput
from arm_harness.ros.nodes.base import HarnessNode
from arm_harness.ros.nodes.process import run_node

beating = threading.Event()

class Refusing(HarnessNode):
    def __init__(self):
        super().__init__("refusing")
        self.context.on_shutdown(lambda: time.sleep(0.4))
        print(*(line.split()[-1] for line in open("/proc/self/maps") if "/dev/shm/fastrtps_" in line))
        beating.wait()
        raise BadInput("no such policy")

    def get_clock(self):
        if threading.current_thread() is not threading.main_thread():
            beating.set()
            time.sleep(0.1)
        return super().get_clock()

run_node(Refusing)
"""


def test_it_says_one_line_and_leaves_no_shared_memory():
    try:
        environment = graph.environment(Settings())
        run = subprocess.run(
            [sys.executable, "-c", NODE], env=environment, capture_output=True, text=True, check=False
        )
    finally:
        release_domains()
    assert (run.returncode, run.stderr) == (2, "no such policy\n")
    segments = [Path(each) for each in run.stdout.split() if "port" not in each]
    assert segments and not any(each.exists() for each in segments)
