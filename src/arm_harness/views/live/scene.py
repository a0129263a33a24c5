"""The live view's 3D scene, on viser: the arm, the objects, the cameras and the shapes that rviz shows."""

import math
import secrets
import time
from http import HTTPStatus
from typing import Any
from unittest import mock

import numpy as np
import rich
import viser
from websockets.asyncio import server as websocket_server
from websockets.http11 import Request

from arm_harness.errors import BadInput
from arm_harness.geometry import Pose
from arm_harness.observation import Observation
from arm_harness.views.live.arm import DrawnRobot, place
from arm_harness.views.live.server import HOST
from arm_harness.views.live.things import Things
from arm_harness.views.live.watch import Watch
from arm_harness.views.markers import CUBE, LINE_STRIP, SPHERE_LIST, Shape

FIELD_OF_VIEW_RAD = 0.7
SIZES_M = {"proposal": 0.012, "correction": 0.014, "executed": 0.005, "failures": 0.008}
"""Not rviz's, since these dots cannot be translucent and the first view is from further away."""
_LOOK_AT, _EYE = np.array([-0.1, 0.0, 0.25]), np.array([0.9, -1.0, 0.8])
"""From the middle of the workspace's floor, in lengths of the workspace."""


class _LoopbackServer(viser.ViserServer):
    """Takes a connection only at an address that holds the page's secret."""

    def __init__(self, port: int, secret: str) -> None:
        serve = websocket_server.serve

        def guarded(*arguments: Any, process_request: Any, **options: Any) -> Any:
            def check(connection: websocket_server.ServerConnection, request: Request) -> Any:
                """With no response, the connection would go on to the scene."""
                file = process_request(connection, request)
                if file or secrets.compare_digest(request.path.encode(), f"/{secret}".encode()):
                    return file
                return connection.respond(HTTPStatus.FORBIDDEN, "open the address that arm-harness printed")

            return serve(*arguments, process_request=check, **options)

        # Viser takes any connection and has no option against it, so the check goes into its listener.
        with mock.patch.object(websocket_server, "serve", side_effect=guarded) as listening:
            super().__init__(host=HOST, port=port, label="3D view", verbose=False)
        if not listening.called:
            self.stop()
            raise BadInput(f"the live view cannot guard the port of viser {viser.__version__}; use viser 1.1")

    def request_share_url(self, verbose: bool = True) -> None:
        """Viser would open a tunnel to the internet for any client that asked."""


