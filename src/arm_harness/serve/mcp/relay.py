"""The teacher inside a run. It shows each request to the MCP server, and answers with a program."""

import os
import socket
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel

from arm_harness.errors import TeacherError
from arm_harness.observation import CameraImage
from arm_harness.teacher.replies import ProgramReply
from arm_harness.teacher.request import Request
from arm_harness.util.images import png_base64

SOCKET_VARIABLE = "ARM_HARNESS_MCP_SOCKET"
AUTHOR = "from the MCP client"


class RelayedPicture(BaseModel):
    """The matrices are as in CameraImage, and empty if the camera is not calibrated."""

    name: str
    width_px: int
    height_px: int
    png_base64: str
    intrinsics: list[list[float]] = []
    rotation: list[list[float]] = []
    position_m: list[float] = []


class View(BaseModel):
    """All that a client is shown while the arm waits for it. `last` tells how its last command went."""

    task: dict[str, Any]
    arm: dict[str, Any]
    last: str
    cameras: list[RelayedPicture]


class Relay:
    """One connection for each request: a View goes out as a line of JSON, and a program comes back."""

    def answer(self, request: Request) -> ProgramReply:
        with socket.socket(socket.AF_UNIX) as server:
            server.connect(os.environ[SOCKET_VARIABLE])
            server.sendall(_view(request).model_dump_json().encode() + b"\n")
            with server.makefile(encoding="utf-8") as stream:
                source = stream.read()
        # Without its final null, the program may be only the first part of what the client sent.
        if not source.endswith("\0"):
            raise TeacherError("the MCP server has gone")
        return ProgramReply(source.removesuffix("\0"), evidence=AUTHOR)


def _view(request: Request) -> View:
    observation = request.observation
    arms = {
        arm.name: {
            "tool_m": arm.tool.position_m.round(4).tolist(),
            "yaw_rad": round(arm.tool.yaw_rad, 3),
            "width_m": round(float(arm.width_m), 4),
        }
        for arm in observation.arms
    }
    return View(
        task=asdict(request.brief),
        arm={**arms.get("", {"arms": arms}), "tick": observation.tick},
        last=request.turns[-1] if request.turns else "",
        cameras=[_camera(image) for image in observation.images],
    )


def _camera(image: CameraImage) -> RelayedPicture:
    height, width, _ = image.rgb.shape
    camera = RelayedPicture(
        name=image.name, width_px=width, height_px=height, png_base64=png_base64(image.rgb)
    )
    if image.calibrated:
        camera.intrinsics = image.intrinsics.tolist()
        camera.rotation = image.base_from_camera.rotation.tolist()
        camera.position_m = image.base_from_camera.position_m.tolist()
    return camera
