"""The command sources other than the student: a model that drives, or a person's own program."""

import sys
from collections import deque
from contextlib import closing
from functools import partial
from pathlib import Path
from textwrap import dedent

from arm_harness.control.primitives import Program
from arm_harness.errors import BadInput, EpisodeOver, Fault, TeacherError, one_line, printable
from arm_harness.harness.episode import CommandSource, RunningEpisode
from arm_harness.programs.machine import Machine, ProgramEnding, first_error
from arm_harness.settings.drive import DriveSettings
from arm_harness.teacher.instructions import vector
from arm_harness.teacher.language import as_program
from arm_harness.teacher.replies import Primitives, ProgramReply
from arm_harness.util.files import read_text
from arm_harness.util.sandbox import MAX_SOURCE_CHARS

_ACCEPTS = {"tools": ("primitives",), "programs": ("program",), "both": ("primitives", "program")}


class ProgramError(Fault):
    """A program failed, and there is no model to hand the error to."""

    end_reason = "program_error"


def program_source(path: Path, limits: DriveSettings) -> CommandSource:
    """A person's own program, checked before anything moves."""
    source = dedent(read_text(path, 4 * MAX_SOURCE_CHARS).replace("\xa0", " "))
    if not source.strip():
        raise BadInput(f"{path} is empty")
    error = first_error(source, limits)
    if error:
        raise BadInput(f"{path}: {error}")
    return partial(_person_drives, path, source, limits)


def _person_drives(path: Path, source: str, limits: DriveSettings, episode: RunningEpisode) -> None:
    with closing(Machine(episode, limits, attended=False)) as machine:
        episode.observe()
        machine.tell("began", source)
        try:
            ending = machine.run(source)
        finally:
            print(printable(machine.printed), end="", file=sys.stderr)
    if ending.error:
        raise ProgramError(f"{path}: {ending.error}")
    raise EpisodeOver("finished")


def model_drives(episode: RunningEpisode, *, drive: str, limits: DriveSettings, history: int) -> None:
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
            arms = (
                f"{name} at {vector(pose[:3])}, width {pose.width_m:z.3f}".strip()
                for name, pose in machine.poses().items()
            )
            turns.append(f"{turn}; then {' and '.join(arms)}")


def _move_turn(source: str, ending: ProgramEnding) -> str:
    name = source.partition("(")[0]
    return f"{name} failed: {ending.error.problem}" if ending.error else f"{name} ran"


def _program_turn(source: str, evidence: str, ending: ProgramEnding) -> str:
    if ending.error:
        how = f"failed: {ending.error}{_quoted_line(source, ending.error.line)}"
    elif ending.checkpoint is not None:
        how = f"reached the checkpoint {ending.checkpoint!r}"
    else:
        how = "ran to its end"
    printed = f"; it printed {ending.printed.strip()!r}" if ending.printed else ""
    return f"The program ({one_line(evidence, 120)}) {how}{printed}"


def _quoted_line(source: str, number: int) -> str:
    lines = source.split("\n")
    return f" `{one_line(lines[number - 1], 120)}`" if 0 < number <= len(lines) else ""
