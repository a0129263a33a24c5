"""The command sources other than the student: a model at either door, or a person's own program."""

import sys
from collections import deque
from contextlib import closing
from functools import partial
from pathlib import Path
from textwrap import dedent

from arm_harness.core.errors import BadInput, Fault, TeacherError, one_line
from arm_harness.core.primitives import Program
from arm_harness.core.replies import Primitives, ProgramReply
from arm_harness.harness.calls import EpisodeOver
from arm_harness.harness.episode import CommandSource, Episode
from arm_harness.programs.machine import Ending, Machine, first_error
from arm_harness.settings.doors import DoorSettings
from arm_harness.teacher.instructions import vector
from arm_harness.teacher.language import as_program
from arm_harness.util.files import read_text
from arm_harness.util.sandbox import MAX_SOURCE_CHARS

_ACCEPTS = {"tools": ("primitives",), "programs": ("program",), "both": ("primitives", "program")}


class ProgramError(Fault):
    """A program failed, and there is no model to hand the error to."""

    end_reason = "program_error"


def program_source(path: Path, limits: DoorSettings) -> CommandSource:
    """A person's own program, checked before anything moves."""
    source = dedent(read_text(path, 4 * MAX_SOURCE_CHARS).replace("\xa0", " "))
    if not source.strip():
        raise BadInput(f"{path} is empty")
    if error := first_error(source, limits):
        raise BadInput(f"{path}: {error}")
    return partial(_person_drives, path, source, limits)


def _person_drives(path: Path, source: str, limits: DoorSettings, episode: Episode) -> None:
    with closing(Machine(episode, limits, attended=False)) as machine:
        episode.observe()
        ending = machine.run(source)
    print(ending.printed, end="", file=sys.stderr)
    if ending.error:
        raise ProgramError(f"{path}: {ending.error}")
    raise EpisodeOver("finished")


def model_drives(episode: Episode, *, drive: str, limits: DoorSettings, history: int) -> None:
    accepts = _ACCEPTS[drive]
    episode.calls.cap(limits.max_calls)
    # The latest turn is always kept, since it is how an error reaches the model.
    turns: deque[str] = deque(maxlen=max(history, 1))
    with closing(Machine(episode, limits)) as machine:
        while True:
            episode.observe()
            reply = episode.ask(episode.request(accepts=accepts, turns=tuple(turns)), "drive")
            if not isinstance(reply, Primitives | ProgramReply):
                raise TeacherError(f"the teacher was asked to drive, and gave a {reply.kind} reply")
            is_move = isinstance(reply, Primitives) and not isinstance(reply.primitives[0], Program)
            if not is_move and "program" not in accepts:
                episode.tallies["program_errors"] += 1
                turns.append("A program did not run: only single moves are on offer")
                continue
            source = as_program(reply)
            ending = machine.run(source)
            turn = _move_turn(source, ending) if is_move else _program_turn(source, reply.evidence, ending)
            if isinstance(reply, Primitives) and len(reply.primitives) > 1:
                turn += "; the primitives after the first did not run"
            pose = machine.pose()
            turns.append(f"{turn}; then at {vector(pose[:3])}, width {pose.width_m:z.3f}")


def _move_turn(source: str, ending: Ending) -> str:
    return f"{source.partition('(')[0]} {f'failed: {ending.error.problem}' if ending.error else 'ran'}"


def _program_turn(source: str, evidence: str, ending: Ending) -> str:
    if error := ending.error:
        lines = source.split("\n")
        quoted = f" `{one_line(lines[error.line - 1], 120)}`" if 0 < error.line <= len(lines) else ""
        how = f"failed: {error}{quoted}"
    else:
        how = (
            "ran to its end" if ending.checkpoint is None else f"reached the checkpoint {ending.checkpoint!r}"
        )
    printed = f"; it printed {ending.printed.strip()!r}" if ending.printed else ""
    return f"The program ({one_line(evidence, 120)}) {how}{printed}"
