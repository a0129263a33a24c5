"""The environment in which a policy learns when to use the workspace, and its reward.

It is the hidden-object task driven one move a call. The policy picks the moment, and the built-in
teacher supplies the motions and what each operation says. Physics is deterministic, so what followed a
sequence of moves is remembered, and only a new sequence is simulated.
"""

import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from arm_harness.brief import Placement
from arm_harness.errors import BadInput, Fault
from arm_harness.harness.plant import Parts
from arm_harness.harness.workspace.state import Workspace
from arm_harness.run.local import local_parts
from arm_harness.run.runner import Runner
from arm_harness.run.setup import Setup
from arm_harness.run.wiring import make_library
from arm_harness.settings.load import changed, load_settings
from arm_harness.teacher.builtin.aim import take_aim
from arm_harness.teacher.builtin.drive import drive
from arm_harness.teacher.builtin.memory import Chooser, Memory, Move, Situation, by_rule, pads
from arm_harness.teacher.builtin.perception import Perception
from arm_harness.teacher.calls import CheckedReviewer, InlineTeacher
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.language import as_program
from arm_harness.teacher.replies import Primitives, ProgramReply, Reply
from arm_harness.teacher.request import Request

SUCCESS_REWARD = 10.0
VARIETY_BONUS = 0.5
"""For using all four operations, at the start. Each then earns three times what its call costs."""
PENALTY = 0.1
MAX_REPEATS = 10
OPERATIONS = 4

Moves: TypeAlias = tuple[str, ...]


@dataclass(frozen=True)
class Rollout:
    """`decisions` is the transcript. Length is counted in calls, of which there may be `limit`."""

    decisions: tuple[tuple[Situation, Move], ...]
    success: bool
    calls: int
    limit: int
    repeated: int
    invalid: int

    @property
    def operations(self) -> list[Move]:
        return [move for _, move in self.decisions if move != "act"]


def reward(rollout: Rollout, progress: float) -> float:
    """`progress` is the share of the training that is done, from 0 to 1."""
    brevity = max(0.0, 1 - rollout.calls / rollout.limit)
    outcome = SUCCESS_REWARD + brevity if rollout.success else 0.0
    fading = (1 + math.cos(math.pi * progress)) / 2
    variety = VARIETY_BONUS * fading * len(set(rollout.operations)) / OPERATIONS
    return outcome + variety - PENALTY * (min(rollout.repeated, MAX_REPEATS) + rollout.invalid)


@dataclass(frozen=True)
class _View:
    """A request without its pictures, and what the teacher saw in them."""

    request: Request
    seen: dict[str, Placement | None]


@dataclass
class _Layout:
    """What is known of one seed, by the moves made so far."""

    views: dict[Moves, _View] = field(default_factory=dict)
    endings: dict[Moves, bool] = field(default_factory=dict)
    out_of_calls: dict[Moves, bool] = field(default_factory=dict)


class _Unknown(Exception):
    """These moves have not been simulated yet."""


class _OutOfCalls(Exception):
    """The episode has used up its calls."""


class _Player:
    """Plays one episode. It can start over, and then repeats the choices that it has made."""

    def __init__(self, choose: Chooser, layout: _Layout) -> None:
        self._choose, self.layout = choose, layout
        self.decisions: list[tuple[Situation, Move]] = []
        self.start_over()

    def start_over(self) -> None:
        self.path: Moves = ()
        self.calls = self._decided = 0

    def respond(self, request: Request) -> Reply:
        self.calls += 1
        memory = Memory(request, self.layout.views[self.path].seen.get)
        aim = take_aim(request.brief, memory.locate, request.observation.arms)
        reply = memory.operation(aim, self._decide) or drive(request, aim)
        if isinstance(reply, Primitives | ProgramReply):
            self.path += (as_program(reply),)
        return reply

    def _decide(self, situation: Situation) -> Move:
        if self._decided == len(self.decisions):
            move = self._choose(situation)
            if move not in ("act", *situation.offered):
                raise ValueError(f"{move!r} is not on offer")
            self.decisions.append((situation, move))
        self._decided += 1
        return self.decisions[self._decided - 1][1]


