"""Each event in words, as the pairs of label and text that the report and the live view show for a chunk."""

import re
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from arm_harness.arbiter.reasons import why
from arm_harness.control.chunk import Receipt
from arm_harness.control.primitives import Primitive, Program
from arm_harness.evidence.skips import verdict_of
from arm_harness.harness.events import Command, Decision, Intervention, Recovery, Reuse, Shadow
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.replies import Graph, Node, Primitives, ProgramReply, Reply, Verdict, WorkspaceOp
from arm_harness.teacher.request import Request
from arm_harness.views.terms import counted, kind_of_verdict, of_arm

Fact: TypeAlias = tuple[str, str]

_VERDICTS = {
    "approved": "approve",
    "shortened": "approve only the first {} steps",
    "corrected": "refuse and correct",
    "resampled": "refuse, and have the student sample again",
    "reworded": "refuse, and reword the student's instruction",
    "waited": "wait",
    "unsure": "cannot tell",
    "finished": "finish, claiming success",
    "gave_up": "give up",
}
_LAST_OUTCOMES = {"ok": "the last chunk went well", "error": "the last chunk failed", "unknown": ""}
_RUNGS = {
    "correct": "began, correcting in place",
    "retry": "back to the last checkpoint",
    "earlier": "back to an earlier checkpoint",
    "exhausted": "nothing is left to try, so the arm holds",
    "cleared": "the fault is cleared",
}
STILL_LEARNING = "Still learning: "
"""How the end of an explanation begins, while the arbiter lacks evidence."""
_CASES = re.compile(r" ?The nearest past cases: ([^.]*)\.")
_CASE = re.compile(r"episode (\d{1,9}) step (\d{1,9}) (refused|approved)")


class PastCase(NamedTuple):
    """`episode` counts those of the store, from 1."""

    episode: int
    step: int
    verdict: str


def why_decided(event: Decision) -> str:
    """Without the past cases. The recordings of 0.1.0 have no explanation, but the same reasons."""
    return _CASES.sub("", event.explanation) or why(event.reasons)


def past_cases(event: Decision) -> list[PastCase]:
    found = _CASE.findall("".join(_CASES.findall(event.explanation)))
    return [PastCase(int(episode), int(step), verdict) for episode, step, verdict in found]


def decision(event: Decision) -> list[Fact]:
    gates = ", ".join(each.replace("_", " ") for each in event.reasons)
    if gates and event.would_skip:
        gates += "; learned review would have skipped it"
    match = f"{event.stage}, with trust {event.trust:.2f}"
    if event.risk is None:  # Once there is a fitted risk, that spaces the reviews.
        match += f" and a gap of {counted(event.gap, 'chunk')}"
    return _present(
        ("Why", why_decided(event)),
        ("Gates", gates),
        ("Risk", "" if event.risk is None else f"{event.risk:.1%} that the teacher would refuse it"),
        ("Stage", match if event.stage else ""),
    )


def request(event: Request) -> list[Fact]:
    hints = (f"{hint.kind}: {hint.text}{_metres(hint.values_m)}" for hint in event.hints)
    entries = (f"{each.part}, {each.key}: {each.text}{_metres(each.position_m)}" for each in event.workspace)
    return _present(
        ("Open fault", event.fault), ("Hints", "\n".join(hints)), ("Workspace", "\n".join(entries))
    )


def answer(event: Answer) -> list[Fact]:
    return _present(("Error", event.error), *_reply(event.reply), ("Call", _cost(event.usage)))


def later_answer(label: str, event: Answer) -> Fact:
    """To a question that changes nothing of what ran."""
    facts = dict(answer(event))
    said = _joined(": ", *(facts.get(key, "") for key in ("Error", "Verdict", "Evidence")))
    return label, _joined("\n", said, facts.get("Correction", ""), facts["Call"])


def command(event: Command) -> Fact:
    chunk = event.chunk
    text = f"{counted(chunk.steps, 'step')} from the {chunk.source}"
    if chunk.opaque and chunk.steps:
        text += f", ending with {_row(chunk.rows[-1])}"
    if event.cut_steps:
        text += f"; the motion's last {counted(event.cut_steps, 'step')} will not run"
    ends = (
        of_arm(path.name, f"to{_metres(path.positions_m[-1])}, grip {path.widths_m[-1] * 1000:.0f} mm")
        for path in chunk.paths
    )
    return "Command", _joined("\n", text, *ends)


