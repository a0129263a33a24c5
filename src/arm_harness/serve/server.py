"""The policy server: one thread for each client, on which that client's episodes run one after another."""

import itertools
import logging
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from http import HTTPStatus

from websockets import http11
from websockets.frames import CloseCode
from websockets.protocol import State
from websockets.sync.server import ServerConnection, serve

from arm_harness.errors import BadInput, HarnessError, Stopped, one_line
from arm_harness.harness.events import Result
from arm_harness.run.journal import Journal
from arm_harness.run.wiring import Arbiters
from arm_harness.serve.client import Channel, Client, ClientError, ClientLeft
from arm_harness.serve.crews import Crew, Crews
from arm_harness.serve.episodes import rows_to_run, run_episode
from arm_harness.serve.openpi_wire import OpenpiWire
from arm_harness.serve.turns import Lane, take_turns
from arm_harness.serve.vla_eval_wire import VlaEvalWire
from arm_harness.settings.schema import Settings
from arm_harness.student import openpi
from arm_harness.student.checked import Unreachable
from arm_harness.student.frames import MAX_FRAME_BYTES
from arm_harness.student.link import limit_sends

HEALTH_PATHS = ("/healthz", "/health")
"""openpi's and vla-eval's, which scripts poll until a server is up."""
STOP_GRACE_S = 2.0
NO_STILL_ROW = "we ended the episode, and know no row that holds this arm still; set student.profile"
POLL_S = 0.25
MAX_MENTIONS = 64

# The library would print a traceback for each port scan and each dropped connection.
_QUIET = logging.Logger("serve", logging.CRITICAL)


