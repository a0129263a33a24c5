"""One running episode: the verbs that every command source uses, with budgets and events built in."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, Protocol

from arm_harness.control.chunk import SOURCES, Chunk, Receipt, Setpoint, Source
from arm_harness.control.primitives import Motion
from arm_harness.errors import ChunksRefused, EpisodeOver, StudentError
from arm_harness.harness.calls import Calls
from arm_harness.harness.config import LoopConfig
from arm_harness.harness.events import Basis, Braked, Command, Event, Listener, Proposal
from arm_harness.harness.plant import Parts
from arm_harness.harness.refusals import Refusals
from arm_harness.harness.workspace.state import Workspace
from arm_harness.observation import CameraImage, Observation
from arm_harness.student.contract import Action
from arm_harness.teacher.pictures import fitted
from arm_harness.teacher.replies import Reply
from arm_harness.teacher.request import Request
from arm_harness.util.images import subsample, without_depth

MOTION_CHUNK_STEPS = 100
"""Long motions run in chunks of this many steps. Recordings of programs replay only while it stays so."""


class RunningEpisode:
    """Any verb may raise a Fault, or EpisodeOver when a budget is spent or the world ends the episode."""

    def __init__(
        self, config: LoopConfig, parts: Parts, seed: int, listeners: Sequence[Listener], workspace: Workspace
    ) -> None:
        self.config, self.seed, self.workspace = config, seed, workspace
        self._parts, self._listeners = parts, listeners
        self._brief = config.brief
        self.has_new_instruction = False
        """Whether the world has changed the instruction since the teacher was last asked."""
        self.calls = Calls(parts.teacher, config.teacher, config.max_calls, self.emit, config.budget)
        self.steps_by_source: Counter[str] = Counter(dict.fromkeys(SOURCES, 0))
        self.tallies: Counter[str] = Counter()
        """Extra counts for the result, such as `missed_faults`."""
        self.refusals = Refusals()
        self.chunks = 0
        self.waited_s = 0.0
        """Modelled time spent standing still for the teacher, in lockstep."""
        self.longest_between_calls = 0
        self.setpoint = Setpoint(0)
        self.last: Receipt | None = None
        self.action: Action | None = None
        """The student's latest, with its keypoints."""
        self.proposed: Chunk | None = None
        self.trajectory = hashlib.sha256()
        self._full_images: tuple[CameraImage, ...] = ()
        self._before: tuple[CameraImage, ...] = ()
        self.latest_observation: Observation | None = None
        self._ids: Counter[str] = Counter()
        self._forfeited_steps = self._asked_at_step = 0
        self._instruction, self._instruction_until = "", 0

    def begin(self) -> None:
        self.setpoint = self._parts.arm.begin()
        if self.config.shaper:
            self.config.shaper.begin()

    @property
    def steps(self) -> int:
        return self.steps_by_source.total()

    @property
    def spent_steps(self) -> int:
        """Executed steps, and those of refused chunks."""
        return self.steps + self._forfeited_steps

    @property
    def robot_time_s(self) -> float:
        return self.setpoint.tick * self.config.step_s + self.waited_s

    def emit(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)

    def next_id(self, kind: str) -> int:
        self._ids[kind] += 1
        return self._ids[kind]

    def observe(self) -> Observation:
        seen = self._parts.arm.observe()
        if seen.instruction not in ("", self._brief.instruction):
            # The world has set another task, which a rewording of the last one must not outlive.
            self._brief, self._instruction_until = replace(self._brief, instruction=seen.instruction), 0
            self.has_new_instruction = self.steps > 0
        of_world = "" if self._brief is self.config.brief else self._brief.instruction
        instruction = self._instruction if self.steps < self._instruction_until else of_world
        self._full_images = seen.images
        images = tuple(subsample(without_depth(image), self.config.oversampling) for image in seen.images)
        self.latest_observation = replace(
            seen, images=images, id=self.next_id("observation"), instruction=instruction
        )
        self.emit(self.latest_observation)
        return self.latest_observation

    @property
    def observation(self) -> Observation:
        """The latest one."""
        return self.latest_observation or self.observe()

    def reword(self, instruction: str, steps: int) -> None:
        """For this many steps the student is given this instruction in place of the task's."""
        self._instruction, self._instruction_until = instruction, self.steps + steps

    def propose(self) -> Chunk:
        """The student's chunk for a fresh observation, of which it gets a copy that it may do anything to."""
        observation = self.observe()
        self.action = self._parts.student.infer(deepcopy(observation))
        if not (len(self.action.widths_m) or len(self.action.rows)):
            raise StudentError("the student proposed an empty chunk")
        chunk = self.proposed = self._as_chunk(self.action, observation)
        self.emit(Proposal(chunk))
        return chunk

    def _as_chunk(self, action: Action, observation: Observation) -> Chunk:
        chunk_id = self.next_id("chunk")
        if self.config.shaper is None:
            chunk = self.config.generator.from_action(action, self.setpoint)
            return chunk.issued(chunk_id, "student", observation.id, self.setpoint.tick)
        shaped = self.config.shaper.shape(action, self.setpoint, observation, chunk_id)
        if shaped.mended:
            self.tallies["mended_chunks"] += 1
        return shaped.chunk

    def execute(self, chunk: Chunk, basis: Basis, cut_steps: int = 0) -> Receipt:
        """Returns with the arm still moving. A refused chunk costs its steps, so nothing can loop forever."""
        command = chunk.prefix(self.check_steps())
        self._before = self._full_images
        self.emit(Command(command, basis, cut_steps))
        receipt = self.last = self._account(self._parts.arm.execute(command))
        self.emit(receipt)
        self.refusals.count(chunk, receipt)
        if receipt.refusal:
            self.tallies["refused_chunks"] += 1
            self.forfeit(command.steps)
        else:
            self.chunks += 1
            if self.config.shaper:
                self.config.shaper.ran(command)
            self.steps_by_source[chunk.source] += receipt.steps
            self.longest_between_calls = max(self.longest_between_calls, self.steps - self._asked_at_step)
        if self.refusals.hopeless:
            raise ChunksRefused(self.refusals.message)
        if command.steps < chunk.steps:
            raise EpisodeOver("step_budget")
        return receipt

    def check_steps(self) -> int:
        """The steps left, of which there must be some."""
        steps_left = self.config.max_steps - self.spent_steps
        if steps_left <= 0:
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

    def plan(self, motions: Sequence[Motion]) -> Chunk:
        """Brakes, and gives the path of these primitives from where the arm then rests."""
        self.brake()
        measured = self.last.measured if self.last else self.setpoint.arms
        return self.config.generator.from_motions(motions, self.setpoint, measured)

    def follow(
        self,
        path: Chunk,
        source: Source,
        basis: Basis,
        *,
        chunk_steps: int = MOTION_CHUNK_STEPS,
        max_steps: int | None = None,
    ) -> int:
        """Runs a path from rest to rest, up to the first refusal or `max_steps`. Returns the steps run."""
        first_step = self.steps
        steps = min(path.steps, max_steps or path.steps)
        for first in range(0, steps, chunk_steps):
            last = min(first + chunk_steps, steps)
            seen = self._ids["observation"]
            chunk = path[first:last].issued(self.next_id("chunk"), source, seen, self.setpoint.tick)
            # A foreign world that has ended the episode runs fewer steps than it was given.
            if self.execute(chunk, basis, cut_steps=path.steps - steps).steps < chunk.steps:
                break
        self.brake()
        return self.steps - first_step

    def move(self, motions: Sequence[Motion], source: Source, basis: Basis) -> Receipt | None:
        """Runs primitives whole, up to the first refusal. None if there was nothing to run."""
        path = self.plan(motions)
        self.follow(path, source, basis)
        return self.last if path.steps else None

    def request(self, **fields: Any) -> Request:
        """A request about the latest observation, with its images as they will be sent."""
        teacher, observation = self.config.teacher, self.observation
        request = Request(
            id=fields.pop("id", None) or self.next_id("request"),
            brief=self._brief,
            observation=replace(observation, images=self._full_images),
            last=self.last,
            before=self._before,
            correction_steps=fields.pop("correction_steps", teacher.correction_steps),
            error_m=fields.pop("error_m", teacher.error_m),
            workspace=self.workspace.entries(self.observation.tick),
            decisions=self.config.decisions,
            **fields,
        )
        return fitted(request, teacher)

    def ask(self, request: Request, reason: str) -> Reply:
        """A question for which the arm stands still. Each use of the workspace on the way is a call too."""
        self._asked_at_step, self.has_new_instruction = self.steps, False
        return self.workspace.ask(request, reason, self._wait_for, lambda: self.next_id("request"))

    def _wait_for(self, request: Request, reason: str) -> Reply:
        reply = self.calls.ask(request, reason)
        self.waited_s += self.config.teacher.latency_s
        return reply

    def _account(self, receipt: Receipt) -> Receipt:
        self.setpoint = receipt.commanded
        self.trajectory.update(receipt.joints_rad.astype("<f8").tobytes())
        return receipt


class CommandSource(Protocol):
    def __call__(self, episode: RunningEpisode) -> None:
        """Command the arm until the episode is over, and then raise EpisodeOver."""
