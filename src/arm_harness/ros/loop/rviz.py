"""Publishes the markers and the review picture, latched. Each message holds the whole scene."""

from typing import Any

from sensor_msgs.msg import Image
from visualization_msgs.msg import Marker, MarkerArray

from arm_harness.harness.events import Event, Result
from arm_harness.ros.nodes.base import LATCHED, HarnessNode
from arm_harness.ros.wire.convert import filled
from arm_harness.views.markers import DELETE_ALL, MARKERS_TOPIC, PICTURE_TOPIC, Markers, Shape
from arm_harness.views.review_picture import ReviewPicture

REFRESH_S = 0.1
"""Nothing is built for an event itself, nor during an episode that nobody watches."""


class RvizPublisher:
    """A listener. Stamps are zero, which rviz reads as the latest, whichever clock the arm is on."""

    def __init__(self, node: HarnessNode) -> None:
        self._markers, self._header = Markers(node.robot), {"frame_id": node.robot.base_frame}
        self._scene = node.publisher(MarkerArray, MARKERS_TOPIC, LATCHED)
        self._review = node.publisher(Image, PICTURE_TOPIC, LATCHED)
        self._built: dict[Shape, Any] = {}
        self._picture: ReviewPicture | None = None
        node.every(REFRESH_S, self._refresh)

    def __call__(self, event: Event) -> None:
        self._markers(event)
        if isinstance(event, Result):
            self._refresh(watched=True)

    def _refresh(self, watched: bool = False) -> None:
        shapes, picture = list(self._markers.shapes.values()), self._markers.picture
        if shapes != list(self._built) and (watched or self._scene.get_subscription_count()):
            self._built = {
                shape: self._built.get(shape) or filled(Marker, shape.fields(self._header))
                for shape in shapes
            }
            drawn = [marker for marker in self._built.values() if marker.action == Marker.ADD]
            clear = filled(Marker, {"header": self._header, "action": DELETE_ALL})
            self._scene.publish(MarkerArray(markers=[clear, *drawn]))
        if picture and picture is not self._picture and (watched or self._review.get_subscription_count()):
            self._picture = picture
            self._review.publish(filled(Image, picture.fields(self._header)))
