"""Each event in words, as the pairs of label and text that a report shows for a chunk."""

from collections.abc import Iterable
from typing import TypeAlias

from arm_harness.core.chunk import Receipt
from arm_harness.core.events import Command, Decision, Intervention, Recovery, Reuse, Shadow
from arm_harness.core.primitives import Primitive, Program
from arm_harness.core.replies import Graph, Node, Primitives, ProgramReply, Reply, Verdict, WorkspaceOp
from arm_harness.core.request import Request
from arm_harness.core.review import Answer
from arm_harness.evidence.skips import verdict_of

Fact: TypeAlias = tuple[str, str]

_DECISIONS = {
    "approve": "approve",
    "approve_prefix": "approve only the first {} steps",
    "correct": "refuse and correct",
    "finish": "finish",
}
_RUNGS = {
    "correct": "began, correcting in place",
    "retry": "back to the last checkpoint",
    "earlier": "back to an earlier checkpoint",
    "exhausted": "no rung is left, so the arm holds",
    "cleared": "the fault is cleared",
}


def decision(event: Decision) -> list[Fact]:
    reason = ", ".join(each.replace("_", " ") for each in event.reasons) or "no review was due"
    if event.route == "background":
        reason += " (reviewed while the arm moved on)"
    if event.would_skip and event.route != "release":
        reason += "; no learned gate fired"
    match = f"{event.stage}: trust {event.trust:.2f}, gap {event.gap}" if event.stage else "unfamiliar"
    return [("Reason", reason), ("Matched", match)]


def request(event: Request) -> list[Fact]:
    facts = {
        "Last turn": "".join(event.turns[-1:]),
        "Open fault": event.fault,
        "Hints": "\n".join(f"{hint.kind}: {hint.text}{_metres(hint.values_m)}" for hint in event.hints),
        "Workspace": "\n".join(
            f"{each.part}, {each.key}: {each.text}{_metres(each.position_m)}" for each in event.workspace
        ),
    }
    return [(label, text) for label, text in facts.items() if text]


def answer(event: Answer) -> list[Fact]:
    usage = event.usage
    cost = f"{'~' * usage.estimated}{usage.tokens:,} tokens"
    cost += f", {usage.cached:,} cached" if usage.cached else ""
    cost += f", ${usage.cost_usd:.4f}" if usage.cost_usd else ""
    cost += f", {usage.attempts} attempts" if usage.attempts > 1 else ""
    facts = [("Error", event.error), *_reply(event.reply), ("Call", cost)]
    return [(label, text) for label, text in facts if text]


def command(event: Command) -> Fact:
    chunk = event.chunk
    end = (
        f", to{_metres(chunk.positions_m[-1])}, grip {chunk.widths_m[-1] * 1000:.0f} mm"
        if chunk.steps
        else ""
    )
    return "Command", f"{chunk.steps} steps from the {chunk.source}{end}"


def receipt(event: Receipt) -> Fact:
    if event.refusal:
        return "Limit gate", f"refused at {event.refusal}"
    error_mm, width_mm = event.tracking_error_m * 1000, event.reached_width_m * 1000
    return "Receipt", f"tracking error {error_mm:.1f} mm, grip {width_mm:.0f} mm"


def recovery(event: Recovery) -> Fact:
    return "Recovery", _RUNGS.get(event.rung, event.rung) + (f": {event.fault}" if event.fault else "")


def note(event: Shadow | Reuse | Intervention) -> list[Fact]:
    if isinstance(event, Shadow):
        said = "refused" if event.refused else "approved"
        return [("Shadow", f"the teacher would have {said} it, in stage {event.stage}: {event.evidence}")]
    if isinstance(event, Intervention):
        return [("Hook", f"{event.hook}, {event.effect}" + (f": {event.detail}" if event.detail else ""))]
    origin = "from the teacher's graph" if event.origin == "teacher" else "learned"
    guards = (
        f"{each.signal} = {each.value:.4g} in [{each.low:.4g}, {each.high:.4g}]" for each in event.readings
    )
    replaced = f"node {event.node}, {origin}, instead of a review for {event.replaced.replace('_', ' ')}"
    return [("Reuse", replaced), ("Guards", "\n".join(guards) or "none")]


def _reply(reply: Reply | None) -> list[Fact]:
    if verdict := verdict_of(reply):
        graph = "\n".join(map(_node, reply.nodes)) if isinstance(reply, Graph) else ""
        return [*_verdict(verdict), ("Graph", graph)]
    if isinstance(reply, Primitives):
        return [("Primitives", _calls(reply.primitives, "\n")), ("Evidence", reply.evidence)]
    if isinstance(reply, ProgramReply):
        return [("Program", reply.source), ("Evidence", reply.evidence)]
    if isinstance(reply, WorkspaceOp):
        return [(reply.op.capitalize(), f"{reply.key}: {reply.text}{_metres(reply.position_m)}")]
    return []


def _verdict(verdict: Verdict) -> list[Fact]:
    said = _DECISIONS.get(verdict.decision, "").format(verdict.prefix_steps)
    if verdict.decision == "finish":
        said += f", claiming {'success' if verdict.fits_goal else 'failure'}"
    said += f"; last outcome {verdict.last_outcome}" + "; in contact" * verdict.contact
    said += "" if verdict.checkpoint is None else f"; picks checkpoint {verdict.checkpoint}"
    return [
        ("Verdict", said),
        ("Evidence", verdict.evidence),
        ("Correction", _calls(verdict.correction, "\n")),
    ]


def _node(node: Node) -> str:
    guards = " and ".join(f"{each.low:.4g} <= {each.signal} <= {each.high:.4g}" for each in node.guards)
    after = f" after {', '.join(node.after)}" if node.after else ""
    return f"{node.name}{after}: if {guards or 'true'}, {_calls(node.action, '; ') or 'release the proposal'}"


def _calls(primitives: Iterable[Primitive], separator: str) -> str:
    def call(primitive: Primitive) -> str:
        given = {name: value for name, value in vars(primitive).items() if value not in (None, "")}
        shown = (
            f"{name}={round(value, 4) if isinstance(value, float) else value!r}"
            for name, value in given.items()
        )
        return primitive.source if isinstance(primitive, Program) else f"{primitive.name}({', '.join(shown)})"

    return separator.join(map(call, primitives))


def _metres(values: Iterable[float]) -> str:
    shown = ", ".join(f"{value:.3f}" for value in values)
    return f" ({shown}) m" if shown else ""
