"""What the live page says of the whole run: its totals, its finished episodes, and how it ended."""

import shlex
from collections import Counter, deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arm_harness.errors import BudgetSpent
from arm_harness.harness.calls import Bill
from arm_harness.harness.events import Result
from arm_harness.views.failure import outcome
from arm_harness.views.headline import Tile
from arm_harness.views.live.panel import MAX_TEXT_CHARS
from arm_harness.views.live.watch import Watch
from arm_harness.views.terms import counted, dollars

RECENT_EPISODES = 50


@dataclass(frozen=True, kw_only=True)
class Intent:
    """What a run is to do, as far as that is known. A server has no number of episodes."""

    episodes: int | None = None
    budget_usd: float | None = None
    margin_points: float | None = None
    resumes: bool = False


class Totals:
    """Of the episodes that have ended. Not thread-safe."""

    def __init__(self, intent: Intent) -> None:
        self.intent = intent
        self.spent, self.outcomes = Bill(), Counter[str]()
        self.recent: deque[dict[str, Any]] = deque(maxlen=RECENT_EPISODES)
        self._last: Result | None = None

    def add(self, watch: Watch, result: Result) -> None:
        ended = outcome(result.success, result.end_reason)
        self.spent += watch.spent
        self.outcomes[ended] += 1
        self._last = result
        cost = f", {dollars(result.cost_usd)}" if result.cost_usd else ""
        grade = f"the teacher's grade: {result.teacher_grade} · " if result.teacher_grade else ""
        self.recent.append(
            {
                "name": f"Episode {watch.number}",
                "outcome": ended,
                "remark": f"{grade}{counted(watch.spent.calls, 'call')}{cost} · {watch.title}",
                "why": watch.diagnosis.why[:MAX_TEXT_CHARS],
            }
        )

    def tiles(self, running: list[Watch], *, privileged: bool) -> list[Tile]:
        spent, outcomes = sum((each.spent for each in running), self.spent), self.outcomes
        scored = outcomes["solved"] + outcomes["failed"]
        others = [f"{outcomes[name]} {name}" for name in ("unscored", "stopped") if outcomes[name]]
        if len(running) > 1:
            others.append(f"{len(running)} running")
        if self.intent.margin_points is not None:
            others.append(f"margin {self.intent.margin_points:g} points")
        tokens = f"{'~' * spent.estimated}{spent.tokens:,} tokens" if spent.tokens else ""
        budget = "" if self.intent.budget_usd is None else f"of the run's {dollars(self.intent.budget_usd)}"
        priced_as = f"if priced as {self._last.priced_as}" if self._last and self._last.priced_as else ""
        cost = dollars(spent.cost_usd) if spent.priced else "unknown"
        return [
            Tile(
                "Solved",
                f"{outcomes['solved']} of {scored}" if scored else "none yet" if running else "unscored",
                ", ".join(others),
            ),
            Tile("Privileged teacher calls" if privileged else "Teacher calls", f"{spent.calls:,}", tokens),
            Tile(
                "Spent since resuming" if self.intent.resumes else "Spent",
                cost,
                ", ".join(filter(None, (priced_as, budget))),
                "estimated" if spent.estimated and spent.cost_usd else "",
            ),
        ]

    def ending(self, *, stopped: bool) -> dict[str, Any]:
        last, ran = self._last, counted(self.outcomes.total(), "episode")
        is_short = self.outcomes.total() < (self.intent.episodes or 0)
        heading, facts = f"The run has ended, after {ran}.", []
        if stopped:
            heading = "You stopped the run. No more chunks will run."
        elif last and last.error:
            facts.append(("Last error", last.error[:MAX_TEXT_CHARS]))
        if last and last.dir:
            folder = str(Path(last.dir).resolve().parent)
            facts.append(("Kept", f"{ran}{', up to the stop,' * stopped} in {folder}"))
            facts.append(("Report", f"arm-harness report {shlex.quote(folder)}"))
        elif last:
            facts.append(("Kept", "No recording, since evidence.enabled is off."))
        if last and last.end_reason == BudgetSpent.end_reason:
            facts.append(("To go on", "Run the same command again with --resume and a larger --budget."))
        elif last and (stopped or is_short):
            facts.append(("To go on", "Run the same command again with --resume."))
        return {"heading": heading, "facts": facts}
