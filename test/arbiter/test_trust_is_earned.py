"""Trust is earned by what ran: random histories, against a plain account kept beside the arbiter."""

from dataclasses import dataclass

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from arm_harness import Arbiter

STEPS, CAP = 10, 35
OUTCOMES = st.sampled_from(["ok", "ok", "error", "unknown"])
MOVE = ((0.0, 0.0, 0.03, 0.0, -1.0),)


@dataclass
class Account:
    """What really happened to one proposal, which is known by the number in its state."""

    number: int
    decision: object
    follows: "Account | None"
    steps_before: int
    approved: bool | None = None
    steps_run: int = 0
    corrected_whole: bool = False
    outcome: str = "unknown"
    next_approved: bool = False


class Histories(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        gates = {"max_unreviewed_steps": CAP}
        trust = {"fade": 1.0, "examples": 1024, "failures": 1024}
        self.arbiter = Arbiter(None, "s", settings={"review": "plain", "gates": gates, "trust": trust})
        self.accounts = []
        self.begin()

    def begin(self):
        self.episode = self.arbiter.begin()
        self.last = self.pending = None
        self.steps = self.unseen = self.longest = 0

    def propose(self):
        number = len(self.accounts)
        decision = self.episode.decide([float(number)], np.ones((STEPS, 1)))
        assert ("step_cap" in decision.reasons) == (self.unseen + STEPS > CAP)
        self.accounts.append(Account(number, decision, self.last, self.steps))
        return self.accounts[-1]

    def judge(self, account, approved, outcome):
        self.episode.judge(account.decision, approved, last_outcome=outcome)
        account.approved = approved
        if account.follows and account.follows.outcome == "unknown":
            account.follows.outcome, account.follows.next_approved = outcome, approved
        self.unseen = min(self.unseen, self.steps - account.steps_before - account.steps_run)

    def run(self, account, steps):
        self.episode.ran(account.decision, steps)
        account.steps_run, self.last = steps, account
        self.moved(steps, seen=account.approved is not None)

    def moved(self, steps, seen):
        self.steps += steps
        self.unseen += 0 if seen else steps
        self.longest = max(self.longest, self.unseen)

    @rule(outcome=OUTCOMES, steps=st.sampled_from([STEPS, STEPS, STEPS, 4]))
    def approved_and_run(self, outcome, steps):
        account = self.propose()
        self.judge(account, True, outcome)
        self.run(account, steps)

    @rule(outcome=OUTCOMES)
    def approved_but_blocked(self, outcome):
        self.judge(self.propose(), True, outcome)

    @rule(outcome=OUTCOMES)
    def approved_but_refused_by_the_limit_gate(self, outcome):
        self.judge(self.propose(), True, outcome)
        self.episode.moved(0)
        self.last = None

    @rule(outcome=OUTCOMES)
    def cut_to_a_prefix(self, outcome):
        account = self.propose()
        self.judge(account, False, outcome)
        self.run(account, 3)

    @rule(outcome=OUTCOMES, whole=st.booleans())
    def corrected(self, outcome, whole):
        account = self.propose()
        self.judge(account, False, outcome)
        self.episode.corrected(account.decision, 7, MOVE if whole else ())
        account.corrected_whole, self.last = whole, account
        self.moved(7, seen=True)

    @rule()
    def released(self):
        self.run(self.propose(), STEPS)

    @rule()
    def dropped(self):
        self.propose()

    @rule(own_motion=st.booleans())
    def reused(self, own_motion):
        account = self.propose()
        account.decision = self.episode.waive(account.decision)
        if own_motion:
            self.episode.moved(6, instead_of=account.decision)
            self.last = None
            self.moved(6, seen=False)
        else:
            self.run(account, STEPS)

    @precondition(lambda self: self.pending is None)
    @rule()
    def asked_in_the_background(self):
        self.pending = self.propose()
        self.episode.defer(self.pending.decision)
        self.run(self.pending, STEPS)

    @precondition(lambda self: self.pending is not None)
    @rule(approved=st.booleans(), outcome=OUTCOMES)
    def late_verdict(self, approved, outcome):
        self.judge(self.pending, approved, outcome)
        self.pending = None

    @rule()
    def stopped(self):
        self.episode.end(success=True)
        self.begin()
        experience = self.episode.experience
        stages = experience.stages.values()
        whole = [each for each in self.accounts if each.approved and each.steps_run == STEPS]
        earned = {each.number for each in whole if each.outcome == "ok"}
        assert {int(example.features[0]) for stage in stages for example in stage.examples} == earned
        assert sum(stage.record.good for stage in stages) == len(earned)
        vouched = {int(case.signals[-3]) for case in experience.cases if not case.refused}
        assert vouched <= {each.number for each in whole if each.outcome != "error"}
        mended = (each for each in self.accounts if each.corrected_whole and each.outcome == "ok")
        proven = {int(failure.features[0]) for failure in experience.failures if failure.mended_by}
        assert proven <= {each.number for each in mended if each.next_approved}
        wrong = [
            each for each in self.accounts if each.approved and each.steps_run and each.outcome == "error"
        ]
        refused = [each for each in self.accounts if each.approved is False]
        assert sum(stage.record.total for stage in stages) == len(earned) + len(wrong) + len(refused)

    @invariant()
    def only_a_look_shortens_the_unseen_stretch(self):
        assert self.episode.longest_unseen_steps == self.longest

    def teardown(self):
        self.stopped()


TestHistories = Histories.TestCase
TestHistories.settings = settings(max_examples=120, stateful_step_count=30, derandomize=True, deadline=None)