class PolicyServer:
    """Listens from when it is made. Whatever is wrong with the settings is BadInput by then.

    `report` gets each episode's result and `say` each line for the user, both from the clients' threads.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        report: Callable[[Result], None],
        say: Callable[[str], None],
        journal: Journal | None = None,
    ) -> None:
        self._settings = settings
        self._report, self._say = report, say
        self._stopping = threading.Event()
        self.crews = Crews(settings, self._stopping)
        self._arbiters = Arbiters(settings, simulated=settings.simulated)
        self._journal = journal or Journal(None, settings.budget)
        next_seeds = (each.seed + 1 for each in self._journal.results(settings))
        self._seeds = itertools.count(max(next_seeds, default=settings.seed))
        self._clients: dict[ServerConnection, threading.Thread] = {}
        self._mentioned: set[str] = set()
        host, port = settings.serve.host, settings.serve.port
        try:
            self._server = serve(
                self._talk,
                host,
                port,
                origins=[None],  # A web page may reach loopback too, and only browsers send an origin.
                process_request=self._before_handshake,
                compression=None,
                max_size=MAX_FRAME_BYTES,
                ping_interval=None,  # A simulator that is loading a scene cannot answer one.
                close_timeout=0.5,
                logger=_QUIET,
            )
        except (OSError, TypeError, ValueError) as error:
            raise BadInput(f"cannot listen on {host} port {port}: {one_line(error)}; see --port") from None
        self.url = f"ws://{host}:{self._server.socket.getsockname()[1]}"

    def run(self) -> None:
        """Until `stop` is called, or Ctrl-C."""
        self._server.serve_forever()

    def stop(self) -> None:
        """Ends the open episodes, and waits until their evidence is written."""
        self._stopping.set()
        clients = dict(self._clients)
        for connection in clients:
            connection.close(CloseCode.GOING_AWAY)
        for thread in clients.values():
            thread.join(self._settings.student.timeout_s + STOP_GRACE_S)
        self._server.shutdown()

    def _before_handshake(
        self, connection: ServerConnection, request: http11.Request
    ) -> http11.Response | None:
        # vla-eval's runner tries again after this. openpi's client would not, and waits for its greeting.
        may_retry = request.path in HEALTH_PATHS or self._settings.serve.wire == "vla-eval"
        if may_retry and self.crews.policy_is_loading():
            return connection.respond(HTTPStatus.SERVICE_UNAVAILABLE, "the policy's server is not up yet\n")
        if request.path in HEALTH_PATHS:
            return connection.respond(HTTPStatus.OK, "OK\n")
        if self._stopping.is_set() or len(self._clients) >= self._settings.serve.max_clients:
            return connection.respond(HTTPStatus.SERVICE_UNAVAILABLE, "stopping, or at serve.max_clients\n")
        return None

    def _talk(self, connection: ServerConnection) -> None:
        self._clients[connection] = threading.current_thread()
        limit_sends(connection.socket, self._settings.serve.idle_s)
        channel = Channel(connection, self._stopping)
        self._arbiters.recheck()
        try:
            with self._failures_told(channel), self.crews.borrowed() as crew:
                if self._settings.serve.wire == "vla-eval":
                    self._serve(VlaEvalWire(channel, crew.policy, self._settings.serve), crew)
                else:
                    channel.send(self._greeting(connection, crew))
                    serve_lane = partial(self._serve_lane, channel)
                    take_turns(channel, partial(serve_lane, crew=crew), serve_lane)
        finally:
            del self._clients[connection]

    @contextmanager
    def _failures_told(self, channel: Channel) -> Iterator[None]:
        try:
            yield
        except (ClientLeft, Stopped):
            pass
        except HarnessError as error:
            self._say(f"a client was turned away: {error}")
            with suppress(HarnessError):
                channel.send(f"arm-harness: {error}")
            channel.close()
        except Exception:
            self._say(f"a client was dropped, by a fault of arm-harness itself:\n{traceback.format_exc()}")
            channel.close()

    def _greeting(self, connection: ServerConnection, crew: Crew) -> bytes:
        """The policy's own metadata, for which the client waits as long as the policy is loading."""
        if not isinstance(crew.policy, openpi.OpenpiClient):
            return openpi.pack({})
        while connection.state is State.OPEN:
            try:
                crew.policy.connect()
                return openpi.pack(crew.policy.metadata)
            except Unreachable:
                self._mention(f"a client is waiting for the policy at {self._settings.student.url}")
                self._stopping.wait(POLL_S)
        raise ClientLeft("the client left before the policy was up", politely=False)

    def _serve_lane(self, channel: Channel, lane: Lane, crew: Crew | None = None) -> None:
        with self._failures_told(channel), nullcontext(crew) if crew else self.crews.borrowed() as own:
            rows = rows_to_run(self._settings, own.profile)
            self._serve(OpenpiWire(lane, own.policy, self._settings.serve, rows), own)

    def _serve(self, client: Client, crew: Crew) -> None:
        while not (client.is_closed or self._stopping.is_set()):
            self._serve_episode(client, crew)

    def _serve_episode(self, client: Client, crew: Crew) -> None:
        """Whatever ends it, a client that still waits for an answer is told why, and may begin another."""
        end_reason = ""
        try:
            opening = client.wait_for_episode()
            result = run_episode(
                self._settings,
                crew,
                client,
                opening,
                next(self._seeds),
                mention=self._mention,
                arbiters=self._arbiters,
                budget=self._journal.budget,
            )
            result = self._journal.add(self._settings, result)
        except (ClientLeft, Stopped):
            return
        except HarnessError as error:
            reason = str(error)
            self._say(f"a request was refused: {reason}")
        else:
            end_reason = result.end_reason
            self._report(result)
            reason = f"{end_reason}: {result.error or NO_STILL_ROW}"
        with suppress(ClientError, Stopped):
            client.refuse(f"arm-harness: {reason}")
        self.crews.replace_failed(crew, end_reason)

    def _mention(self, line: str) -> None:
        """Each line once, however many episodes it holds for."""
        if line not in self._mentioned and len(self._mentioned) < MAX_MENTIONS:
            self._mentioned.add(line)
            self._say(line)
