"""A single-threaded rclpy executor for one node, at a fraction of the stock one's cost for each message.

The stock executor builds a new wait set for every message and then wakes itself once more, which was a third
of a lockstep episode's time. This one keeps its wait set until the node's entities change. It ignores
callback groups: with one thread and callbacks that never block, they have nothing to exclude.
"""

import inspect
from collections.abc import Callable, Coroutine
from typing import Any

from rclpy.executors import Executor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.waitable import NumberOfEntities

MAX_BURST = 100
"""Messages taken from one topic in a round, so that a flood cannot starve the rest."""


class NodeExecutor(Executor):
    def __init__(self, node: Any) -> None:
        super().__init__(context=node.context)
        self._node = node
        self._wait_set: Any = None
        self._stale, self._due = True, False
        self._coroutines: list[tuple[Coroutine[Any, Any, Any], Any]] = []
        self._bell = node.create_guard_condition(lambda: None)
        self.add_node(node)

    def wake(self) -> None:
        """rclpy calls this when an entity is created or destroyed."""
        self._stale = True

    def release(self) -> None:
        if self._wait_set:
            self._wait_set.destroy_when_not_in_use()
        self._stale = True

    def ring(self) -> None:
        """Ends the current or next wait. Any thread may call it."""
        self._bell.trigger()

    def create_task(self, callback: Callable[..., Any], *args: Any) -> None:
        async def run() -> None:
            if inspect.iscoroutine(result := callback(*args)):
                await result

        self._coroutines.append((run(), None))
        self._due = True

    def spin_once(self, timeout_sec: float | None = None) -> None:
        """Waits for something to happen, and handles all that is ready. Timers go last, on fresh data."""
        if self._stale:
            self._collect()
        wait_set = self._wait_set
        wait_set.clear_entities()
        for add, entity in self._members:
            add(entity)
        for waitable in self._waitables:
            waitable.add_to_wait_set(wait_set)
        wait_set.wait(0 if self._due else -1 if timeout_sec is None else int(timeout_sec * 1e9))
        waitables = [waitable for waitable in self._waitables if waitable.is_ready(wait_set)]
        subscriptions, clients, services, timers = (
            [self._entities[key] for key in wait_set.get_ready_entities(kind) if key in self._entities]
            for kind in ("subscription", "client", "service", "timer")
        )
        for subscription in subscriptions:
            _drain(subscription)
        for client in clients:
            _deliver(client)
        for service in services:
            self._step(_respond(service))
        for waitable in waitables:
            self._step(waitable.execute(waitable.take_data()))
        for timer in timers:
            if timer.is_ready():
                timer.handle.call_timer()
                timer.callback()
        self._resume()

    def _collect(self) -> None:
        node, self._stale = self._node, False
        groups = [
            list(each) for each in (node.subscriptions, node.guards, node.timers, node.clients, node.services)
        ]
        self._waitables = list(node.waitables)
        count = NumberOfEntities(*map(len, groups))
        for waitable in self._waitables:
            count += waitable.get_num_entities()
        sizes = (count.num_subscriptions, count.num_guard_conditions, count.num_timers, count.num_clients)
        self._wait_set = wait_set = rclpy_implementation.WaitSet(
            *sizes, count.num_services, count.num_events, node.context.handle
        )
        kinds = ("subscription", "guard_condition", "timer", "client", "service")
        self._members = [
            (getattr(wait_set, f"add_{kind}"), entity.handle)
            for kind, group in zip(kinds, groups, strict=True)
            for entity in group
        ]
        self._entities = {entity.handle.pointer: entity for group in groups for entity in group}

    def _resume(self) -> None:
        waiting, self._coroutines, self._due = self._coroutines, [], False
        for coroutine, awaited in waiting:
            # A future that yields None instead of itself has to be polled.
            if awaited is None or awaited.done():
                self._step(coroutine)
            else:
                self._coroutines.append((coroutine, awaited))

    def _step(self, coroutine: Coroutine[Any, Any, Any]) -> None:
        try:
            self._coroutines.append((coroutine, coroutine.send(None)))
        except StopIteration:
            return


def _drain(subscription: Any) -> None:
    for _ in range(MAX_BURST):
        if (taken := subscription.handle.take_message(subscription.msg_type, subscription.raw)) is None:
            return
        subscription.callback(taken[0])


def _deliver(client: Any) -> None:
    header, response = client.handle.take_response(client.srv_type.Response)
    try:
        future = header and client.get_pending_request(header.request_id.sequence_number)
    except KeyError:
        return  # its caller has given up
    if future:
        future.set_result(response)


async def _respond(service: Any) -> None:
    request, header = service.handle.service_take_request(service.srv_type.Request)
    if header is not None:
        response = service.callback(request, service.srv_type.Response())
        service.send_response(await response if inspect.iscoroutine(response) else response, header)
