"""A user's teacher that keeps its own bill in a file, and misbehaves as a plan says."""

import json
import os
import time
from pathlib import Path

from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.replies import ProgramReply, Verdict, WorkspaceOp

PRICE_USD = 0.25


class Billing:
    """BILL names the file. PLAN is a JSON list of what to do at each call, which repeats."""

    def __init__(self):
        self.plan, self.calls = json.loads(os.environ["PLAN"]), 0

    def answer(self, request):
        deed, self.calls = self.plan[self.calls % len(self.plan)], self.calls + 1
        with Path(os.environ["BILL"]).open("a") as bill:
            bill.write(deed + "\n")
        usage = Usage(uncached=90, output=10, cost_usd=PRICE_USD)
        if deed == "fail":
            return Answer(request.id, None, usage, "overloaded")
        if deed == "hang":
            time.sleep(1.2)
        return Answer(request.id, reply(request, deed), usage)


def reply(request, deed):
    if deed == "track" and "track" in request.workspace_ops:
        return WorkspaceOp(op="track", key="cube", text=f"seen at call {request.id}")
    if request.proposal is None:
        return ProgramReply(evidence="up", source="move_by(dz_m=0.01)")
    decision = "unsure" if deed == "doubt" and not request.checkpoints else "approve"
    return Verdict("reach", False, "ok", decision == "approve", "looked", decision)
