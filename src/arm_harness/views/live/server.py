"""The live view's web server. It listens on loopback, and takes commands only from its own page.

Every address starts with a secret that is new for each run, so no other page or local user can guess one,
and a tab left open from an earlier run cannot command this one.
"""

import json
import secrets
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from arm_harness.errors import BadInput, HarnessError, one_line
from arm_harness.views.pages import worker_for

HOST = "127.0.0.1"
MAX_COMMAND_BYTES = 10_000


class PageServer(ThreadingHTTPServer):
    """Serves `page`, `state(query)` as JSON, and `commands` by name. Each request has a thread of its own."""

    def __init__(
        self,
        port: int,
        page: str,
        state: Callable[[str], object],
        commands: Mapping[str, Callable[[bytes], object]],
    ) -> None:
        try:
            super().__init__((HOST, port), _Handler)
        except OSError as error:
            raise BadInput(f"the live view cannot use live.port {port}: {error.strerror}") from error
        self.page, self.state, self.commands = page, state, commands
        self.secret = secrets.token_urlsafe(12)
        self.url = f"http://{HOST}:{self.server_port}/{self.secret}/"

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, args=[0.1], name="live-view-page", daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout = 10

    def handle(self) -> None:
        with suppress(ConnectionError):  # The tab was closed.
            super().handle()

    def do_GET(self) -> None:
        name, _, query = self._name().partition("?")
        if name == "/":
            self._send(HTTPStatus.OK, "text/html", self.server.page)
        elif name == "/worker.js":
            self._send(HTTPStatus.OK, "text/javascript", worker_for(self.server.page))
        elif name == "/state":
            self._send(HTTPStatus.OK, "application/json", json.dumps(self.server.state(query)))
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "open the whole address that arm-harness printed")

    def do_POST(self) -> None:
        command = self.server.commands.get(self._name().removeprefix("/"))
        length = self.headers.get("Content-Length", "0")
        if not command or self.headers.get("Origin") != f"http://{self.headers.get('Host')}":
            self._refuse(HTTPStatus.FORBIDDEN, "commands are taken only from the live view's own page")
        elif not length.isdecimal() or len(length) > 9 or int(length) > MAX_COMMAND_BYTES:
            self._refuse(HTTPStatus.BAD_REQUEST, f"a command may have at most {MAX_COMMAND_BYTES} bytes")
        else:
            self._obey(command, self.rfile.read(int(length)))

    def log_message(self, *_arguments: Any) -> None:
        """The page asks several times a second, and its addresses hold the secret."""

    def _obey(self, command: Callable[[bytes], object], body: bytes) -> None:
        try:
            self._send(HTTPStatus.OK, "application/json", json.dumps(command(body)))
        except HarnessError as error:
            self._refuse(HTTPStatus.BAD_REQUEST, one_line(error))

    def _name(self) -> str:
        """What follows the secret in the address, or nothing if the secret is wrong."""
        secret, slash, rest = self.path.removeprefix("/").partition("/")
        return slash + rest if secrets.compare_digest(secret.encode(), self.server.secret.encode()) else ""

    def _refuse(self, status: HTTPStatus, cause: str) -> None:
        self._send(status, "text/plain", cause)

    def _send(self, status: HTTPStatus, media_type: str, text: str) -> None:
        body = text.encode(errors="replace")
        self.send_response(status)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Frame-Options", "DENY")
        # A process of its own, so that a 3D scene that is slow to draw does not slow the stop button.
        self.send_header("Origin-Agent-Cluster", "?1")
        self.end_headers()
        self.wfile.write(body)
