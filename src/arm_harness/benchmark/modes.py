"""The modes that the benchmark compares."""

from arm_harness.benchmark.lab import Variant

_UNBOUNDED = {"risk.max_share": None}

NEVER = Variant({"review": "never"})
# With no experience its requests list no past failures, which is the cheapest that it can be.
ALWAYS = Variant({"review": "always"})
GRIP = Variant({"review": "grip", "shadow": True})
PLAIN = Variant({**_UNBOUNDED, "review": "plain", "shadow": True}, learning={**_UNBOUNDED, "review": "plain"})
LEARNED = Variant({"review": "learned", "shadow": True}, learning={"review": "learned"})
BLIND = Variant({"shadow": True})
"""Any mode that needs no experience, once it is given a `review`."""


def replanning(steps: int) -> Variant:
    """The student alone, asked again after fewer steps. It costs no call."""
    return NEVER.plus({"student.chunk_steps": steps})


def rival(kind: str, rate: float) -> dict[str, str]:
    """The `--review` of `interval`, `random` or `gates` that schedules this share of chunks."""
    return {"review": f"{kind}:{rate if kind == 'random' else 1 / rate:.4g}"}
