"""Whether a well-formed reply makes sense as the answer to one request. No teacher is exempt."""

from dataclasses import replace

from arm_harness.control.primitives import Motion
from arm_harness.errors import one_line, unknown_name
from arm_harness.teacher.codec import MAX_REPLY_CHARS
from arm_harness.teacher.contract import InvalidReply
from arm_harness.teacher.offer import accepted_kinds
from arm_harness.teacher.pointing import check_arm, plain_motions, with_correction
from arm_harness.teacher.replies import Graph, Node, Primitives, ProgramReply, Reply, Verdict, WorkspaceOp
from arm_harness.teacher.request import Request

MAX_NAME_CHARS = 64
MAX_TEXT_CHARS = 1000
MAX_INSTRUCTION_CHARS = 300
MAX_NODES = 8


def checked(request: Request, reply: Reply) -> Reply:
    """The reply, with pointing made into plain motions, and text into bounded lines. Raises InvalidReply."""
    kinds = accepted_kinds(request)
    _need(reply.kind in kinds, f"kind {reply.kind!r} is not on offer now; use {' or '.join(kinds)}")
    match reply:
        case Verdict():
            return _verdict(request, reply)
        case Graph(verdict, nodes):
            _check_nodes(nodes)
            resolved = tuple(replace(node, action=plain_motions(request, node.action)) for node in nodes)
            return Graph(_verdict(request, verdict), resolved)
        case Primitives(primitives, evidence):
            _need(bool(primitives), "primitives is empty")
            for motion in primitives:
                if isinstance(motion, Motion):
                    check_arm(request, motion)
            return Primitives(primitives, one_line(evidence, MAX_TEXT_CHARS))
        case ProgramReply(source, evidence):
            _need(0 < len(source.strip()) <= MAX_REPLY_CHARS, "source is empty or too long")
            return ProgramReply(source, one_line(evidence, MAX_TEXT_CHARS))
        case WorkspaceOp(op, key, text, position_m):
            if op not in request.workspace_ops:
                raise InvalidReply(unknown_name("op", op, request.workspace_ops))
            _need(len(position_m) in (0, 3), "position_m must be empty or x, y, z")
            return WorkspaceOp(op, one_line(key, MAX_NAME_CHARS), one_line(text, MAX_TEXT_CHARS), position_m)


def _verdict(request: Request, verdict: Verdict) -> Verdict:
    stage, decision = one_line(verdict.stage), verdict.decision
    _need(0 < len(stage) <= MAX_NAME_CHARS, f"stage must have 1 to {MAX_NAME_CHARS} characters")
    _need(
        decision in request.decisions, f"{decision} is not on offer now; use {', '.join(request.decisions)}"
    )
    steps = request.proposal.steps if request.proposal else 0
    if decision == "approve":
        # A reply that says both yes and no is a doubt, and a doubt moves nothing.
        _need(verdict.fits_goal, "approve contradicts fits_goal false")
        _need(verdict.prefix_steps in (0, steps), "approve contradicts prefix_steps; use approve_prefix")
    if decision == "approve_prefix":
        _need(1 <= verdict.prefix_steps <= steps, f"prefix_steps must be from 1 to {steps}")
    instruction = one_line(verdict.instruction, MAX_INSTRUCTION_CHARS)
    _need(bool(instruction) or decision != "reword", "reword needs an instruction")
    _check_correction(request, verdict)
    offered = [checkpoint.id for checkpoint in request.checkpoints]
    _need(not offered or verdict.checkpoint in (None, *offered), f"checkpoint must be one of {offered}")
    return replace(
        with_correction(request, verdict, verdict.correction),
        stage=stage,
        instruction=instruction if decision in ("reword", "correct") else "",
        evidence=one_line(verdict.evidence, MAX_TEXT_CHARS),
        prefix_steps=verdict.prefix_steps if decision == "approve_prefix" else 0,
        checkpoint=verdict.checkpoint if offered else None,
    )


def _check_correction(request: Request, verdict: Verdict) -> None:
    motions, rows = verdict.correction, verdict.correction_rows
    _need(
        bool(motions or rows) == (verdict.decision == "correct"),
        "correction must have motions with the decision correct, and none otherwise",
    )
    _need(not (motions and rows), "give correction or correction_rows, not both")
    proposal = request.proposal
    if motions:
        opaque = proposal is not None and proposal.opaque
        _need(not opaque, "this world's actions are not described, so a correction cannot be motions")
    if rows:
        width = proposal.rows.shape[1] if proposal is not None else 0
        _need(width > 0, "correction_rows needs a proposal, whose columns they share")
        _need(all(len(row) == width for row in rows), f"each of correction_rows needs {width} numbers")


def _check_nodes(nodes: tuple[Node, ...]) -> None:
    _need(len(nodes) <= MAX_NODES, f"a graph has at most {MAX_NODES} nodes")
    names = {node.name for node in nodes}
    _need(len(names) == len(nodes), "two nodes have the same name")
    for node in nodes:
        _need(0 < len(node.name) <= MAX_NAME_CHARS, f"a node's name has 1 to {MAX_NAME_CHARS} characters")
        _need(names.issuperset(node.after), f"node {node.name!r} comes after one that does not exist")
        _need(all(g.low <= g.high for g in node.guards), f"a guard of node {node.name!r} has low above high")
        # It would release every proposal, unseen, for the rest of the stage.
        _need(bool(node.guards or node.action), f"node {node.name!r} needs a guard or an action")
    reachable: set[str] = set()
    for _ in nodes:
        reachable |= {node.name for node in nodes if reachable.issuperset(node.after)}
    _need(reachable == names, "the nodes wait for each other in a circle")


def _need(condition: bool, problem: str) -> None:
    if not condition:
        raise InvalidReply(problem)
