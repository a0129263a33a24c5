from dataclasses import replace

from arm_harness.control.primitives import MoveBy
from arm_harness.teacher.builtin.reviewer import BuiltinReviewer
from arm_harness.teacher.replies import Graph


class Nudger:
    """The built-in teacher, except that it always corrects the third chunk."""

    def answer(self, request):
        reply = BuiltinReviewer().answer(request)
        if request.id != 3:
            return reply
        verdict = reply.verdict if isinstance(reply, Graph) else reply
        nudge = (MoveBy(dx_m=0.0, dy_m=0.0, dz_m=0.01),)
        return replace(verdict, decision="correct", fits_goal=False, prefix_steps=0, correction=nudge)
