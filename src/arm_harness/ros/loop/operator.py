"""On hardware, a person resets the scene and gives the verdict, by a service call or at a prompt."""

import contextlib
import select
import sys
import termios
from collections.abc import Iterator, Mapping
from typing import IO, Any

from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from arm_harness.errors import Stopped
from arm_harness.harness.plant import Outcome
from arm_harness.ros.loop.arm import RosArm
from arm_harness.ros.nodes.base import LATCHED, HarnessNode
from arm_harness.ros.wire.calls import ServiceCaller

_READY = {"": "ready"}
_ARM = {"arm": "arm"}  # a word, so that a second tap on Enter cannot arm the robot
_VERDICTS = {"y": "yes", "yes": "yes", "n": "no", "no": "no", "s": "skip", "skip": "skip"}


class Operator:
    def __init__(self, node: HarnessNode, arm: RosArm) -> None:
        self._node, self._arm = node, arm
        self._prompt = node.publisher(String, "operator/prompt", LATCHED)
        self._resume = ServiceCaller(node, Trigger, "resume", Stopped)
        self.servers = [self._resume]
        self._words: Mapping[str, str] = {}
        """What may be typed in answer to the open question, and what each word means."""
        self._answer = ""
        node.create_service(Trigger, "operator/ready", lambda _, reply: self._hear("ready", reply))
        node.create_service(Trigger, "operator/unscored", lambda _, reply: self._hear("skip", reply))
        node.create_service(
            SetBool, "operator/verdict", lambda given, reply: self._hear("yes" if given.data else "no", reply)
        )

    def reset(self, seed: int) -> None:
        name = self._node.resolve_service_name
        question = f"Put the scene and the arm in their starting state for episode {seed}."
        self._ask(f"{question} Call {name('operator/ready')}", _READY, "press Enter")
        while self._arm.stopped != "":
            question = f"The arm is held: {self._arm.stopped}. Call {name('resume')}"
            if self._ask(question, _ARM, "type arm"):
                print(self._resume.call().message, file=sys.stderr)
                self._node.wait(lambda: not self._arm.stopped, 1.0)
        warning = f"The arm may move at any moment. To stop it, press Ctrl-C or call {name('stop')}."
        self._prompt.publish(String(data=warning))
        print(warning, file=sys.stderr)

    def outcome(self) -> Outcome:
        name = self._node.resolve_service_name
        question = f"Did the task succeed? Call {name('operator/verdict')} or {name('operator/unscored')}"
        answer = self._ask(question, _VERDICTS, "type yes, no or skip")
        if answer == "skip":
            return Outcome(None, detail="the operator left it unscored")
        return Outcome(answer == "yes", detail="the operator's verdict")

    def _hear(self, answer: str, reply: Any) -> Any:
        """An answer counts only while its question is open, so that none is saved up for the next episode."""
        reply.success = answer in self._words.values() and not self._answer
        if reply.success:
            self._answer = answer
        else:
            reply.message = "nothing is waiting for this now"
        return reply

    def _ask(self, prompt: str, words: Mapping[str, str], keys: str) -> str:
        """The answer's meaning. It is empty if somebody else has armed the robot meanwhile."""
        timeout_s = self._node.settings.hardware.operator_timeout_s
        self._words, self._answer = words, ""

        def answered() -> bool:
            line = terminal.readline() if terminal and select.select([terminal], [], [], 0)[0] else b""
            if line:
                self._answer = words.get(line.decode(errors="replace").strip().lower(), "")
                if not self._answer:
                    print(f"Please {keys}.", file=sys.stderr)
            return bool(self._answer) or (words is _ARM and self._arm.stopped == "")

        with _terminal() as terminal:
            self._prompt.publish(String(data=f"{prompt}."))
            print(f"{prompt}, or {keys}." if terminal else f"{prompt}.", file=sys.stderr)
            try:
                if not self._node.wait(answered, timeout_s):
                    raise Stopped(f"the operator did not answer within {timeout_s:g} s")
            finally:
                self._words = {}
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
