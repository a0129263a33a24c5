"""The tools. Their docstrings are what a client's model reads."""

import asyncio
import json
import math
from contextlib import suppress
from typing import Annotated, Any, TypeAlias

import numpy as np
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ImageContent, TextContent
from pydantic import Field

from arm_harness.control.primitives import MAX_HOLD_STEPS, SLOWEST_M_S
from arm_harness.robot.profile import load_robot
from arm_harness.serve.mcp.relay import AUTHOR, View
from arm_harness.serve.mcp.run import Run
from arm_harness.settings.load import changed
from arm_harness.settings.schema import Settings
from arm_harness.util.sandbox import MAX_SOURCE_CHARS

CALL_S = 30.0
"""Clients give up on a call after 60 s. An operator or a motion may take longer, so a call ends early."""
UNWATCHED_S = 60.0
"""A command that has outlasted its call is stopped if the client does not ask after it for this long."""

Content: TypeAlias = list[TextContent | ImageContent]
Number = Annotated[float, Field(allow_inf_nan=False)]
Speed = Annotated[float, Field(ge=SLOWEST_M_S, allow_inf_nan=False)]
Note = Annotated[str, Field(max_length=200)]
ArmName = Annotated[str, Field(max_length=32, description="Which arm, if the robot has several.")]


