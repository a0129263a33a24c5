"""Serves the tools on standard input and output, with the official SDK."""

import asyncio
import inspect
import os
import signal
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, Tool

from arm_harness import __version__
from arm_harness.serve.mcp.tools import Tools
from arm_harness.settings.schema import Settings

INSTRUCTIONS = """\
You drive {arm}. Call start_episode, do the task that it returns, and call finish.
Positions are metres in the arm's base frame: x forward, y left, z up. The tool is between the fingertips.
Each motion returns with the arm at rest, with its measured pose and fresh pictures.
If a call answers "waiting", the arm may still be moving: call observe at once, or stop.
Use locate to turn a pixel into a position. A motion that would break a limit is refused, with the reason.
The episode ends after max_steps steps of motion, of 50 ms each. The default speed is 0.15 m/s."""


class _StrictServer(MCPServer[None]):
    """The SDK drops arguments that it does not know, so a misspelt speed would mean the default one."""

    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema = tool.input_schema | {"additionalProperties": False}
        return tools

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[None, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        for tool in await self.list_tools():
            valid = tool.input_schema.get("properties", {})
            unknown = [repr(each) for each in arguments if each not in valid]
            # Nothing may stand between a client and the stop.
            if tool.name == name != "stop" and unknown:
                takes = ", ".join(valid) or "no arguments"
                raise ToolError(f"nothing was done: {name} takes {takes}, and not {', '.join(unknown)}")
        return await super().call_tool(name, arguments, context)


def serve(settings: Settings, max_steps: int) -> None:
    """Returns when the client has gone, with the arm stopped."""
    tools = Tools(settings, max_steps)
    arm = "a REAL robot arm" if settings.hardware.enabled else "a simulated robot arm"
    server = _StrictServer(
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
