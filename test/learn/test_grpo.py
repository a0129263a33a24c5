import math

import numpy as np
import pytest

from arm_harness.util.grpo import (
    ChoiceTrace,
    Grpo,
    SampledChoice,
    Softmax,
    advantages,
    clipped_objective,
    imitate,
)

ALL = np.ones(3, dtype=bool)


def test_the_worked_example():
    # Rewards 1, 0, 0, 3 have mean 1 and sample variance (0 + 1 + 1 + 4) / 3 = 2.
    advantage = advantages([1, 0, 0, 3])
    assert advantage == pytest.approx([0, -0.70711, -0.70711, 1.41421], abs=1e-5)
    # Ratios 1, 0.5, 1.5 and 1.5. The second and fourth have already moved far enough the right way and are
    # clipped to 0.8 and 1.2. The third has moved the wrong way, and keeps its whole penalty.
    drawn, now = np.log([0.4] * 4), np.log([0.4, 0.2, 0.6, 0.6])
    terms, slopes = clipped_objective(now, drawn, drawn, advantage, clip=0.2, beta=0)
    assert terms == pytest.approx([0, -0.56569, -1.06066, 1.69706], abs=1e-5)
    assert slopes == pytest.approx([0, 0, -1.06066, 0], abs=1e-5)
    # The KL estimates are 0, 2 - ln 2 - 1, and twice 2/3 - ln(2/3) - 1.
    penalised, _ = clipped_objective(now, drawn, drawn, advantage, clip=0.2, beta=0.1)
    assert terms - penalised == pytest.approx([0, 0.030685, 0.007213, 0.007213], abs=1e-6)


def test_equal_rewards_and_lone_traces_have_no_advantage():
    assert not advantages([0.1, 0.1, 0.1]).any()
    assert not advantages([5]).any()


@pytest.mark.parametrize("seed", range(5))
def test_the_gradient_equals_finite_differences(seed):
    rng = np.random.default_rng(seed)
    policy = Softmax(rng.normal(size=(4, 3)))
    choices = [policy.choose(rng.normal(size=4), np.arange(3) != i % 4, rng) for i in range(12)]
    drawn, reference = policy.log_probabilities(choices) + rng.normal(size=(2, 12)) * 0.3
    advantage = rng.normal(size=12)

    def objective(weights):
        now = Softmax(weights).log_probabilities(choices)
        return clipped_objective(now, drawn, reference, advantage, 0.2, 0.1)

    nudge = rng.normal(size=(4, 3)) * 1e-6
    change = (objective(policy.weights + nudge)[0] - objective(policy.weights - nudge)[0]).sum() / 2
    gradient = policy.gradient(choices, objective(policy.weights)[1])
    assert (gradient * nudge).sum() == pytest.approx(change, rel=1e-4)


def test_it_learns_the_best_action_for_each_context_whatever_their_scales():
    rng, policy = np.random.default_rng(0), Softmax(np.zeros((2, 3)))
    trainer = Grpo(policy)
    for _ in range(40):
        groups = []
        for context, (best, scale) in enumerate([(2, 100.0), (0, 0.01)]):
            choices = [policy.choose(np.eye(2)[context], ALL, rng) for _ in range(8)]
            groups.append([ChoiceTrace((each,), scale * (each.action == best)) for each in choices])
        trainer.update(groups)
    shares = policy.probabilities(np.eye(2), ALL)
    assert min(shares[0, 2], shares[1, 0]) > 0.9


def test_imitation_finds_the_shares_shown():
    policy = Softmax(np.zeros((1, 3)))
    loss = imitate(policy, [SampledChoice(np.ones(1), ALL, action) for action in (0, 0, 1, 2)])
    assert loss == pytest.approx(1.5 * math.log(2), abs=1e-3)