class Scene:
    """Draws one episode at a time. Viser queues only the latest state for a browser that is slow."""

    def __init__(self, port: int, secret: str) -> None:
        rich.reconfigure(quiet=True)  # Viser has no other way to be kept off standard output.
        self._server = _LoopbackServer(port, secret)
        self._server.gui.configure_theme(
            dark_mode=True, show_logo=False, show_share_button=False, control_width="small"
        )
        self._server.gui.main_panel.minimize()
        self._scene = self._server.scene
        # Shadows and reflections would slow a browser that has no GPU to a crawl.
        self._scene.configure_default_lights(cast_shadow=False)
        self._scene.configure_environment_map(None)
        self._scene.add_light_hemisphere(
            "/light", ground_color=(120, 120, 120), intensity=1.8, position=(0, 0, 1)
        )
        self.port: int = self._server.get_port()
        self.has_content = False
        self._watch: Watch | None = None
        self._seen: Observation | None = None
        self._robot: DrawnRobot | None = None
        self._things: Things | None = None
        self._shapes: dict[tuple[str, int], tuple[Shape, Any]] = {}
        self._cameras: dict[str, Any] = {}

    def draw(self, watch: Watch) -> None:
        if watch is not self._watch:
            self._begin(watch)
        seen = watch.seen
        with self._server.atomic():
            self._move_robot(watch)
            if seen and seen is not self._seen:
                self._observe(seen)
            self._draw_shapes(dict(watch.markers.shapes))

    def close(self) -> None:
        self._server.stop()

    def _begin(self, watch: Watch) -> None:
        if watch.robot and not self._robot:
            self._robot = DrawnRobot(self._scene, watch.robot)
            limits = watch.robot.limits
            x_m, y_m, _ = np.add(limits.workspace_low_m, limits.workspace_high_m) / 2
            floor_m = limits.workspace_low_m[2] if limits.table_top_m is None else limits.table_top_m
            depth_m, width_m, _ = np.subtract(limits.workspace_high_m, limits.workspace_low_m)
            self._set_stage(np.array([x_m, y_m, floor_m]), size_m=max(depth_m, 0.7 * width_m))
        if self._things:
            self._things.root.remove()
        self._watch, self._things = watch, Things(self._scene, watch.brief)

    def _set_stage(self, centre_m: Any, size_m: float) -> None:
        """A grid under the workspace, and a first view of it."""
        self._scene.add_grid(
            "/floor",
            width=4 * size_m,
            height=4 * size_m,
            cell_size=0.1,
            cell_color=(70, 76, 88),
            section_color=(70, 76, 88),
            position=centre_m,
        )
        camera = self._server.initial_camera
        camera.look_at, camera.position = centre_m + size_m * _LOOK_AT, centre_m + size_m * _EYE
        camera.fov = FIELD_OF_VIEW_RAD
        self.has_content = True

    def _move_robot(self, watch: Watch) -> None:
        due = None
        while watch.poses and watch.poses[0].due_s <= time.monotonic():
            due = watch.poses.popleft()
        if due and self._robot and self._things:
            self._robot.move(due.joints_rad, due.widths_m)
            self._things.carry(self._robot.tools)

    def _observe(self, seen: Observation) -> None:
        self._seen = seen
        if self._things:
            self._things.look(seen)
        tools = [] if self._robot else [arm.tool for arm in seen.arms if arm.known]
        if tools and not self.has_content:
            self._set_stage(np.mean([tool.position_m for tool in tools], axis=0) - (0, 0, 0.2), size_m=0.6)
        for index, tool in enumerate(tools):
            place(self._scene.add_frame(f"/tools/{index}", axes_length=0.05, axes_radius=0.003), tool)
        for image in seen.images:
            if not image.calibrated:
                continue
            if image.name not in self._cameras:
                height, width = image.rgb.shape[:2]
                self._cameras[image.name] = self._scene.add_camera_frustum(
                    f"/cameras/{len(self._cameras)}",
                    fov=2 * math.atan(height / 2 / image.intrinsics[1, 1]),
                    aspect=width / height,
                    scale=0.025,
                    thickness=0.001,
                    color=(150, 160, 180),
                )
            place(self._cameras[image.name], image.base_from_camera)

    def _draw_shapes(self, shapes: dict[tuple[str, int], Shape]) -> None:
        for key, (shape, node) in list(self._shapes.items()):
            if shapes.get(key) is not shape:
                del self._shapes[key]
                if node:
                    node.remove()
        for key, shape in shapes.items():
            if key not in self._shapes:
                self._shapes[key] = shape, self._add(shape)

    def _add(self, shape: Shape) -> Any:
        """None for the label, whose words are on the page, and for a path with no points."""
        name = f"/{shape.namespace}/{shape.id}"
        points_m = shape.points_m[np.isfinite(shape.points_m).all(axis=1)]
        if shape.namespace == "arms":
            return self._scene.add_label(name, shape.text, position=np.array(shape.at_m))
        if shape.kind == CUBE:
            box = self._scene.add_box(name, shape.colour, dimensions=shape.size_m, opacity=shape.opacity)
            place(box, Pose(np.array(shape.at_m), np.array(shape.quat)))
            return box
        if shape.kind == SPHERE_LIST and len(points_m):
            return self._scene.add_point_cloud(
                name,
                points_m,
                shape.colour,
                point_size=SIZES_M[shape.namespace],
                point_shape="circle",
                precision="float32",
            )
        if shape.kind == LINE_STRIP and len(points_m) > 1:
            segments_m = np.stack([points_m[:-1], points_m[1:]], axis=1)
            return self._scene.add_line_segments(
                name, segments_m, shape.colour, thickness=SIZES_M[shape.namespace]
            )
        return None
