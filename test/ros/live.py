"""Real nodes, and the strict driver, as processes in a ROS domain of their own. Also used by bench/."""

import contextlib
import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import rclpy
from arm_harness_ros.action import ExecuteChunk, RunEpisode
from arm_harness_ros.srv import Begin, Brake, Measure, ResetScene
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from arm_harness.control.chunk import Receipt, Setpoint
from arm_harness.errors import Fault
from arm_harness.evidence.messages import from_fields
from arm_harness.harness.events import Result
from arm_harness.observation import ArmState
from arm_harness.ros import graph
from arm_harness.ros.bridge.quirks import Quirks
from arm_harness.ros.nodes import claims
from arm_harness.ros.nodes.base import LATCHED, HarnessNode
from arm_harness.ros.nodes.report import STARTER_VARIABLE
from arm_harness.ros.wire.calls import ActionCaller, ServiceCaller
from arm_harness.ros.wire.convert import to_message
from arm_harness.settings.load import load_settings
from arm_harness.settings.schema import Settings

TESTS = Path(__file__).resolve().parents[1]
DOUBLES = TESTS / "ros" / "doubles.py"
MAIN = "import sys; from arm_harness.cli.main import main; sys.exit(main())"
PATIENCE_S = 90.0
# A loaded machine can stall any process for a moment, and that must not look like a fault.
FORGIVING = {
    "hardware.joints_timeout_s": 2,
    "hardware.image_timeout_s": 3,
    "hardware.max_skew_s": 1,
    "hardware.stall_s": 2,
    "hardware.node_timeout_s": 5,
}


def hardware(folder, **flags):
    common = {"robot": "ur5e", "hardware.enabled": True, "hardware.speed": 1}
    return common | {"store": str(folder / "store"), "out": str(folder / "out")} | FORGIVING | flags


def doubles(teacher):
    student = {"student.backend": "python", "student.path": f"{DOUBLES}:circler"}
    return student | {"teacher.provider": "python", "teacher.model": f"{DOUBLES}:{teacher}"}


