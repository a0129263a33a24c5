"""Episodes for the tests of driving and the workspace."""

from dataclasses import replace

from arm_harness.run.local import local_parts
from arm_harness.run.runner import Runner
from arm_harness.run.setup import Setup
from arm_harness.settings.load import load_settings
from arm_harness.teacher.builtin.reviewer import BuiltinReviewer
from arm_harness.teacher.calls import CheckedReviewer, InlineTeacher


class Scripted:
    """Gives its replies in order, and then leaves the rest to the built-in teacher."""

    def __init__(self, *replies):
        self._replies, self.requests = list(replies), []

    def answer(self, request):
        self.requests.append(request)
        return self._replies.pop(0) if self._replies else BuiltinReviewer().answer(request)


def settings_in(folder, **changes):
    """A double underscore in a name stands for a dot."""
    flags = {"task": "lift", "seed": 100, "episodes": 1, "transport": "local", "evidence.enabled": False}
    flags |= {"store": str(folder / "store"), "out": str(folder / "out")}
    return load_settings(flags=flags | {name.replace("__", "."): value for name, value in changes.items()})


def play(folder, reviewer=None, listeners=(), **changes):
    setup = Setup.load(settings := settings_in(folder, **changes))
    with local_parts(setup) as parts:
        teacher = InlineTeacher(CheckedReviewer(reviewer)) if reviewer else parts.teacher
        runner = Runner(setup, replace(parts, teacher=teacher))
        return [runner.run(settings.seed + index, listeners) for index in range(settings.episodes)]
