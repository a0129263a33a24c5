"""The teacher's opinion of how an episode ended, for one that nobody scores. It is never a score."""

from dataclasses import replace

from arm_harness.errors import BudgetSpent, EpisodeOver, TeacherError
from arm_harness.harness.episode import RunningEpisode
from arm_harness.harness.events import Grade
from arm_harness.teacher.replies import Verdict
from arm_harness.teacher.request import GRADING, Hint

_ENDS = ("finish", "unsure")


def grade(episode: RunningEpisode) -> Grade:
    """Empty if there is nothing to show, no call is left, or the call fails."""
    if episode.latest_observation is None or episode.proposed is None:
        return ""
    request = replace(episode.request(proposal=episode.proposed), hints=(Hint("note", GRADING),))
    # Rules and a user's code need not read the offer. One that would go on has not seen the task done.
    reads_offer = episode.config.teacher.provider not in ("builtin", "python")
    others = () if reads_offer else tuple(each for each in request.decisions if each not in _ENDS)
    try:
        reply = episode.calls.ask(replace(request, decisions=(*_ENDS, *others)), "grade")
    except (BudgetSpent, EpisodeOver, TeacherError):
        return ""
    if not isinstance(reply, Verdict) or reply.decision == "unsure":
        return "unsure"
    return "solved" if reply.decision == "finish" and reply.fits_goal else "failed"