class Live:
    """A node to probe processes with. They are ended on leaving, or after `kill_after_s` in any case."""

    def __init__(self, flags, nodes=None, driver=None, kill_after_s=280):
        self.settings = load_settings(flags=flags)
        self.processes, self._clients = {}, {}
        self._stack = contextlib.ExitStack()
        with self._stack:  # so that a failure half way ends what has started
            self._start(nodes, driver, kill_after_s)
            self._stack = self._stack.pop_all()

    def _start(self, nodes, driver, kill_after_s):
        environment = graph.environment(Settings())  # a simulation's: shut in, even for the hardware nodes
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(TESTS), environment.get("PYTHONPATH")]))
        self._stack.enter_context(mock.patch.dict(os.environ, environment, clear=True))
        self._stack.callback(claims.release_domains)
        self._stack.callback(self._kill)
        killer = threading.Timer(kill_after_s, self._kill)
        killer.daemon = True
        killer.start()
        self._stack.callback(killer.cancel)
        specs = graph.nodes(self.settings, autostart=False)
        for spec in specs:
            if nodes is None or spec.name in nodes:
                self.processes[spec.name] = subprocess.Popen(
                    spec.command,
                    env=environment | {STARTER_VARIABLE: str(os.getpid())},
                    stdin=subprocess.DEVNULL,
                    start_new_session=True,
                )
        if driver is not None:
            command = [
                sys.executable,
                "-m",
                "ros.strict_driver",
                json.dumps({"robot": self.settings.robot} | driver),
            ]
            self.processes["driver"] = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
        rclpy.init(
            args=["--ros-args", *specs[0].ros_arguments], signal_handler_options=SignalHandlerOptions.NO
        )
        self._stack.callback(rclpy.shutdown)
        self.node = HarnessNode("probe")
        self._stack.callback(self.node.destroy_node)
        self.stopped = self.listen(String, "stopped", LATCHED)
        self.prompts = self.listen(String, "operator/prompt", LATCHED)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _kill(self):
        """Politely first: a killed process leaves its DDS shared memory behind."""
        for process in self.processes.values():
            process.terminate()
        for process in self.processes.values():
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(2)
            process.kill()
            process.communicate()

    def listen(self, kind, topic, qos=100):
        heard = []
        self.node.subscribe(kind, topic, heard.append, qos)
        return heard

    def until(self, done, timeout_s=PATIENCE_S):
        assert self.node.poll(done, timeout_s), f"not done after {timeout_s} s; stopped: {self.stopped[-1:]}"

    def pause(self, span_s):
        self.node.pause(span_s)

    def driver(self, **knobs):
        """Sets knobs of the strict driver, and returns what it has seen."""
        process = self.processes["driver"]
        print(json.dumps(knobs), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    def quirks(self, **values):
        """Sets the bridge's `driver.` parameters."""
        changes = [
            Parameter(f"driver.{name}", value=value).to_parameter_msg() for name, value in values.items()
        ]
        setter = self.client(SetParametersAtomically, "mujoco_bridge/set_parameters_atomically")
        return setter.call(parameters=changes).result

    def reset_bridge(self):
        """No quirks, the first layout, and a controller that is armed."""
        assert self.quirks(**dict(Quirks())).successful
        self.trigger("stop")
        self.client(ResetScene, "simulator/reset").call(seed=0)
        self.resume()

    def client(self, kind, name):
        if name not in self._clients:
            self._clients[name] = (ActionCaller if hasattr(kind, "Goal") else ServiceCaller)(
                self.node, kind, name, Fault
            )
            self.until(self._clients[name].is_ready)
            self.greet_nodes()
        return self._clients[name]

    def greet_nodes(self):
        """So that they have discovered the newest client before it calls."""
        for name, process in self.processes.items():
            if name != "driver" and process.poll() is None:
                service = ServiceCaller(self.node, GetParameters, f"{name}/get_parameters", Fault)
                self.until(service.is_ready)
                service.greet(PATIENCE_S)
                service.close()

    def trigger(self, name):
        return self.client(Trigger, name).call(PATIENCE_S)

    def resume(self):
        self.until(lambda: self.trigger("resume").success)

    def begin(self):
        self.client(ExecuteChunk, "controller/execute_chunk")
        return from_fields(Setpoint, self.client(Begin, "controller/begin").call(PATIENCE_S).setpoint)

    def measure(self):
        return from_fields(ArmState, self.client(Measure, "controller/measure").call().arms[0])

    def send(self, chunk):
        return self.client(ExecuteChunk, "controller/execute_chunk").send(chunk=to_message(chunk))

    def receipt(self, goal):
        return from_fields(
            Receipt, self._clients["controller/execute_chunk"].result(goal, PATIENCE_S).receipt
        )

    def execute(self, chunk):
        return self.receipt(self.send(chunk))

    def brake(self):
        return from_fields(Receipt, self.client(Brake, "controller/brake").call(PATIENCE_S).receipt)

    def await_prompt(self, word):
        self.until(lambda: self.prompts and word in self.prompts[-1].data)

    def run_episode(self, seed, **fields):
        return self.client(RunEpisode, "arbiter/run_episode").send(seed=seed, **fields)

    def start_episode(self, seed, **fields):
        """As the operator would, on hardware."""
        goal = self.run_episode(seed, **fields)
        if self.settings.hardware.enabled:
            self.await_prompt("operator/ready")
            self.resume()
            assert self.trigger("operator/ready").success
        return goal

    def give_verdict(self, success):
        return self.client(SetBool, "operator/verdict").call(data=success)

    def result(self, goal, timeout_s=PATIENCE_S):
        return from_fields(Result, self._clients["arbiter/run_episode"].result(goal, timeout_s).result)
