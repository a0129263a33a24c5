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
