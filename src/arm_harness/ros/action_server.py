"""An action server that forgets each goal as soon as its result has been fetched.

A stock server lists every goal that it remembers in each status message, which clients must decode three
times a goal. Telling it to forget quickly would lose the result of a client that is slow to ask. So a goal
here ends only once its result has been asked for.
"""

import time
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.task import Future

PATIENCE_S = 10.0
"""After this long, a goal whose result nobody asks for ends anyway."""
REMEMBER_S = 0.02


class BriefActionServer(ActionServer):
    """`start` takes a goal handle and returns a future of the result's fields."""

    def __init__(
        self,
        node: Any,
        kind: Any,
        name: str,
        start: Callable[[Any], Any],
        cancelled: Callable[[Any], None] | None,
    ) -> None:
        self._start, self._cancelled = start, cancelled
        self._asked: dict[bytes, tuple[Any, float]] = {}
        super().__init__(
            node,
            kind,
            name,
            self._run,
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
            result_timeout=REMEMBER_S,
        )
        node.create_timer(PATIENCE_S / 10, self._lose_patience)

    def _accept(self, goal: Any) -> None:
        self._asked[bytes(goal.goal_id.uuid)] = Future(), time.monotonic() + PATIENCE_S
        goal.execute()

    def _cancel(self, goal: Any) -> Any:
        if self._cancelled:
            self._cancelled(goal)
        return CancelResponse.ACCEPT

    async def execute(self, taken_data: dict[str, Any]) -> None:
        await super().execute(taken_data)
        if "result" in taken_data and (entry := self._asked.get(bytes(taken_data["result"][1].goal_id.uuid))):
            entry[0].set_result(None)

    def _lose_patience(self) -> None:
        for asked, deadline in self._asked.values():
            if time.monotonic() > deadline and not asked.done():
                asked.set_result(None)

    async def _run(self, goal: Any) -> Any:
        fields, key = await self._start(goal), bytes(goal.goal_id.uuid)
        await self._asked[key][0]
        del self._asked[key]
        if goal.is_cancel_requested:
            goal.canceled()
        elif fields.get("failure"):
            goal.abort()
        else:
            goal.succeed()
        return self.action_type.Result(**fields)
