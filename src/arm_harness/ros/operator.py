"""On hardware, a person resets the scene and gives the verdict, by a service call or at a prompt."""

import contextlib
import select
import sys
import termios
from collections.abc import Iterator, Mapping
from typing import IO, Any

from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from arm_harness.core.errors import Stopped
from arm_harness.core.plant import Outcome
from arm_harness.ros.arm import RosArm
from arm_harness.ros.base import LATCHED, HarnessNode
from arm_harness.ros.calls import Service

_ENTER = {"": True}
_YES_OR_NO = {"y": True, "yes": True, "n": False, "no": False}


class Operator:
    def __init__(self, node: HarnessNode, arm: RosArm) -> None:
        self._node, self._arm = node, arm
        self._prompt = node.publisher(String, "operator/prompt", LATCHED)
        self._resume = Service(node, Trigger, "resume", Stopped)
        self.servers = [self._resume]
        self._asked = ""
        self._answer: bool | None = None
        node.create_service(
            Trigger, "operator/ready", lambda _, reply: self._hear("operator/ready", True, reply)
        )
        node.create_service(
            SetBool,
            "operator/verdict",
            lambda given, reply: self._hear("operator/verdict", given.data, reply),
        )

    def reset(self, seed: int) -> None:
        self._ask(
            f"Put the scene and the arm in their starting state for episode {seed}.", "operator/ready", _ENTER
        )
        while self._arm.stopped != "":
            # A word, so that a second tap on Enter cannot arm the robot.
            if self._ask(f"The arm is held: {self._arm.stopped}.", "resume", {"arm": True}):
                reply = self._resume.call()
                print(reply.message, file=sys.stderr)
                self._node.wait(lambda: not self._arm.stopped, 1.0)

    def outcome(self) -> Outcome:
        return Outcome(
            bool(self._ask("Did the task succeed?", "operator/verdict", _YES_OR_NO)),
            detail="the operator's verdict",
        )

    def _hear(self, service: str, answer: bool, reply: Any) -> Any:
        """An answer counts only while its question is open, so that none is saved up for the next episode."""
        reply.success = self._asked == service and self._answer is None
        if reply.success:
            self._answer = answer
        else:
            reply.message = "nothing is waiting for this now"
        return reply

    def _ask(self, question: str, service: str, words: Mapping[str, bool]) -> bool | None:
        timeout_s = self._node.settings.hardware.operator_timeout_s
        keys = f"type {' or '.join(word for word in words if len(word) > 1)}" if any(words) else "press Enter"
        self._asked, self._answer = service, None

        def answered() -> bool:
            if terminal and select.select([terminal], [], [], 0)[0] and (line := terminal.readline()):
                self._answer = words.get(line.decode(errors="replace").strip().lower())
                if self._answer is None:
                    print(f"Please {keys}.", file=sys.stderr)
            return self._answer is not None or (service == "resume" and self._arm.stopped == "")

        with _terminal() as terminal:
            prompt = f"{question} Call {self._node.resolve_service_name(service)}"
            self._prompt.publish(String(data=f"{prompt}."))
            print(f"{prompt}, or {keys}." if terminal else f"{prompt}.", file=sys.stderr)
            try:
                if not self._node.wait(answered, timeout_s):
                    raise Stopped(f"the operator did not answer within {timeout_s:g} s")
            finally:
                self._asked = ""
                self._prompt.publish(String())
        return self._answer


@contextlib.contextmanager
def _terminal() -> Iterator[IO[bytes] | None]:
    """The user's terminal, if any. `ros2 launch` gives its processes no standard input."""
    with contextlib.ExitStack() as stack:
        try:
            source = 0 if sys.stdin and sys.stdin.isatty() else "/dev/tty"
            terminal = stack.enter_context(open(source, "rb", buffering=0, closefd=source != 0))
            termios.tcflush(terminal, termios.TCIFLUSH)  # keys pressed earlier answer nothing
        except (OSError, termios.error):
            terminal = None
        yield terminal