class Tools:
    """One episode at a time, and one command at a time. Only `stop` may overtake another call."""

    def __init__(self, settings: Settings, max_steps: int) -> None:
        self._settings, self._max_steps = settings, max_steps
        self._next_seed = settings.seed
        arms = load_robot(settings.robot).by_arm
        self._fastest_m_s = {name: arm.limits.tool_speed_m_s for name, arm in arms.items()}
        self._run: Run | None = None
        self._commanded = False
        """The client has not yet heard how its last command ended."""
        self._unwatched: asyncio.TimerHandle | None = None

    async def start_episode(self, seed: Annotated[int | None, Field(ge=0, lt=2**31)] = None) -> Content:
        """Set the scene up, and return the task, the arm's pose and a picture from each camera.

        In the simulator the seed chooses the layout. By default each episode takes the next one.
        """
        if self._run and not self._run.ending:
            raise ToolError("an episode is running; call finish or stop first")
        seed = self._next_seed if seed is None else seed
        self._next_seed = seed + 1
        self._run = Run(changed(self._settings, {"seed": seed}))
        self._commanded = False
        return await self.observe()

    async def observe(self) -> Content:
        """Wait for the arm, and return the task, its pose and pictures, or the result. It costs nothing."""
        run = self._latest_run()
        await self._await(run)
        if not run.view:
            return _report(run)
        return [_text({"task": run.view.task, "max_steps": self._max_steps}), *_shown(run.view)]

    async def look(self, note: Note = "") -> Content:
        """Take fresh pictures without moving."""
        return await self._call("look", note=note)

    async def locate(self, camera: str, u_px: Number, v_px: Number, z_m: Number) -> Content:
        """Return the point at height z_m that a pixel of the latest picture shows. It costs nothing.

        u_px counts from the left and v_px from the top. For the top of an object that stands on the table,
        z_m is the table's height plus the object's.
        """
        cameras = {each.name: each for each in self._waiting_run()[1].cameras if each.intrinsics}
        if camera not in cameras:
            raise ToolError(f"the calibrated cameras are: {', '.join(cameras) or 'none'}")
        chosen = cameras[camera]
        if not (-1 <= u_px <= chosen.width_px and -1 <= v_px <= chosen.height_px):
            raise ToolError(f"that is outside the picture, which is {chosen.width_px} by {chosen.height_px}")
        ray = np.array(chosen.rotation) @ np.linalg.solve(chosen.intrinsics, [u_px, v_px, 1.0])
        rise_m = z_m - chosen.position_m[2]
        if rise_m * ray[2] <= 0:
            raise ToolError(f"that pixel's line of sight never reaches z = {z_m:g}")
        point_m = chosen.position_m + ray * rise_m / ray[2]
        return [_text({"point_m": point_m.round(4).tolist()})]

    async def move_to(
        self,
        x_m: Number,
        y_m: Number,
        z_m: Number,
        yaw_rad: Number | None = None,
        speed_m_s: Speed | None = None,
        arm: ArmName = "",
    ) -> Content:
        """Move the tool in a straight line, around nothing. With a yaw it points down at that heading."""
        return await self._call(
            "move_to", arm=arm, x_m=x_m, y_m=y_m, z_m=z_m, yaw_rad=yaw_rad, speed_m_s=speed_m_s
        )

    async def move_by(
        self,
        dx_m: Number = 0,
        dy_m: Number = 0,
        dz_m: Number = 0,
        dyaw_rad: Annotated[float, Field(ge=-math.pi, le=math.pi)] = 0,
        speed_m_s: Speed | None = None,
        arm: ArmName = "",
    ) -> Content:
        """Move the tool by an offset, and turn it about the vertical."""
        offset = {"dx_m": dx_m, "dy_m": dy_m, "dz_m": dz_m, "dyaw_rad": dyaw_rad}
        return await self._call("move_by", arm=arm, **offset, speed_m_s=speed_m_s)

    async def rotate_down(self, yaw_rad: Number | None = None, arm: ArmName = "") -> Content:
        """Point the tool at the table without moving it, at a heading or the present one."""
        return await self._call("rotate_down", arm=arm, yaw_rad=yaw_rad)

    async def grip(self, width_m: Number, arm: ArmName = "") -> Content:
        """Drive the fingers to a width. 0 squeezes what is between them, and ends near 0 on a miss."""
        return await self._call("grip", arm=arm, width_m=width_m)

    async def hold(self, steps: Annotated[int, Field(ge=1, le=MAX_HOLD_STEPS)] = 10) -> Content:
        """Stay still for a number of 50 ms steps."""
        return await self._call("hold", steps=steps)

    async def delegate(self, chunks: int) -> Content:
        """Let the robot's own trained policy drive for up to this many chunks of about half a second."""
        return await self._command(f'print("the policy claims to be done:", delegate({chunks}))')

    async def program(
        self, source: Annotated[str, Field(pattern=r"\S", max_length=MAX_SOURCE_CHARS)]
    ) -> Content:
        """Run a short Python program in a sandbox with loops, functions and `import math`, but no pictures.

        It can call move_to, move_by, rotate_down, grip, hold, delegate and finish as above. pose() and each
        motion return the measured x_m, y_m, z_m, yaw_rad and width_m as attributes. checkpoint(note) ends
        the program. An error comes back with its line, and so does the end of what it prints. With several
        arms, pose and each motion take arm="NAME", and the other arms hold still.
        """
        return await self._command(source)

    async def finish(self, success: bool = True, note: Note = "") -> Content:
        """End the episode. `success` is your claim. The result holds it beside the measured success."""
        self._waiting_run()[0].send(f"finish({success}, {note!r})")
        self._commanded = False
        if self._unwatched:
            self._unwatched.cancel()
        return await self.observe()

    async def stop(self) -> Content:
        """Stop the arm now, even in the middle of another call. This ends the episode."""
        if not self._run or self._run.ending:
            return [_text({"stopped": "no episode is running"})]
        await self._run.stop()
        ending = self._run.ending
        if not ending:
            raise ToolError("the run did not end, so the arm may be moving; use its own emergency stop")
        return [_text({"stopped": ending.result or ending.message})]

    async def _call(self, function: str, **arguments: Any) -> Content:
        fastest_m_s = self._fastest_m_s.get(arguments.get("arm", ""), math.inf)  # the run refuses a wrong arm
        if (arguments.get("speed_m_s") or 0) > fastest_m_s:
            raise ToolError(f"nothing was done: this arm's speed_m_s is at most {fastest_m_s:g}")
        given = (f"{name}={value!r}" for name, value in arguments.items() if value not in (None, ""))
        return await self._command(f"{function}({', '.join(given)})")

    async def _command(self, source: str) -> Content:
        run, _ = self._waiting_run()
        run.send(source)
        self._commanded = True
        await self._await(run)
        return _shown(run.view) if run.view else _report(run)

    async def _await(self, run: Run) -> None:
        """Waits for a while. Whoever gives up on a command, or stays away, is no longer watching the arm."""
        if self._unwatched:
            self._unwatched.cancel()
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(run.settled(), CALL_S)
        except asyncio.CancelledError:
            if self._commanded:
                run.interrupt()
            raise
        if self._commanded and run.view:
            self._commanded = False
            if _outcome(run.view).startswith("failed"):
                raise ToolError(_outcome(run.view))
        elif self._commanded:
            if self._unwatched:  # set meanwhile, by a call that waited beside this one
                self._unwatched.cancel()
            loop = asyncio.get_running_loop()
            self._unwatched = loop.call_later(UNWATCHED_S, lambda: None if run.view else run.interrupt())

    def _latest_run(self) -> Run:
        if not self._run:
            raise ToolError("no episode is running; call start_episode")
        return self._run

    def _waiting_run(self) -> tuple[Run, View]:
        run = self._latest_run()
        if run.ending:
            raise ToolError("the episode is over; observe gives its result, and start_episode another")
        if not run.view:
            raise ToolError("the arm is busy; call observe to wait for it, or stop")
        return run, run.view


def _shown(view: View) -> Content:
    content: Content = [_text({"last": _outcome(view), **view.arm})]
    for camera in view.cameras:
        content.append(_text({"camera": camera.name, "size_px": [camera.width_px, camera.height_px]}))
        content.append(ImageContent(data=camera.png_base64, mime_type="image/png"))
    return content


def _outcome(view: View) -> str:
    return view.last.removeprefix(f"The program ({AUTHOR}) ")


def _report(run: Run) -> Content:
    """For a run that has nothing to show."""
    if not run.ending:
        return [_text({"waiting": "for the arm or its operator; call observe again"})]
    result = run.ending.result
    if run.ending.message or result["error"]:
        why = run.ending.message or f"{result['end_reason']} ({result['error']})"
        raise ToolError(f"the episode is over: {why}")
    return [_text({"result": result})]


def _text(value: dict[str, Any]) -> TextContent:
    return TextContent(text=json.dumps(value))
