"""Sets each rival to spend as many calls as `learned`, on seeds that are never reported."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from arm_harness.benchmark.lab import Changes, Episodes, Lab, Variant
from arm_harness.benchmark.modes import BLIND, rival
from arm_harness.benchmark.stats import mean

LEAST_RATE = 0.01
CLOSE_ENOUGH = 0.02
NOISE = 0.08
"""Two points nearer than this share of the target give no slope to go beyond them on."""
FIRST_GATES_RATE = 0.3
MOST_CHANGE = 3.0


def calibrated(
    lab: Lab, learned: Variant, kinds: Sequence[str], tasks: Sequence[str], common: Changes | None = None
) -> dict[str, Variant]:
    """`common` has the changes that `learned` runs under, which its rivals then share."""
    rivals = {kind: learned if kind == "gates" else BLIND.plus(common or {}) for kind in kinds}
    by_task = {task: _rates(lab, task, learned, rivals) for task in tasks}
    return {
        kind: replace(variant, by_task={task: rival(kind, by_task[task][kind]) for task in tasks})
        for kind, variant in rivals.items()
    }


def _rates(lab: Lab, task: str, learned: Variant, rivals: Mapping[str, Variant]) -> dict[str, float]:
    def measure(variants: Mapping[str, Variant]) -> dict[str, Episodes]:
        unshadowed = {label: variant.plus({"shadow": False}) for label, variant in variants.items()}
        return lab.measure(f"calibrating on {task}", unshadowed, [task], lab.plan.calibration_seeds)

    episodes = measure({"learned": learned})["learned"]
    target = mean(episodes, "teacher_calls")
    # At a rate of 1 every chunk has a call, and one more call ends the episode.
    most = max(mean(episodes, "chunks") + 1, target + 1)
    calls = {kind: {1.0: most} if kind == "gates" else {0.0: 0.0} for kind in rivals}
    rates = {kind: FIRST_GATES_RATE if kind == "gates" else max(target / most, LEAST_RATE) for kind in rivals}
    unsettled = list(rivals)
    for _ in range(lab.plan.calibration_rounds):
        tried = measure({kind: rivals[kind].plus(rival(kind, rates[kind])) for kind in unsettled})
        for kind, some in tried.items():
            spent = calls[kind][rates[kind]] = mean(some, "teacher_calls")
            if abs(spent - target) <= CLOSE_ENOUGH * target:
                unsettled.remove(kind)
            else:
                rates[kind] = rate_for(target, calls[kind], rates[kind])
    return rates


def rate_for(target: float, calls: Mapping[float, float], last: float) -> float:
    """The next rate to try, on the line from the `last` one through the best other point."""
    spent = calls[last]
    # Calls rise with the rate. A point that says otherwise is noise.
    rising = [(rate, other) for rate, other in calls.items() if (rate - last) * (other - spent) > 0]
    telling = [
        (rate, other)
        for rate, other in rising
        if min(spent, other) <= target <= max(spent, other) or abs(other - spent) > NOISE * target
    ]
    rate, other = min(telling, key=lambda point: abs(point[1] - target), default=(0.0, 0.0))
    wanted = last + (target - spent) * (rate - last) / (other - spent) if other != spent else 1.0
    return min(max(wanted, last / MOST_CHANGE, LEAST_RATE), last * MOST_CHANGE, 1.0)
