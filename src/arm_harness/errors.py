"""Errors that reach a user as one line, and the exit status of each."""

from collections.abc import Iterable
from difflib import get_close_matches
from unicodedata import normalize


class HarnessError(Exception):
    """An expected failure. Its message is one line that names the cause."""

    exit_status = 1


class BadInput(HarnessError):
    """A flag, setting or file is wrong."""

    exit_status = 2


class Fault(HarnessError):
    """A part is unreachable or misbehaves. The arm holds and the episode ends with `end_reason`."""

    end_reason = "arm_fault"


class ArmFault(Fault):
    """The driver or a sensor failed."""


class StudentError(Fault):
    """The policy is unreachable, late, or returned something unusable."""

    end_reason = "student_error"


class TeacherError(Fault):
    """The teacher is unreachable, late, or returned something unusable."""

    end_reason = "teacher_error"


class Stopped(Fault):
    """Somebody asked for a stop."""

    end_reason = "stopped"


class BudgetSpent(Fault):
    """The run's money does not cover another call."""

    end_reason = "budget"


class ChunksRefused(Fault):
    """The limit gate refuses nearly all that the student proposes."""

    end_reason = "chunks_refused"


class EpisodeOver(Exception):
    """No error: it unwinds whoever is commanding the arm. `claimed` is their claim of success."""

    def __init__(self, end_reason: str, claimed: bool = False) -> None:
        super().__init__(end_reason)
        self.end_reason, self.claimed = end_reason, claimed


def unknown_name(what: str, name: str, valid: Iterable[str]) -> str:
    """A message for a name that is not among `valid`, with the nearest one."""
    names = sorted(valid)
    folded = {each.casefold(): each for each in names}
    nearest = get_close_matches(normalize("NFKC", name[:200]).casefold(), folded, n=1, cutoff=0.0)
    hint = f"; did you mean {folded[nearest[0]]!r}?" if nearest else ""
    listing = f" (valid: {', '.join(names)})" if 1 < len(names) <= 8 else ""
    return f"unknown {what} {name[:80]!r}{hint}{listing}"


def one_line(error: BaseException | str, limit: int = 400) -> str:
    """Text from elsewhere, folded to fit one line of a message, with nothing that a terminal would obey."""
    return printable(" ".join(str(error).split())[:limit])


def printable(text: str) -> str:
    """The text with a space for each control character, line ends and tabs apart."""
    return "".join(each if each.isprintable() or each in "\n\t" else " " for each in text)