def receipt(event: Receipt) -> Fact:
    if event.refusal:
        return "Limit gate", f"refused at {event.refusal}"
    text = counted(event.steps, "step")
    if event.measured:
        text += f"; tracking error {event.tracking_error_m * 1000:.1f} mm"
    grips = (of_arm(arm.name, f"grip {arm.width_m * 1000:.0f} mm") for arm in event.measured)
    return "Ran", _joined("; ", text, *grips)


def recovery(event: Recovery) -> Fact:
    return "Recovery", _joined(": ", _RUNGS.get(event.rung, event.rung), event.fault)


def note(event: Shadow | Reuse | Intervention) -> list[Fact]:
    if isinstance(event, Shadow):
        said = "refused" if event.refused else "approved"
        return [("Shadow", f"the teacher would have {said} it, in stage {event.stage}: {event.evidence}")]
    if isinstance(event, Intervention):
        return [("Hook", _joined(": ", f"{event.hook}, {event.effect}", event.detail))]
    origin = "from the teacher's graph" if event.origin == "teacher" else "learned"
    guards = (
        f"{each.signal} = {each.value:.4g} in [{each.low:.4g}, {each.high:.4g}]" for each in event.readings
    )
    replaced = f"node {event.node}, {origin}, instead of a review for {event.replaced.replace('_', ' ')}"
    return [("Reuse", replaced), ("Guards", "\n".join(guards) or "none")]


def _cost(usage: Usage) -> str:
    return _joined(
        ", ",
        f"~{usage.tokens:,} tokens" if usage.estimated else f"{usage.tokens:,} tokens",
        f"{usage.cached:,} cached" if usage.cached else "",
        f"${usage.cost_usd:.4f}" if usage.cost_usd else "",
        "" if usage.priced else "cost unknown",
        f"{usage.attempts} attempts" if usage.attempts > 1 else "",
    )


def _reply(reply: Reply | None) -> list[Fact]:
    verdict = verdict_of(reply)
    if verdict:
        graph = "\n".join(map(_node, reply.nodes)) if isinstance(reply, Graph) else ""
        return [*_verdict(verdict), ("Graph", graph)]
    if isinstance(reply, Primitives):
        return [("Primitives", "\n".join(map(_call, reply.primitives))), ("Evidence", reply.evidence)]
    if isinstance(reply, ProgramReply):
        return [("Program", reply.source), ("Evidence", reply.evidence)]
    if isinstance(reply, WorkspaceOp):
        return [(reply.op.capitalize(), f"{reply.key}: {reply.text}{_metres(reply.position_m)}")]
    return []


def decided(verdict: Verdict) -> str:
    return _VERDICTS[kind_of_verdict(verdict.decision, verdict.fits_goal)].format(verdict.prefix_steps)


def _verdict(verdict: Verdict) -> list[Fact]:
    said = _joined(
        "; ",
        decided(verdict),
        _LAST_OUTCOMES[verdict.last_outcome],
        "in contact" if verdict.contact else "",
        "" if verdict.checkpoint is None else f"picks checkpoint {verdict.checkpoint}",
    )
    correction = (
        map(_row, verdict.correction_rows) if verdict.correction_rows else map(_call, verdict.correction)
    )
    return [
        ("Verdict", said),
        ("Evidence", verdict.evidence),
        ("New instruction", verdict.instruction),
        ("Correction", "\n".join(correction)),
    ]


def _node(node: Node) -> str:
    guards = " and ".join(f"{each.low:.4g} <= {each.signal} <= {each.high:.4g}" for each in node.guards)
    after = f" after {', '.join(node.after)}" if node.after else ""
    action = "; ".join(map(_call, node.action))
    return f"{node.name}{after}: if {guards or 'true'}, {action or 'release the proposal'}"


def _call(primitive: Primitive) -> str:
    if isinstance(primitive, Program):
        return primitive.source
    given = {name: value for name, value in vars(primitive).items() if value not in (None, "")}
    shown = (
        f"{name}={round(value, 4) if isinstance(value, float) else value!r}" for name, value in given.items()
    )
    return f"{primitive.name}({', '.join(shown)})"


def _row(values: Iterable[float]) -> str:
    return f"[{', '.join(f'{value:z.3g}' for value in values)}]"


def _metres(values: Iterable[float]) -> str:
    shown = ", ".join(f"{value:.3f}" for value in values)
    return f" ({shown}) m" if shown else ""


def _joined(separator: str, *texts: str) -> str:
    return separator.join(filter(None, texts))


def _present(*facts: Fact) -> list[Fact]:
    return [(label, text) for label, text in facts if text]