class WorkspaceEnv:
    """Make one with `workspace_env()`. Experience is what the rule left in the first batch, and stays so."""

    def __init__(self, setup: Setup, parts: Parts) -> None:
        learner = Runner(setup, parts)
        for seed in range(setup.settings.workspace.batch_episodes):
            learner.run(seed)
        self._setup = replace(setup, settings=changed(setup.settings, {"frozen": True}))
        self._runner = Runner(self._setup, replace(parts, teacher=InlineTeacher(CheckedReviewer(self))))
        self._lessons = make_library(setup).lessons()
        self._limit = setup.settings.doors.max_calls
        self._layouts: dict[int, _Layout] = {}
        self.simulated = 0

    def episode(self, seed: int, choose: Chooser) -> Rollout:
        """`choose` is called once for each decision, in order, and must pick a move that is on offer."""
        layout = self._layouts.setdefault(seed, _Layout())
        player = self._player = _Player(choose, layout)
        try:
            return self._from_memory(player)
        except _Unknown:
            player.start_over()
            result = self._runner.run(seed)
            if result.error:
                raise Fault(result.error) from None
            self.simulated += 1
            known = layout.out_of_calls if result.end_reason == "call_budget" else layout.endings
            known[player.path] = bool(result.success)
            player.start_over()
            return self._from_memory(player)

    def transcripts(self, seeds: Iterable[int]) -> list[tuple[Situation, Move]]:
        """The built-in teacher's own decisions."""
        return [decision for seed in seeds for decision in self.episode(seed, by_rule).decisions]

    def answer(self, request: Request) -> Answer:
        """The teacher of a simulated episode, which keeps what it saw."""
        player = self._player
        if player.path not in player.layout.views:
            see = Perception(request.brief, request.observation)
            blind = replace(
                request, observation=replace(request.observation, images=()), before=(), close_ups=()
            )
            seen = {thing.name: see(thing.name) for thing in request.brief.things}
            player.layout.views[player.path] = _View(request=blind, seen=seen)
        return Answer(request.id, player.respond(request), Usage())

    def _from_memory(self, player: _Player) -> Rollout:
        layout, workspace = player.layout, Workspace(self._setup.settings.workspace, self._lessons)

        def call(request: Request, _reason: str) -> Reply:
            if player.calls >= self._limit:
                raise _OutOfCalls
            return player.respond(request)

        try:
            while player.path not in layout.endings:
                if player.calls >= self._limit:
                    raise _OutOfCalls
                if player.path not in layout.views:
                    raise _Unknown
                request = layout.views[player.path].request
                entries = workspace.entries(request.observation.tick)
                workspace.ask(replace(request, workspace=entries), "drive", call, int)
            success = layout.endings[player.path]
        except _OutOfCalls:
            if player.path not in layout.out_of_calls:
                raise _Unknown from None
            success = layout.out_of_calls[player.path]
        return Rollout(
            decisions=tuple(player.decisions),
            success=success,
            calls=player.calls,
            limit=self._limit,
            repeated=workspace.repeated,
            invalid=workspace.invalid,
        )


@contextmanager
def workspace_env(task: str | None = None, robot: str | None = None) -> Iterator[WorkspaceEnv]:
    with tempfile.TemporaryDirectory() as store:
        flags = {"task": task or "hidden", "robot": robot, "drive": "tools", "store": store}
        setup = Setup.load(load_settings(flags=flags | {"evidence.enabled": False}))
        if not pads(setup.brief):
            raise BadInput(
                f"task {setup.task.name} has no pad, so the workspace policy has nothing to decide"
            )
        with local_parts(setup) as parts:
            yield WorkspaceEnv(setup, parts)
