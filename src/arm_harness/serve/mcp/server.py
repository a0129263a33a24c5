"""Serves the tools on standard input and output, with the official SDK."""

import asyncio
import inspect
import os
import signal

from mcp.server.mcpserver import MCPServer

from arm_harness import __version__
from arm_harness.serve.mcp.tools import Tools
from arm_harness.settings.schema import Settings

INSTRUCTIONS = """\
You drive {arm}. Call start_episode, do the task that it returns, and call finish.
Positions are metres in the arm's base frame: x forward, y left, z up. The tool is between the fingertips.
Each motion returns with the arm at rest, with its measured pose and fresh pictures.
Use locate to turn a pixel into a position. A motion that would break a limit is refused, with the reason.
The episode ends after max_steps steps of motion, of 50 ms each. The default speed is 0.15 m/s."""


def serve(settings: Settings, max_steps: int) -> None:
    """Returns when the client has gone, with the arm stopped."""
    tools = Tools(settings, max_steps)
    arm = "a REAL robot arm" if settings.hardware.enabled else "a simulated robot arm"
    server: MCPServer[None] = MCPServer(
        "arm-harness", instructions=INSTRUCTIONS.format(arm=arm), version=__version__, log_level="WARNING"
    )
    for name in vars(Tools):
        if not name.startswith("_"):
            tool = getattr(tools, name)
            server.add_tool(tool, description=inspect.getdoc(tool), structured_output=False)
    asyncio.run(_until_closed(server, tools))


async def _until_closed(server: MCPServer[None], tools: Tools) -> None:
    async def leave(number: int) -> None:
        await tools.stop()
        # The SDK's thread that reads standard input cannot be cancelled, and would keep Python alive.
        os._exit(128 + number)

    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, lambda heard: loop.create_task(leave(heard)), number)
    try:
        await server.run_stdio_async()
    finally:
        await tools.stop()
