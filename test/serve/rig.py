"""A server in this process, with a scripted teacher, and bare clients for both wires."""

import itertools
import threading
from contextlib import ExitStack
from queue import SimpleQueue

import numpy as np
from websockets.sync.client import connect

from arm_harness.run.journal import Journal
from arm_harness.serve.checks import check_settings
from arm_harness.serve.server import PolicyServer
from arm_harness.settings.load import load_settings
from arm_harness.student import openpi, vla_eval
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.replies import Verdict

WAIT_S = 90


def verdict(decision="approve", **more):
    return Verdict("reach", False, "ok", decision == "approve", "as scripted", decision, **more)


class Teacher:
    """Gives the verdicts of `script` in turn, and then approves. An item may be a function of the request."""

    script = ()
    asked = ()

    def answer(self, request):
        self.asked.append(request)
        given = self.script.pop(0) if self.script else verdict()
        return Answer(request.id, given(request) if callable(given) else given, Usage())


TEACHER = Teacher()


class Served:
    """`results` gets each episode's result as it ends, and `lines` what the user would be told."""

    def __init__(self, folder, upstream, script=(), wire="openpi", **more):
        TEACHER.script, TEACHER.asked = list(script), []
        flags = {"serve.wire": wire, "serve.port": 0, "review": "always"}
        flags |= {"store": str(folder / "store"), "out": str(folder / "out")}
        flags |= {"teacher.provider": "python", "teacher.model": f"{__name__}:TEACHER"}
        if upstream:
            flags |= {"student.backend": upstream.backend, "student.url": upstream.url}
        self.settings = load_settings(flags=flags | {key.replace("__", "."): v for key, v in more.items()})
        check_settings(self.settings)
        self.asked, self.lines, self._results = TEACHER.asked, [], SimpleQueue()
        journal = None if self.settings.budget is None else Journal.of(self.settings)
        self.server = PolicyServer(
            self.settings, report=self._results.put, say=self.lines.append, journal=journal
        )
        self._sockets = ExitStack()

    def __enter__(self):
        threading.Thread(target=self.server.run, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._sockets.close()
        self.server.stop()

    def result(self):
        return self._results.get(timeout=WAIT_S)

    def client(self):
        socket = self._sockets.enter_context(connect(self.server.url, max_size=None, compression=None))
        return OpenpiClient(socket) if self.settings.serve.wire == "openpi" else Runner(socket)


class OpenpiClient:
    def __init__(self, socket):
        self.socket = socket
        self.metadata = self._receive()

    def infer(self, request):
        """The answer, or the text of an error."""
        self.socket.send(request if isinstance(request, bytes | str) else openpi.pack(request))
        return self._receive()

    def end(self, success, **more):
        return self.infer({"episode_end": {"success": success}, **more})

    def _receive(self):
        frame = self.socket.recv(WAIT_S)
        return frame if isinstance(frame, str) else openpi.unpack(frame)


class Runner:
    def __init__(self, socket):
        self.socket = socket
        self._seqs = itertools.count(1)
        self.hello = self.ask("hello", {"protocol_version": 1, "benchmark": "bench:Mine"}).payload

    def send(self, kind, payload):
        seq = next(self._seqs)
        self.socket.send(vla_eval.pack(vla_eval.VlaEvalMessage(kind, payload, seq)))
        return seq

    def ask(self, kind, payload):
        seq = self.send(kind, payload)
        reply = vla_eval.unpack(self.socket.recv(WAIT_S))
        assert reply.seq == seq
        return reply

    def start(self, name="open the drawer", **more):
        self.send("episode_start", {"task": {"name": name, **more}})

    def act(self, step=0, prompt="open it"):
        state = np.array([-0.2, 0.001 * step, 1.17, np.pi, 0, 0, 0.04, -0.04])
        images = {"agentview": picture(1), "wrist": picture(2)}
        return self.ask(
            "observation", {"images": images, "states": state, "task_description": prompt}
        ).payload

    def end(self, success):
        self.send("episode_end", {"metrics": {"success": success}})


def picture(seed):
    return np.random.default_rng(seed).integers(0, 256, (32, 32, 3), dtype=np.uint8)


def plain(x=0.0, prompt="open the drawer"):
    return {"image": picture(0), "state": np.array([x, 0.0]), "prompt": prompt}


def libero(x_m=-0.2):
    return {
        "observation/image": picture(1),
        "observation/wrist_image": picture(2),
        "observation/state": np.array([x_m, 0, 1.17, np.pi, 0, 0, 0.04, -0.04]),
        "prompt": "open the drawer",
    }


def droid():
    return {
        "observation/exterior_image_1_left": picture(1),
        "observation/wrist_image_left": picture(2),
        "observation/joint_position": [0.0, -0.6, 0.0, -2.5, 0.0, 1.9, 0.8],
        "observation/gripper_position": np.zeros(1),
        "prompt": "open the drawer",
    }


def aloha():
    names = ("cam_high", "cam_left_wrist", "cam_right_wrist")
    return {"state": np.zeros(14), "images": {n: picture(i).transpose(2, 0, 1) for i, n in enumerate(names)}}


def random_chunks(shape):
    """A policy that never gives the same chunk twice. `given` has its answers."""
    rng = np.random.default_rng(0)

    def answer(_):
        answer.given.append({"actions": rng.uniform(-1, 1, shape).astype(np.float32), "ms": np.float32(3)})
        return answer.given[-1]

    answer.given = []
    return answer
