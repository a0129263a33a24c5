"""Loopback servers that speak openpi's and vla-eval's protocols, and the pieces that student tests share."""

import threading
from contextlib import suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from arm_harness.robot.profile import load_robot
from arm_harness.run.students import make_student
from arm_harness.settings.load import load_settings
from arm_harness.settings.task import load_task
from arm_harness.student import vla_eval
from arm_harness.student.openpi import pack, unpack


def student(robot=None, **values):
    settings = load_settings(flags={f"student.{name}": value for name, value in values.items()})
    return make_student(settings, load_task("stack"), robot or load_robot("panda"))


class PolicyServer:
    """`answer` gets a request and gives a map to pack, or a frame, or a list of either."""

    backend = "openpi"

    def __init__(self, answer, metadata=None, port=0):
        self.answer = answer
        self.metadata = metadata or {}
        self.heard = []
        self.frames = []
        self.headers = []
        self.connections = []
        self._server = serve(self._talk, "127.0.0.1", port, compression=None, max_size=None)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def student(self, profile, **more):
        return student(backend=self.backend, url=self.url, profile=str(profile), **more)

    def _talk(self, connection):
        self.connections.append(connection)
        self.headers.append(connection.request.headers)
        with suppress(ConnectionClosed):
            connection.send(pack(self.metadata))
            for frame in connection:
                self.frames.append(frame)
                self.heard.append(unpack(frame))
                given = self.answer(self.heard[-1])
                for reply in given if isinstance(given, list) else [given]:
                    connection.send(pack(reply) if not isinstance(reply, bytes | str) else reply)
                    if isinstance(reply, str) and not reply.startswith("reset"):
                        connection.close(1011)


class VlaEvalServer(PolicyServer):
    """`answer` gets an observation's payload, and gives an action's payload or a whole message."""

    backend = "vla-eval"

    def _talk(self, connection):
        with suppress(ConnectionClosed):
            for frame in connection:
                message = vla_eval.unpack(frame)
                self.heard.append(message)
                if message.type == "hello":
                    connection.send(
                        vla_eval.pack(vla_eval.VlaEvalMessage("hello", self.metadata, message.seq))
                    )
                elif message.type == "observation":
                    reply = self.answer(message.payload)
                    if isinstance(reply, dict):
                        reply = vla_eval.VlaEvalMessage("action", reply, message.seq)
                    connection.send(vla_eval.pack(reply))
