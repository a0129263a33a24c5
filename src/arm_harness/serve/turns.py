"""Several worlds may take turns on one openpi connection. Each gets a lane, and a thread for its episodes."""

import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from arm_harness.errors import Fault
from arm_harness.serve.client import Channel, ClientError
from arm_harness.serve.openpi_messages import Message, read_message

MAX_WORLDS = 64


class Lane:
    """One world's part of a connection."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._inbox: SimpleQueue[Message | Fault] = SimpleQueue()
        self._answered = threading.Event()
        self.owes_answer = False
        self.is_closed = False

    def receive(self, wait_s: float | None) -> Message:
        """Raises TimeoutError after `wait_s`, and otherwise what the channel would."""
        try:
            received = self._inbox.get(timeout=wait_s)
        except Empty:
            raise TimeoutError from None
        self.is_closed = self._channel.is_closed
        self.owes_answer = not self.is_closed
        if isinstance(received, Fault):
            raise received
        return received

    def send(self, frame: bytes | str) -> None:
        self.owes_answer = False
        try:
            self._channel.send(frame)
        finally:
            self.is_closed = self._channel.is_closed
            self._answered.set()

    def hand(self, received: Message | Fault, thread: threading.Thread) -> None:
        """Returns once it is answered, since the wire's replies are told apart only by their order."""
        self._answered.clear()
        self._inbox.put(received)
        while thread.is_alive() and not self._answered.wait(0.2):
            pass


def take_turns(channel: Channel, serve_first: Callable[[Lane], None], serve: Callable[[Lane], None]) -> None:
    """Until the connection closes. A message that names no world is for the one that spoke last."""

    def start(target: Callable[[Lane], None]) -> tuple[Lane, threading.Thread]:
        lane = Lane(channel)
        thread = threading.Thread(target=target, args=[lane], daemon=True)
        thread.start()
        return lane, thread

    first = lane, thread = start(serve_first)
    worlds: dict[str, tuple[Lane, threading.Thread]] = {}
    received: Message | Fault = ClientError("the connection was dropped")
    while thread.is_alive() and not channel.is_closed:
        try:
            received = channel.receive(read_message, None)
        except Fault as fault:
            received = fault
        if isinstance(received, Message) and received.world:
            if received.world not in worlds and len(worlds) == MAX_WORLDS:
                with suppress(Fault):
                    channel.send(f"arm-harness: one connection has over the limit of {MAX_WORLDS} worlds")
                continue
            if received.world not in worlds:
                worlds[received.world] = start(serve) if worlds else first
            lane, thread = worlds[received.world]
        if not channel.is_closed:
            lane.hand(received, thread)
    ending = channel.close()
    for lane, thread in worlds.values() or [first]:
        lane.hand(ending, thread)
        thread.join()
