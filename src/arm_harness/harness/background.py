"""The one review that may be under way while the arm goes on."""

from dataclasses import dataclass

from arm_harness.harness.calls import Pending
from arm_harness.harness.episode import RunningEpisode
from arm_harness.harness.routing import Route
from arm_harness.teacher.replies import Reply
from arm_harness.teacher.request import Request


@dataclass(frozen=True)
class _UnderWay:
    route: Route
    pending: Pending
    due_s: float


class Background:
    """In lockstep the answer arrives after the modelled latency, however soon it really does."""

    def __init__(self, episode: RunningEpisode) -> None:
        self._episode = episode
        self._review: _UnderWay | None = None

    @property
    def busy(self) -> bool:
        return self._review is not None

    def start(self, route: Route, request: Request) -> None:
        episode = self._episode
        pending = episode.calls.submit(request, route.reasons[0])
        self._review = _UnderWay(
            route, pending, due_s=episode.robot_time_s + episode.config.teacher.latency_s
        )

    def must_wait(self, route: Route) -> bool:
        """Whether this proposal may not run before the verdict. An open question does not lift the cap."""
        return self.busy and (route.decision.contact or route.way == "review" or "audit" in route.reasons)

    def collect(self, *, wait: bool) -> tuple[Route, Reply] | None:
        """With `wait`, the arm brakes and stands until the answer has come."""
        episode, review = self._episode, self._review
        if review is None:
            return None
        if wait:
            episode.brake()
            episode.waited_s += max(review.due_s - episode.robot_time_s, 0.0)
        elif episode.config.lockstep and episode.robot_time_s < review.due_s:
            return None
        reply = episode.calls.collect(review.pending, wait=wait or episode.config.lockstep)
        if reply is None:
            return None
        self._review = None
        return review.route, reply
