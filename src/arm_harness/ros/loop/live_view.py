"""What the live view needs in the arbiter node: the controller's stop, and waits that spin the node."""

from std_msgs.msg import Bool

from arm_harness.errors import ArmFault
from arm_harness.ros.nodes.base import HarnessNode, ending
from arm_harness.run.teachers import make_teacher
from arm_harness.run.watching import answer_from_page
from arm_harness.teacher.contract import Answer, Call
from arm_harness.teacher.request import Request


class RosRemote:
    def __init__(self, node: HarnessNode) -> None:
        self._node, self._stop = node, node.publisher(Bool, "stop")

    def stop_arm(self) -> None:
        """It goes from the page's own thread straight to the controller, whatever the episode is doing."""
        if not self._stop.get_subscription_count():
            raise ArmFault(f"no controller is listening on {self._stop.topic_name}")
        self._stop.publish(Bool(data=True))

    def pause(self, span_s: float) -> None:
        self._node.wait(ending.is_set, span_s, checked=False)


class PageTeacher:
    """A person who answers on the page. Their questions wait in this node, and not in the gateway."""

    def __init__(self, node: HarnessNode) -> None:
        self._node, self._inbox = node, make_teacher(node.settings)
        answer_from_page(self._inbox)

    def submit(self, request: Request) -> Call:
        return _SpinningCall(self._node, self._inbox.submit(request))


class _SpinningCall:
    def __init__(self, node: HarnessNode, call: Call) -> None:
        self._node, self._call = node, call

    def poll(self, wait_s: float) -> Answer | None:
        self._node.wait(lambda: self._call.poll(0.0), wait_s)
        return self._call.poll(0.0)

    def cancel(self) -> None:
        self._call.cancel()
