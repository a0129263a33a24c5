"""The modes that the benchmark compares. To add a rival, add a line to `rivals`."""

from collections.abc import Sequence
from dataclasses import replace

from arm_harness.benchmark.figures import split
from arm_harness.benchmark.lab import Changes, Variant
from arm_harness.views.statistics import Episodes, mean

NEVER = Variant({"review": "never"})
# With no experience its requests list no past failures, which is the cheapest that it can be.
ALWAYS = Variant({"review": "always"})
LEARNED = Variant({"review": "learned", "shadow": True}, learning={"review": "learned"})
BLIND = Variant({"shadow": True})
"""Any mode that needs no experience, once it is given a `review`."""
_PLAIN = {"review": "plain", "risk.max_share": None}

MARGINS: dict[str, Changes] = {"0.5": {"max_loss": 0.5}, "8": {"max_loss": 8}}
"""The other points of our own curve, by the note that each gets in the plot."""
CLOSE_ENOUGH = 0.05
LEAST_CALLS = 0.2


def rivals(short_chunk: int) -> dict[str, Variant]:
    """All but `interval`, which is set from what `learned` spends."""
    return {
        "never": NEVER,
        f"never, chunks of {short_chunk}": NEVER.plus({"student.chunk_steps": short_chunk}),
        "always": ALWAYS,
        "grip": BLIND.plus({"review": "grip"}),
        "overdue": LEARNED.plus({"review": "overdue"}),
        "plain": Variant(_PLAIN | {"shadow": True}, learning=_PLAIN),
    }


def margins() -> dict[str, Variant]:
    """Each runs on the first of the default's stores. Use `relearned` for a margin that acts on learning."""
    return {f"learned, {note}": LEARNED.plus(changes) for note, changes in MARGINS.items()}


def interval(tasks: Sequence[str], ours: Episodes, first_try: Episodes = ()) -> Variant:
    """`interval:K` for each task, to spend as many calls as `ours` did there.

    The first K leaves out what recovery will add. Given that try's episodes, it is mended where it was off.
    """
    tried = list(split(first_try, "task").values())
    gaps = {}
    for index, (task, some) in enumerate(zip(tasks, split(ours, "task").values(), strict=True)):
        # One call ends an episode, whatever the gap.
        wanted = max(mean(some, "teacher_calls") - 1, LEAST_CALLS)
        gap = mean(some, "chunks") / wanted
        if tried:
            off = max(mean(tried[index], "teacher_calls") - 1, LEAST_CALLS) / wanted
            gap *= off if abs(off - 1) > CLOSE_ENOUGH else 1
        gaps[task] = {"review": f"interval:{max(gap, 1):.3g}"}
    return replace(BLIND, by_task=gaps)
