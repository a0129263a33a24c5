"""The modes that the benchmark compares."""

from arm_harness.benchmark.lab import Variant

_PLAIN = {"reuse.enabled": False, "background.enabled": False, "risk.max_share": None}

NEVER = Variant({**_PLAIN, "review": "never"})
# With no experience its requests list no past failures, which is the cheapest that it can be.
ALWAYS = Variant({**_PLAIN, "review": "always"})
PLAIN = Variant({**_PLAIN, "review": "learned", "shadow": True}, {**_PLAIN, "review": "learned"})
FULL = Variant({"review": "learned", "shadow": True}, {"review": "learned"})


def rival(kind: str, rate: float) -> dict[str, str]:
    """The `--review` of `interval`, `random` or `gates` that schedules this share of chunks."""
    return {"review": f"{kind}:{rate if kind == 'random' else 1 / rate:.4g}"}


BLIND = Variant({**_PLAIN, "shadow": True})
"""Any mode that needs no experience, once it is given a `review`."""
