"""One running episode: the verbs that every command source uses, with budgets and events built in."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

from arm_harness.core.chunk import MAX_CHUNK_STEPS, SOURCES, TICK_S, Chunk, Receipt, Setpoint, Source
from arm_harness.core.errors import StudentError
from arm_harness.core.events import Basis, Braked, Command, Event, Listener, Proposal
from arm_harness.core.observation import CameraImage, Observation
from arm_harness.core.plant import Parts
from arm_harness.core.policy import Action
from arm_harness.core.primitives import Motion
from arm_harness.core.replies import Reply
from arm_harness.core.request import Request
from arm_harness.harness.calls import Calls, EpisodeOver
from arm_harness.harness.config import LoopConfig
from arm_harness.harness.workspace.state import Workspace
from arm_harness.util.images import shrink


class Episode:
    """Any verb may raise a Fault, or EpisodeOver when a budget is spent."""

    def __init__(self, config: LoopConfig, parts: Parts, seed: int, listeners: Sequence[Listener]) -> None:
        self.config, self.settings, self.seed = config, config.settings, seed
        self._parts, self.listeners = parts, listeners
        self.calls = Calls(parts.teacher, config.settings.teacher, config.max_calls, self.emit)
        self.workspace = Workspace(config.settings.workspace)
        self.steps_by_source: Counter[str] = Counter(dict.fromkeys(SOURCES, 0))
        self.tallies: Counter[str] = Counter()
        """Extra counts for the result, such as `missed_faults`."""
        self.chunks = self.ticks = 0
        self.waited_s = 0.0
        """Modelled time spent standing still for the teacher, in lockstep."""
        self.last: Receipt | None = None
        self.action: Action | None = None
        """The student's latest, with its keypoints."""
        self.trajectory = hashlib.sha256()
        self._before: tuple[CameraImage, ...] = ()
        self._observation: Observation | None = None
        self._ids: Counter[str] = Counter()
        self._forfeited_steps = 0
        self.setpoint: Setpoint

    def begin(self) -> None:
        self.setpoint = self._parts.arm.begin()

    @property
    def steps(self) -> int:
        return self.steps_by_source.total()

    @property
    def spent_steps(self) -> int:
        """Executed steps, and those of refused chunks."""
        return self.steps + self._forfeited_steps

    @property
    def robot_time_s(self) -> float:
        return self.ticks * TICK_S + self.waited_s

    def emit(self, event: Event) -> None:
        for listener in self.listeners:
            listener(event)

    def next_id(self, kind: str) -> int:
        self._ids[kind] += 1
        return self._ids[kind]

    def observe(self) -> Observation:
        self._observation = replace(self._parts.arm.observe(), id=self.next_id("observation"))
        self.emit(self._observation)
        return self._observation

    @property
    def observation(self) -> Observation:
        """The latest one."""
        return self._observation or self.observe()

    def propose(self) -> Chunk:
        """The student's chunk for a fresh observation."""
        observation = self.observe()
        self.action = self._parts.student.infer(observation)
        if not len(self.action.widths_m):
            raise StudentError("the student proposed an empty chunk")
        chunk = self.config.generator.from_action(
            self.action, self.setpoint, self.next_id("chunk"), observation.id
        )
        self.emit(Proposal(chunk))
        return chunk

    def execute(self, chunk: Chunk, basis: Basis) -> Receipt:
        """Returns with the arm still moving. A refused chunk costs its steps, so nothing can loop forever."""
        command = chunk.prefix(self.check_steps())
        self._before = self._observation.images if self._observation else ()
        self.emit(Command(command, basis))
        receipt = self.last = self._account(self._parts.arm.execute(command))
        self.emit(receipt)
        if receipt.refusal:
            self.forfeit(command.steps)
            self.tallies["refused_chunks"] += 1
        else:
            self.chunks += 1
            self.steps_by_source[chunk.source] += receipt.steps
        if command.steps < chunk.steps:
            raise EpisodeOver("step_budget")
        return receipt

    def check_steps(self) -> int:
        """The steps left, of which there must be some."""
        if (steps_left := self.config.max_steps - self.spent_steps) <= 0:
            raise EpisodeOver("step_budget")
        return steps_left

    def forfeit(self, steps: int) -> None:
        """Pay for a chunk that may not run."""
        self._forfeited_steps += max(steps, 1)
        self.brake()

    def brake(self) -> bool:
        """Come to rest. Returns whether the arm was moving."""
        if not self.setpoint.moving:
            return False
        receipt = self._account(self._parts.arm.brake())
        self.emit(Braked(receipt))
        if self.last:
            self.last = replace(receipt, steps=self.last.steps, refusal=self.last.refusal)
        return True

    def move(
        self,
        motions: Sequence[Motion],
        source: Source,
        basis: Basis,
        chunk_steps: int = MAX_CHUNK_STEPS,
        max_chunks: int | None = None,
    ) -> Receipt | None:
        """Run primitives from rest to rest, up to the first refusal. None if there was nothing to run."""
        self.brake()
        measured = self.last.reached if self.last else self.setpoint.tool
        path = self.config.generator.from_motions(motions, self.setpoint, measured)
        for first in range(0, path.steps, chunk_steps)[:max_chunks]:
            seen = self._ids["observation"]
            chunk = path.chunk(
                first, first + chunk_steps, self.next_id("chunk"), source, seen, self.setpoint.tick
            )
            if self.execute(chunk, basis).refusal:
                break
        self.brake()
        return self.last if path.steps else None

    def request(self, **fields: Any) -> Request:
        """A request about the latest observation, with its images as they will be sent."""
        return Request(
            fields.pop("id", None) or self.next_id("request"),
            self.config.brief,
            replace(self.observation, images=self._as_sent(self.observation.images)),
            last=self.last,
            before=self._as_sent(self._before) if self.settings.teacher.before_images else (),
            workspace=self.workspace.entries(self.observation.tick),
            **fields,
        )

    def ask(self, request: Request, reason: str) -> Reply:
        """A question for which the arm stands still. Each use of the workspace on the way is a call too."""
        return self.workspace.ask(request, reason, self._wait_for, lambda: self.next_id("request"))

    def _wait_for(self, request: Request, reason: str) -> Reply:
        reply = self.calls.ask(request, reason)
        self.waited_s += self.settings.teacher.latency_s
        return reply

    def _as_sent(self, images: tuple[CameraImage, ...]) -> tuple[CameraImage, ...]:
        teacher = self.settings.teacher
        return tuple(shrink(image, teacher.image_px) for image in images if image.name in teacher.cameras)

    def _account(self, receipt: Receipt) -> Receipt:
        self.setpoint = receipt.commanded
        self.ticks += len(receipt.joints_rad)
        self.trajectory.update(receipt.joints_rad.astype("<f8").tobytes())
        return receipt


class CommandSource(Protocol):
    def __call__(self, episode: Episode) -> None:
        """Command the arm until the episode is over, and then raise EpisodeOver."""
