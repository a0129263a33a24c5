"""The words and colours that every view shares."""

from dataclasses import dataclass
from typing import TypeAlias

Colour: TypeAlias = tuple[int, int, int]


@dataclass(frozen=True)
class Kind:
    """What became of a chunk."""

    label: str
    colour: Colour
    meaning: str


KINDS = {
    "proposed": Kind("proposed", (255, 255, 255), "The student's chunk, before any decision."),
    "asking": Kind("asking the teacher", (200, 205, 215), "The arm waits for a review."),
    "released": Kind("released", (0, 200, 130), "It ran with no review."),
    "reused": Kind("reused", (190, 130, 255), "An earlier answer of the teacher's stood in for a review."),
    "background": Kind("reviewed while moving", (90, 215, 230), "It ran while the teacher looked at it."),
    "approved": Kind("approved", (70, 160, 255), "The teacher let it run."),
    "shortened": Kind("cut short", (255, 210, 120), "The teacher let only its first steps run."),
    "corrected": Kind("corrected", (255, 170, 0), "A motion of the teacher's, or of recovery, ran instead."),
    "resampled": Kind("sample again", (225, 120, 70), "It did not run, and the student proposed again."),
    "reworded": Kind("reworded", (180, 130, 80), "The teacher gave the student a new instruction."),
    "backed_off": Kind("backed off", (205, 165, 60), "The arm drew back, for the student to try again."),
    "waited": Kind("wait", (120, 145, 190), "The teacher had the arm hold still for a moment."),
    "unsure": Kind("cannot tell", (165, 160, 135), "The teacher could not judge it, so it did not run."),
    "finished": Kind("declared done", (45, 100, 210), "The teacher or a program ended it, claiming success."),
    "gave_up": Kind("gave up", (200, 50, 110), "The teacher or a program ended it, admitting failure."),
    "blocked": Kind("blocked", (255, 60, 60), "A patch or the limit gate kept it from running."),
    "hooked": Kind("rewritten", (255, 130, 200), "A patch rewrote or forced it."),
    "driven": Kind("driven", (225, 210, 50), "A model or a program commanded it, with no review."),
    "unanswered": Kind("no answer", (139, 147, 161), "A review was due, and no verdict came."),
}
_KIND_OF_DECISION = {
    "approve": "approved",
    "approve_prefix": "shortened",
    "correct": "corrected",
    "resample": "resampled",
    "reword": "reworded",
    "wait": "waited",
    "unsure": "unsure",
}

GLOSSARY = {
    "student": "The robot policy. It proposes what to do next.",
    "teacher": "The slow, costly judge. A privileged one reads the simulator's state, which no real one can.",
    "chunk": "A short run of actions that the student proposes at once. A step is one of those actions.",
    "review": "One call in which the teacher judges the next chunk, and how the last one went.",
    "gate": "A rule that calls for a review. The limit gate is another thing: it refuses unsafe motion.",
    "stage": "A part of the task, as the teacher names it, such as grasp.",
    "trust, bound": "A cautious lower bound on the share of a stage's chunks that went well, from 0 to 1.",
    "gap": "How many chunks may pass between two routine reviews. It grows with trust.",
    "risk": "The chance that the teacher would refuse a chunk, fitted to its past verdicts.",
    "likeness": "The distance to the nearest past case: 0 is identical, and above 1 is unfamiliar.",
    "guard": "A condition on a measured value, which must hold for an earlier answer to be reused.",
    "audit": "A review of a chunk that would have been skipped, picked at random.",
    "shadow": "Asking the teacher about every skipped chunk, only to count the faults that were missed.",
    "look back": "After a failure, asking the teacher about the skipped chunks that most likely caused it.",
    "margin": "The points of success that may be given up, against reviewing everything, to save calls.",
    "measured, estimated": "A measured figure was counted. An estimate was worked out as its remark says.",
    "skip rate": "The share of proposed chunks that needed no call.",
    "unscored": "Nobody said whether the episode succeeded. It counts as neither solved nor failed.",
    "95% interval": "The range of true values that fits the episodes seen.",
    "within noise": "Chance alone gives a difference this large more than one time in twenty.",
}


def kind_of_verdict(decision: str, fits_goal: bool) -> str:
    if decision == "finish":
        return "finished" if fits_goal else "gave_up"
    return _KIND_OF_DECISION[decision]


def kinds_for_pages() -> dict[str, dict[str, str]]:
    return {
        name: {"label": kind.label, "colour": as_hex(kind.colour), "meaning": kind.meaning}
        for name, kind in KINDS.items()
    }


def as_hex(colour: Colour) -> str:
    return f"#{bytes(colour).hex()}"


def is_privileged(teacher: object) -> bool:
    """Whether a teacher's identity says that it reads the simulator's state."""
    return "privileged" in str(teacher)


def of_arm(name: str, text: str) -> str:
    """A rig's only arm has no name."""
    return f"{name} arm: {text}" if name else text


def dollars(amount_usd: float) -> str:
    """A single call can cost less than a cent."""
    places = 3 if 0 < abs(amount_usd) < 0.1 else 2
    return f"{'-' if amount_usd < 0 else ''}${abs(amount_usd):,.{places}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
