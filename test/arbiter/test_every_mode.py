"""The rules that the arbiter holds in every review mode, through the library."""

import numpy as np
import pytest

from arm_harness import ActionSpace, Arbiter, BadInput
from arm_harness.settings.review import MODES

NUMBERS = {"": "", "K": ":1000", "P": ":0"}
RULES = {"recovery", "retry", "refused", "done", "refused_before"}


@pytest.mark.parametrize("name", MODES)
def test_the_rules_hold_wherever_there_is_a_teacher(name):
    settings = {"review": name + NUMBERS[MODES[name].number]}
    episode = Arbiter(None, "s", action_space=ActionSpace((1,)), settings=settings).begin(0)

    def propose(size, *expected, **more):
        decision = episode.decide([size], np.tile((size, 0.0), (4, 1)), **more)
        assert RULES & {*decision.reasons} == {*(() if name == "never" else expected)}
        return decision

    episode.judge(propose(0), False)
    episode.judge(propose(0.5, "recovery"), True, last_outcome="unknown")
    episode.judge(propose(1), False, last_outcome="error")
    episode.judge(propose(2, "recovery"), True, last_outcome="unknown")
    episode.judge(propose(3, "recovery"), True)
    propose(1, "refused_before")
    propose(4, "done", done=True)
    episode.look_again()
    episode.judge(propose(5, "retry"), True)
    episode.rejected()
    episode.ran(propose(6, "refused"))
    late = propose(7)
    episode.ran(late)
    episode.open_fault()
    episode.judge(late, True)
    episode.judge(propose(8, "recovery"), True)
    propose(9)


def test_the_second_cap_is_refused_by_name_with_the_step():
    with pytest.raises(BadInput, match=r"trust.max_unreviewed_steps is no longer .* gates.max_unreviewed"):
        Arbiter(None, "s", settings={"trust": {"max_unreviewed_steps": 60}})
