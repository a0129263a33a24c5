"""A decision in words."""

from arm_harness.arbiter.gates import GATES
from arm_harness.arbiter.risk_model import Case
from arm_harness.arbiter.stages import Match

_WORDS = {gate.__name__: words for gate, words in GATES.items()} | {
    "always": "every chunk is reviewed",
    "interval": "the fixed interval has passed",
    "random": "it was drawn at random",
    "grip": "the gripper's command changes",
    "recovery": "a fault is still open",
    "refused": "the limit gate refused the last chunk",
    "refused_before": "the teacher has refused this very chunk",
    "instruction": "the instruction has changed",
    "hook": "a patch asked for it",
    "done": "the student says that the task is done",
    "retry": "the teacher asked for another proposal",
}


def why(reasons: tuple[str, ...]) -> str:
    if not reasons:
        return "No review is due."
    return f"A review is due: {'; '.join(_WORDS.get(reason, reason) for reason in reasons)}."


def by_risk(risk: float, nearest: tuple[Case, ...], novel_signal: str) -> str:
    cases = ", ".join(map(_case, nearest))
    novelty = f" It differs from them most in {novel_signal}." if novel_signal else ""
    return f"The chance of a refusal is about {risk:.0%}. The nearest past cases: {cases}.{novelty}"


def by_trust(match: Match, trust: float, gap: int) -> str:
    if not match.nearest:
        return "There are no past cases yet."
    if not match.stage:
        return (
            f"The nearest past cases are of the stage {match.nearest!r}, but too far or too mixed to count."
        )
    allowance = f"allows one review in {gap} chunks" if gap > 1 else "is too little to skip a review"
    return (
        f"The nearest past cases are approvals in the stage {match.stage!r}, where at least {trust:.0%} of "
        f"chunks go well, which {allowance}."
    )


def _case(case: Case) -> str:
    return f"episode {case.episode + 1} step {case.step} {'refused' if case.refused else 'approved'}"
