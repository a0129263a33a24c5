"""The entry point. Commands load when used, and every expected failure is one line and an exit status."""

import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import typer

from arm_harness import __version__
from arm_harness.errors import BadInput, HarnessError, one_line, unknown_name
from arm_harness.util.files import expand_home

COMMANDS = {
    "sim": "Run episodes in MuJoCo.",
    "serve": "Stand between your own benchmark and your own policy server.",
    "train": "Train a task's student from demonstrations.",
    "report": "Write an HTML page about recorded episodes.",
    "compare": "Set recorded runs side by side, paired by seed.",
    "replay": "Rerun a recorded episode in fresh physics.",
    "export": "Write recorded episodes as a LeRobot data set.",
    "prune": "Remove old recordings.",
    "experience": "Show, export, import or reset what has been learned.",
    "bench": "Run the benchmark.",
    "doctor": "Check a live ROS graph before anything moves.",
    "teacher": "Examine a teacher before you rely on it.",
    "mcp": "Let an MCP client drive the arm.",
    "evolve": "Search for patches and settings that prove themselves.",
}
INTERRUPTED = 130
NEVER_REPLACED = ("--config", "--patch", "--program", "--task")
"""Whoever repeats one of these wants both. Any other flag is repeated to override a script's default."""


def main(arguments: Sequence[str] | None = None) -> int:
    # Every matrix here is small, and a pool of threads for each costs more than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A script's background job inherits an ignored SIGINT. A program that moves an arm must still hear it.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.getLogger("arm_harness").handlers = [_Warnings(logging.WARNING)]
    try:
        return _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except HarnessError as error:
        return _fail(error, error.exit_status)
    except (KeyboardInterrupt, typer.Abort):
        return _fail("interrupted; the arm was stopped and finished episodes are kept", INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        return _fail(f"{error.filename or 'system error'}: {error.strerror or error}", 1)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(f"arm-harness: warning: {one_line(record.getMessage(), 1000)}", file=sys.stderr)


def _dispatch(arguments: list[str]) -> int:
    name = arguments[0] if arguments else "--help"
    if name == "--version":
        print(f"arm-harness {__version__}")
        return 0
    if name in ("--help", "-h"):
        lines = "".join(f"  {command:12}{text}\n" for command, text in COMMANDS.items())
        print(f"Usage: arm-harness COMMAND [OPTIONS]\n\n{lines}\nEach command has its own --help.")
        return 0
    if name not in COMMANDS:
        raise BadInput(unknown_name("command", name, COMMANDS))
    return _invoke(name, [_with_home(each) for each in arguments[1:]])


def _invoke(name: str, arguments: list[str]) -> int:
    """Each command is the function, or the Typer of subcommands, that its module names after itself."""
    app = getattr(importlib.import_module(f"arm_harness.cli.{name}"), name)
    if not isinstance(app, typer.Typer):
        function = app
        app = typer.Typer(add_completion=False)
        app.command(name)(function)
    command = typer.main.get_command(app)
    _check_repeats(command, arguments)
    try:
        context = command.make_context(f"arm-harness {name}", arguments, help_option_names=["-h", "--help"])
        with context:
            command.invoke(context)
    except typer.Exit as done:
        return done.exit_code
    except Exception as error:
        # Typer does not export the base of its usage errors.
        if not hasattr(error, "format_message"):
            raise
        raise BadInput(_usage_message(error)) from error
    return 0


def _with_home(argument: str) -> str:
    """A shell leaves the `~` alone in `--flag=~/file`, and in quotes."""
    flag, equals, value = argument.partition("=")
    if flag.startswith("--") and value.startswith("~"):
        return flag + equals + expand_home(value)
    return expand_home(argument)


def _check_repeats(command: Any, arguments: list[str]) -> None:
    """The parser would keep the last value of a flag, and drop the others in silence."""
    commands = [command, *getattr(command, "commands", {}).values()]
    options = [each for one in commands for each in one.params if each.param_type_name == "option"]
    single = {
        flag: each.name for each in options if not (each.multiple or each.is_flag) for flag in each.opts
    }
    given: dict[str, str] = {}
    for argument, following in zip_longest(arguments, arguments[1:], fillvalue=""):
        flag, equals, attached = argument.partition("=")
        value = attached if equals else following
        if flag not in single:
            continue
        earlier = given.get(single[flag], value)
        given[single[flag]] = value
        if earlier == value:
            continue
        if flag in NEVER_REPLACED:
            raise BadInput(f"{flag} takes one value, but was given {earlier!r} and {value!r}")
        logging.getLogger(__name__).warning("%s was given twice, and %r replaces %r", flag, value, earlier)


def _usage_message(error: Any) -> str:
    if hasattr(error, "possibilities"):
        flags = [flag for each in error.ctx.command.params for flag in each.opts if flag.startswith("-")]
        return unknown_name("flag", error.option_name, flags)
    return str(error.format_message())


def _fail(message: BaseException | str, status: int) -> int:
    print(f"arm-harness: {one_line(message, 1000)}", file=sys.stderr)
    return status
