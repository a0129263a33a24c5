"""Group-relative policy optimisation, for small policies over discrete choices.

A trace is the choices of one rollout with its reward, and a group is several traces of the same problem.
The objective, with r the ratio of a choice's probability to the one that it was drawn with, is

    mean over traces of mean over choices of  min(r A, clip(r, 1 - e, 1 + e) A) - beta KL

where A is the trace's reward standardised within its group, so that no value function is needed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arm_harness.geometry import Floats


@dataclass(frozen=True, eq=False)
class SampledChoice:
    """The index of the `action` taken, among those `allowed`, on seeing `features`."""

    features: Floats
    allowed: NDArray[np.bool_]
    action: int


@dataclass(frozen=True)
class ChoiceTrace:
    choices: tuple[SampledChoice, ...]
    reward: float


class Softmax:
    """Logits that are linear in the features. `weights` is (features, actions); zeros choose uniformly."""

    def __init__(self, weights: Floats) -> None:
        self.weights = np.array(weights, dtype=float)

    def probabilities(self, features: Floats, allowed: NDArray[np.bool_]) -> Floats:
        """For one row of features, or a stack of rows."""
        logits = np.where(allowed, features @ self.weights, -np.inf)
        odds: Floats = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))

    def choose(
        self, features: Floats, allowed: NDArray[np.bool_], rng: np.random.Generator | None
    ) -> SampledChoice:
        """A sample or, with no generator, the likeliest action."""
        shares = self.probabilities(features, allowed)
        action = np.argmax(shares) if rng is None else rng.choice(len(shares), p=shares)
        return SampledChoice(features, allowed, int(action))

    def log_probabilities(self, choices: Sequence[SampledChoice]) -> Floats:
        features, allowed, actions = _stacked(choices)
        return np.log(self.probabilities(features, allowed)[np.arange(len(actions)), actions])

    def gradient(self, choices: Sequence[SampledChoice], factors: Floats) -> Floats:
        """Of the sum of `factors` times the choices' log-probabilities, by the weights."""
        features, allowed, actions = _stacked(choices)
        by_logit = -self.probabilities(features, allowed)
        by_logit[np.arange(len(actions)), actions] += 1
        return np.asarray(features.T @ (by_logit * factors[:, None]))


def advantages(rewards: Sequence[float]) -> Floats:
    """A group's rewards, less their mean, over their sample deviation. Equal rewards teach nothing."""
    values = np.array(rewards, dtype=float)
    if len(values) < 2 or np.ptp(values) == 0:
        return np.zeros(len(values))
    return np.asarray((values - values.mean()) / (values.std(ddof=1) + 1e-8))


def clipped_objective(
    now: Floats, drawn: Floats, reference: Floats, advantage: Floats, clip: float, beta: float
) -> tuple[Floats, Floats]:
    """Each choice's term and its derivative by `now`. The first three are log-probabilities."""
    ratio = np.exp(now - drawn)
    plain, clipped = ratio * advantage, np.clip(ratio, 1 - clip, 1 + clip) * advantage
    back = np.exp(reference - now)
    divergence = back - (reference - now) - 1
    slope = np.where(plain <= clipped, plain, 0.0) - beta * (1 - back)
    return np.minimum(plain, clipped) - beta * divergence, slope


class Adam:
    def __init__(self, rate: float) -> None:
        self._rate, self._steps = rate, 0
        self._mean: Floats | float = 0.0
        self._square: Floats | float = 0.0

    def ascent(self, gradient: Floats) -> Floats:
        self._steps += 1
        self._mean = 0.9 * self._mean + 0.1 * gradient
        self._square = 0.999 * self._square + 0.001 * gradient**2
        mean, square = self._mean / (1 - 0.9**self._steps), self._square / (1 - 0.999**self._steps)
        return np.asarray(self._rate * mean / (np.sqrt(square) + 1e-8))


class Grpo:
    """Trains `policy` in place. The KL term pulls it back to the weights that it has now.

    A larger `rate` or more `epochs` learns sooner and settles on a lucky group sooner too.
    """

    def __init__(
        self, policy: Softmax, rate: float = 0.05, clip: float = 0.2, beta: float = 0.02, epochs: int = 4
    ) -> None:
        self._policy, self._reference = policy, Softmax(policy.weights)
        self._adam, self._clip, self._beta, self._epochs = Adam(rate), clip, beta, epochs

    def update(self, groups: Sequence[Sequence[ChoiceTrace]]) -> None:
        """The groups must have been drawn from the policy as it is."""
        scored = [
            (trace, advantage)
            for group in groups
            for trace, advantage in zip(group, advantages([each.reward for each in group]), strict=True)
            if trace.choices
        ]
        if not scored:
            return
        choices = [choice for trace, _ in scored for choice in trace.choices]
        lengths = np.array([len(trace.choices) for trace, _ in scored])
        advantage = np.repeat([each for _, each in scored], lengths)
        shares = np.repeat(1 / (lengths * len(scored)), lengths)
        drawn, reference = self._policy.log_probabilities(choices), self._reference.log_probabilities(choices)
        for _ in range(self._epochs):
            now = self._policy.log_probabilities(choices)
            _, slope = clipped_objective(now, drawn, reference, advantage, self._clip, self._beta)
            self._policy.weights += self._adam.ascent(self._policy.gradient(choices, shares * slope))


def imitate(policy: Softmax, choices: Sequence[SampledChoice], steps: int = 200, rate: float = 0.05) -> float:
    """The supervised start: raises the choices' likelihood, and returns their mean negative log of it."""
    adam, shares = Adam(rate), np.full(len(choices), 1 / len(choices))
    for _ in range(steps):
        policy.weights += adam.ascent(policy.gradient(choices, shares))
    return float(-policy.log_probabilities(choices).mean())


def _stacked(choices: Sequence[SampledChoice]) -> tuple[Floats, NDArray[np.bool_], NDArray[np.intp]]:
    return (
        np.array([each.features for each in choices]),
        np.array([each.allowed for each in choices]),
        np.array([each.action for each in choices]),
    )
