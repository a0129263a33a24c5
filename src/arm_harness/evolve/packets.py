"""Compiles an episode into a packet: how it ended, and the few moments that may explain why."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from arm_harness.control.chunk import Chunk, Receipt
from arm_harness.evolve import parts
from arm_harness.harness.episode import RunningEpisode
from arm_harness.harness.events import Event, Intervention, Recovery, Result
from arm_harness.harness.hooks import Hooks, Screening
from arm_harness.programs.patches.view import moment_view
from arm_harness.run.runner import Runner
from arm_harness.run.setup import Setup
from arm_harness.teacher.request import Hint

PLAY = f"{__name__}:play"
MAX_MOMENTS = 40
SHOWN_MOMENTS = 12
MAX_FAULTS = 3


class Moment(BaseModel):
    """The last of a run of like proposals, with where it ends against the nearest keypoint."""

    step: int
    name: str
    beside_m: float
    above_m: float
    width_m: float


class Packet(BaseModel):
    """`moments` come from what hooks see. `faults` are the words that began each recovery."""

    seed: int
    success: bool
    end_reason: str
    irreversible: bool
    chunks: int
    steps: int
    hook_steps: int
    calls: int
    tokens: int
    cost_usd: float
    priced: bool = True
    hook_error: str
    faults: list[str]
    moments: list[Moment]

    def __str__(self) -> str:
        ending = "solved" if self.success else "failed"
        lines = [f"seed {self.seed}: {ending}, {self.end_reason}, {self.chunks} chunks, {self.calls} calls"]
        lines += [f"  recovery: {fault}" for fault in self.faults]
        telling = [each for each in self.moments if each.name not in ("rising", "crossing")]
        lines += [
            f"  step {each.step} {each.name}: {each.beside_m * 1000:.0f} mm beside, "
            f"{each.above_m * 1000:.0f} mm above, width {each.width_m * 1000:.0f} mm"
            for each in telling[-SHOWN_MOMENTS:]
        ]
        return "\n".join(lines)


def troubled(packets: Sequence[Packet]) -> list[Packet]:
    """The failures, then the successes that needed a recovery, costliest first."""
    found = [each for each in packets if not each.success or each.faults]
    return sorted(found, key=lambda each: (each.success, -each.calls))


def play(runner: Runner, _setup: Setup, seed: int, _argument: Any) -> tuple[Result, Any]:
    """Runs in a rollout worker."""
    moments: list[Moment] = []
    faults: list[str] = []
    errors: list[str] = []

    def listen(event: Event) -> None:
        if isinstance(event, Recovery) and event.rung == "correct":
            faults.append(event.fault)
        elif isinstance(event, Intervention) and event.effect == "failed":
            errors.append(f"{event.hook}: {event.detail}")

    hooks_for = runner.hooks_for
    runner.hooks_for = lambda episode: _Watched(hooks_for(episode), episode, moments)
    try:
        result = runner.run(seed, [listen])
    finally:
        runner.hooks_for = hooks_for
    packet = Packet(
        seed=seed,
        success=bool(result.success),
        end_reason=result.end_reason,
        irreversible=bool(result.irreversible),
        chunks=result.chunks,
        steps=result.steps,
        hook_steps=sum(each.count for each in result.steps_by_source if each.name == "hook"),
        calls=result.teacher_calls,
        tokens=result.tokens,
        cost_usd=0.0 if result.priced_as else result.cost_usd,
        priced=result.priced,
        hook_error=errors[0] if errors else "",
        faults=faults[:MAX_FAULTS],
        moments=moments[:MAX_MOMENTS],
    )
    return result, packet.model_dump()


class _Watched(Hooks):
    def __init__(self, hooks: Hooks, episode: RunningEpisode, moments: list[Moment]) -> None:
        self._hooks, self._episode, self._moments = hooks, episode, moments
        self._notebook: dict[str, Any] = {}

    def hints(self, stage: str, *, for_review: bool) -> tuple[Hint, ...]:
        return self._hooks.hints(stage, for_review=for_review)

    def screen(self, chunk: Chunk, stage: str) -> Screening:
        now = moment_view(self._episode, stage, chunk)
        view = parts.look(now, self._notebook)
        if self._moments and self._moments[-1].name == view["moment"]:
            self._moments.pop()
        self._moments.append(
            Moment(
                step=now["step"],
                name=view["moment"],
                beside_m=round(parts.beside(view, "recalled"), 4),
                above_m=round(parts.above(view, "recalled"), 4),
                width_m=round(now["width_m"], 4),
            )
        )
        return self._hooks.screen(chunk, stage)

    def after(self, receipt: Receipt, stage: str) -> str:
        return self._hooks.after(receipt, stage)

    def close(self) -> None:
        self._hooks.close()
