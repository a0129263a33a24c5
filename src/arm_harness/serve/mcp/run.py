"""One episode for an MCP client: an `arm-harness sim` process whose teacher is the Relay.

So the client gets the limit gate, the budgets, the evidence and the stop of every other run, on either
transport, and nothing that a plug-in prints can reach the protocol's streams.
"""

import asyncio
import json
import os
import signal
import sys
import tempfile
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from arm_harness.serve.mcp.relay import SOCKET_VARIABLE, View
from arm_harness.settings.schema import Settings

MAX_VIEW_BYTES = 64_000_000
STOP_WAIT_S = 10.0


@dataclass(frozen=True)
class RunEnding:
    """`result` is the line of `sim --json`. Without one, `message` says what happened."""

    result: dict[str, Any] = field(default_factory=dict)
    message: str = ""


class Run:
    """Make it in a running event loop. It starts the process at once."""

    def __init__(self, settings: Settings) -> None:
        self.view: View | None = None
        """The latest, while the arm is at rest and waits for a command."""
        self.ending: RunEnding | None = None
        self._changed = asyncio.Event()
        self._relay: asyncio.StreamWriter | None = None
        self._process: Process | None = None
        self._stopped = False
        self._task = asyncio.create_task(self._run(settings))

    def send(self, source: str) -> None:
        assert self.view and self._relay
        self.view = None
        self._changed.clear()
        self._relay.write(source.encode(errors="replace") + b"\0")
        self._relay.close()

    async def settled(self) -> None:
        """Returns once there is a view or an ending."""
        await self._changed.wait()

    def interrupt(self) -> None:
        """Ctrl-C, which holds the arm at once and ends the run."""
        self.view = None
        already, self._stopped = self._stopped, True
        if self._process and not already:
            with suppress(ProcessLookupError):
                self._process.send_signal(signal.SIGINT)

    async def stop(self) -> None:
        """Returns when the process has ended."""
        self.interrupt()
        await asyncio.wait([self._task], timeout=STOP_WAIT_S)
        if self._process and not self._task.done():
            self._process.kill()
            await asyncio.wait([self._task], timeout=STOP_WAIT_S)

    async def _run(self, settings: Settings) -> None:
        ending = RunEnding(message="the run was lost")
        try:
            with tempfile.TemporaryDirectory(prefix="arm-harness-") as folder:
                config, address = Path(folder, "settings.yaml"), str(Path(folder, "socket"))
                given = settings.model_dump(mode="json", exclude_defaults=True)
                config.write_text(yaml.safe_dump(given | {"robot": settings.robot}))
                async with await asyncio.start_unix_server(self._hear, address, limit=MAX_VIEW_BYTES):
                    ending = await self._sim(config, address)
                    if self._relay:
                        self._relay.close()
        except OSError as error:
            ending = RunEnding(message=f"cannot start the run: {error}")
        finally:
            self.view, self.ending = None, ending
            self._changed.set()

    async def _sim(self, config: Path, address: str) -> RunEnding:
        # A session of its own has no terminal, so an operator's prompt cannot take the client's keys.
        self._process = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "arm_harness", "sim", "--json", "--config", config),
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            env=os.environ | {SOCKET_VARIABLE: address},
            start_new_session=True,
            limit=MAX_VIEW_BYTES,
        )
        assert process.stdout and process.stderr
        if self._stopped:
            process.kill()
        last_words = ""
        async for line in process.stderr:
            last_words = line.decode(errors="replace").rstrip()
            print(last_words, file=sys.stderr, flush=True)
        printed = await process.stdout.read()
        status = await process.wait()
        if printed:
            return RunEnding(result=json.loads(printed))
        if self._stopped and status == 130:
            return RunEnding(message="the arm was stopped")
        return RunEnding(message=last_words or f"the run ended with status {status}")

    async def _hear(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._relay = writer
        line = await reader.readline()
        if line.endswith(b"\n") and not self._stopped:
            self.view = View.model_validate_json(line)
            self._changed.set()
