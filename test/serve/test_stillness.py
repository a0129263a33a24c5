import numpy as np
import pytest

from arm_harness.serve.client import ClientRequest, Opening
from arm_harness.serve.stillness import HoldingRows


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("are_targets", [True, False])
def test_small_targets_in_other_units_than_the_states_are_never_sent_zeros(are_targets, seed):
    rng = np.random.default_rng(seed)
    states_deg = rng.uniform(-90, 90, (6, 6))
    request = ClientRequest.read({"state": states_deg[-1]})
    holding = HoldingRows(Opening(request, "task"), profile=None)
    for state_deg in states_deg:
        step = rng.normal(0, 0.02, (5, 6))
        holding.ran(state_deg, step + state_deg / 180 if are_targets else step)
    row = holding.row(request, step)
    assert row is None if are_targets else not row.any()


@pytest.mark.parametrize("seed", range(20))
def test_steps_towards_a_goal_are_held_by_zeros_however_wide_and_smooth_the_state(seed):
    rng = np.random.default_rng(seed)
    states = rng.normal(size=39) + np.outer(np.linspace(0, 1, 8), rng.normal(0, 0.1, 39))
    request = ClientRequest.read({"state": states[-1]})
    holding = HoldingRows(Opening(request, "task"), profile=None)
    for state in states:
        rows = np.tile([*(states[-1, :3] - state[:3]), 0.0], (5, 1))
        holding.ran(state, rows)
    assert not holding.row(request, rows).any()
