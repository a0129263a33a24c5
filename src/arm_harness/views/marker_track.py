"""Writes rviz's topics into a recording. Each message holds only what changed, which viewers add up.

They are latched as the live ones are, since a display that asks for that hears no other publisher.
"""

from arm_harness.control.chunk import Receipt
from arm_harness.evidence.bag import Bag
from arm_harness.evidence.ros_types import prepare
from arm_harness.evidence.topics import IMAGE, header
from arm_harness.harness.events import Braked, Command, Event, Result, Started
from arm_harness.robot.profile import Robot
from arm_harness.teacher.contract import Answer
from arm_harness.teacher.request import Request
from arm_harness.views.markers import DELETE_ALL, MARKERS_TOPIC, PICTURE_TOPIC, Markers, Shape
from arm_harness.views.review_picture import ReviewPicture

MARKER_ARRAY = "visualization_msgs/msg/MarkerArray"
_SHOWN = (Started, Request, Command, Receipt, Braked, Result)
"""Time passes after these. What the events between them would show lasts for no time."""


class MarkerTrack:
    def __init__(self, bag: Bag, robot: Robot) -> None:
        prepare(MARKER_ARRAY)
        self._bag, self._frame, self._markers = bag, robot.base_frame, Markers(robot)
        self._written: set[Shape] = set()
        self._picture: ReviewPicture | None = None

    def __call__(self, event: Event, time_ns: int) -> None:
        self._markers(event)
        # A review's picture is written when the verdict is on it, and again with each chunk that corrects.
        if isinstance(event, Answer | Command):
            self._write_picture(time_ns)
        if isinstance(event, _SHOWN):
            self._write_changes(time_ns, clear=isinstance(event, Started))

    def _write_picture(self, time_ns: int) -> None:
        picture = self._markers.picture
        if picture and picture is not self._picture:
            self._picture = picture
            fields = picture.fields(header(time_ns, self._frame))
            self._bag.write(f"/{PICTURE_TOPIC}", IMAGE, fields, time_ns, latched=True)

    def _write_changes(self, time_ns: int, *, clear: bool) -> None:
        stamped, shapes = header(time_ns, self._frame), self._markers.shapes.values()
        changes = [{"header": stamped, "action": DELETE_ALL}] if clear else []
        changes += [shape.fields(stamped) for shape in shapes if shape not in self._written]
        self._written = set(shapes)
        self._bag.write(f"/{MARKERS_TOPIC}", MARKER_ARRAY, {"markers": changes}, time_ns, latched=True)
