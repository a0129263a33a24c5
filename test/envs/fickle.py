"""A student with wild rows and a teacher that answers at random. Both keep what they saw."""

import numpy as np

from arm_harness.control.primitives import MoveBy
from arm_harness.teacher.replies import Verdict


class Fickle:
    def __init__(self):
        self.start(0, ())

    def start(self, seed, decisions):
        self.rng, self.decisions = np.random.default_rng(seed), decisions
        self.reviews, self.told = [], {}

    def reset(self):
        pass

    def infer(self, given):
        if isinstance(given, dict):
            self.told[len(self.reviews)] = given["prompt"]
        else:
            self.told[len(self.reviews)] = given.instruction
        return self.rng.normal(0, 1.5, (self.rng.integers(1, 9), 4))

    def answer(self, request):
        decision = str(self.rng.choice(self.decisions))
        moves = (MoveBy(dx_m=-0.02, speed_m_s=9.0), MoveBy(dz_m=-5.0))
        verdict = Verdict(
            stage="any",
            contact=False,
            last_outcome="ok",
            fits_goal=True,
            evidence="by chance",
            decision=decision,
            prefix_steps=int(self.rng.integers(request.proposal.steps)) + 1 if "prefix" in decision else 0,
            instruction=f"Wording {len(self.reviews)}." if decision == "reword" else "",
            correction=moves if decision == "correct" else (),
        )
        self.reviews.append((request, verdict))
        return verdict


FICKLE = Fickle()
