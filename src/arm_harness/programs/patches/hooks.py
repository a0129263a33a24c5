"""Runs a patch's hooks in the sandbox for one episode, and reports each intervention."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from arm_harness.brief import Brief
from arm_harness.control.chunk import MAX_CHUNK_STEPS, Chunk, Receipt
from arm_harness.control.primitives import Motion, out_of_range
from arm_harness.errors import BadInput, one_line, unknown_name
from arm_harness.harness.episode import RunningEpisode
from arm_harness.harness.events import Intervention
from arm_harness.harness.hooks import Hooks, Screening
from arm_harness.programs.patches.patch import CALL_S, Patch
from arm_harness.programs.patches.replies import (
    ActionReply,
    HintReply,
    HookError,
    InitReply,
    StepReply,
    read_motions,
    read_reply,
)
from arm_harness.programs.patches.view import moment_view, task_view
from arm_harness.settings.files import Section
from arm_harness.teacher.request import Hint
from arm_harness.util.sandbox import Sandbox, SandboxError

MAX_WAITING_HINTS = 4

R = TypeVar("R", bound=Section)


def load_hooks(patch_file: str, brief: Brief) -> Callable[[RunningEpisode], Hooks]:
    """What makes each episode's hooks. Raises BadInput for a bad patch."""
    if not patch_file:
        return lambda _: Hooks()
    return partial(PatchHooks, Patch.load(Path(patch_file), brief))


class _Recovery(NamedTuple):
    due_step: int
    why: str
    motions: tuple[Motion, ...]


class PatchHooks(Hooks):
    def __init__(self, patch: Patch, episode: RunningEpisode) -> None:
        self._patch, self._episode = patch, episode
        self._sandbox, self._loaded = Sandbox(CALL_S), False
        self._notebook: dict[str, Any] = {}
        self._rules: tuple[Hint, ...] = ()
        self._skills: dict[str, list[Any]] = {}
        self._waiting: list[Hint] = []
        self._chunk: Chunk | None = None
        self._doubt = ""
        """Why the next chunk must be reviewed, if it must."""
        self._recovery: _Recovery | None = None
        episode.tallies.update(interventions=0, hook_failures=0)
        begun = self._ask("on_init", InitReply, lambda: task_view(episode.config.brief))
        if begun:
            self._rules = tuple(each.hint for each in begun.rules)
            self._skills = begun.skills
            for rule in self._rules:
                self._report("on_init", "hint", _described(rule))

    def hints(self, stage: str, *, for_review: bool) -> tuple[Hint, ...]:
        chunk = self._chunk if for_review else None
        self._chunk = chunk

        def view() -> dict[str, Any]:
            return moment_view(self._episode, stage, chunk) | {"before": "review" if chunk else "proposal"}

        self._keep("make_pre_hint", self._ask("make_pre_hint", HintReply, view))
        hints = (*self._rules, *self._waiting)
        if for_review:
            # This review is the one that any failure so far asked for.
            self._waiting, self._doubt = [], ""
        return hints

    def screen(self, chunk: Chunk, stage: str) -> Screening:
        self._chunk = chunk
        try:
            screening = self._screened(chunk, stage)
        except HookError as error:
            screening = Screening(chunk)
            self._failed("on_before_action", error)
        self._chunk = screening.chunk
        if not self._doubt:
            return screening
        if self._episode.config.mode.name != "never":
            return Screening(screening.chunk, screening.blocked, review=True)
        doubt, self._doubt = self._doubt, ""
        return Screening(screening.chunk, f"{doubt}, and there is no teacher to review the chunk")

    def after(self, receipt: Receipt, stage: str) -> str:
        reply = self._ask("on_post_step", StepReply, lambda: moment_view(self._episode, stage, self._chunk))
        if reply is None:
            return ""
        self._keep("on_post_step", reply.hint)
        if reply.recover is None:
            return ""
        self._report("on_post_step", "recover", reply.recover)
        try:
            if reply.motions is not None:
                motions = self._motions(reply.motions)
                self._recovery = _Recovery(self._episode.spent_steps, reply.recover, motions)
        except HookError as error:
            self._failed("on_post_step", error)
        return reply.recover

    def close(self) -> None:
        self._sandbox.close()

    def _screened(self, chunk: Chunk, stage: str) -> Screening:
        # A review makes the student propose again, so the motions stay due until something has run.
        if self._recovery and self._recovery.due_step == self._episode.spent_steps:
            chunk = self._forced(chunk, self._recovery.motions)
            self._report("on_post_step", "force", self._recovery.why)
        reply = self._ask("on_before_action", ActionReply, lambda: moment_view(self._episode, stage, chunk))
        if reply is None:
            return Screening(chunk)
        if reply.rewrite:
            chunk = reply.rewritten(chunk, self._episode.setpoint.arms)
        elif reply.motions is not None:
            chunk = self._forced(chunk, self._motions(reply.motions))
        for effect in ("block", "review", "rewrite", "force"):
            reason = getattr(reply, effect)
            if reason:
                self._report("on_before_action", effect, reason)
        if reply.review:
            self._doubt = reply.review
        return Screening(chunk, reply.block or "")

    def _forced(self, chunk: Chunk, motions: Sequence[Motion]) -> Chunk:
        start = self._episode.setpoint
        for motion in motions:
            if problem := out_of_range(motion, self._episode.config.brief.speed_limit_m_s):
                raise HookError(problem)
        try:
            path = self._episode.config.generator.from_motions(motions, start, start.arms)
        except BadInput as error:
            raise HookError(str(error)) from error
        if path.unmade:
            raise HookError(f"one of the motions {path.unmade}")
        if path.steps > MAX_CHUNK_STEPS:
            raise HookError(f"the motions take {path.steps} steps, over the limit of {MAX_CHUNK_STEPS}")
        return path.issued(chunk.id, "hook", chunk.observation_id, chunk.start_tick)

    def _motions(self, given: str | list[Any]) -> tuple[Motion, ...]:
        if isinstance(given, str) and given not in self._skills:
            raise HookError(unknown_name("skill", given, self._skills))
        return read_motions(self._skills[given] if isinstance(given, str) else given)

    def _ask(self, hook: str, model: type[R], view: Callable[[], dict[str, Any]]) -> R | None:
        if hook not in self._patch.hooks:
            return None
        try:
            if not self._loaded:
                self._sandbox.run(self._patch.source)
                self._loaded = True
            value = self._sandbox.call(hook, view(), notebook=self._notebook)
            return None if value is None else read_reply(model, value)
        except (SandboxError, HookError) as error:
            self._failed(hook, error)
            return None

    def _keep(self, hook: str, reply: HintReply | None) -> None:
        if reply and reply.hint not in self._waiting:
            self._waiting = [*self._waiting, reply.hint][-MAX_WAITING_HINTS:]
            self._report(hook, "hint", _described(reply.hint))

    def _failed(self, hook: str, error: Exception) -> None:
        self._doubt = f"{hook} failed"
        self._episode.tallies["hook_failures"] += 1
        self._report(hook, "failed", one_line(error))

    def _report(self, hook: str, effect: str, detail: str) -> None:
        self._episode.tallies["interventions"] += 1
        self._episode.emit(Intervention(self._chunk.id if self._chunk else 0, hook, effect, detail))


def _described(hint: Hint) -> str:
    values = " ".join(f"{value:g}" for value in hint.values_m)
    return one_line(f"{hint.kind} {values}: {hint.text}" if values else f"{hint.kind}: {hint.text}")
