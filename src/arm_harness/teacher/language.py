"""The program language: what a model is told about it, and how a reply becomes a program."""

from dataclasses import asdict

from arm_harness.control.primitives import Program
from arm_harness.teacher.replies import Primitives, ProgramReply

LANGUAGE = """\
You drive the arm with a short Python program, in source. It has loops, conditions, functions and \
`import math`, and no files, network or clock. It can call:
- move_to(x_m, y_m, z_m, yaw_rad=None, speed_m_s=None), move_by(dx_m=0, dy_m=0, dz_m=0, dyaw_rad=0, \
speed_m_s=None), rotate_down(yaw_rad=None), grip(width_m), hold(steps). Each returns when the arm is at \
rest, with the same value as pose().
- pose(): the measured x_m, y_m, z_m, yaw_rad and width_m, as attributes.
- delegate(chunks): a small policy, trained on this task, drives for up to that many chunks of about half a \
second. Returns whether it claims that the task is done.
- checkpoint(note), or look(note): end the program and get fresh pictures.
- finish(success=True, note=""): end the episode.
You are asked again when the program ends, reaches a checkpoint or fails. An error comes back with its \
line, and so does the end of what you print. Calls are limited, so do as much as you safely can. Example:
if grip(0).width_m < 0.01:
    checkpoint("empty grasp")
move_by(dz_m=0.1)"""


def as_program(reply: Primitives | ProgramReply) -> str:
    """A move is a program of one line, so moves and programs run, and freeze, the same way."""
    if isinstance(reply, ProgramReply):
        return reply.source
    first = reply.primitives[0]
    if isinstance(first, Program):
        return first.source
    given = (f"{name}={value!r}" for name, value in asdict(first).items() if value not in (None, ""))
    return f"{first.name}({', '.join(given)})"
