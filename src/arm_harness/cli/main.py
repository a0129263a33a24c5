"""The entry point. Commands load when used, and every expected failure is one line and an exit status."""

import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence

import typer

from arm_harness import __version__
from arm_harness.core.errors import BadInput, HarnessError, one_line, unknown_name

COMMANDS = {
    "sim": "Run episodes in MuJoCo.",
    "train": "Train a task's student from demonstrations.",
    "report": "Write an HTML page about recorded episodes.",
    "replay": "Rerun a recorded episode in fresh physics.",
    "experience": "Show, export, import or reset what has been learned.",
    "bench": "Run the benchmark.",
    "doctor": "Check a live ROS graph before anything moves.",
    "evolve": "Search for patches and settings that prove themselves.",
}
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    # Every matrix here is small, and a pool of threads for each costs more than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A script's background job inherits an ignored SIGINT. A program that moves an arm must still hear it.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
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
    app = getattr(importlib.import_module(f"arm_harness.cli.{name}"), name)
    if not isinstance(app, typer.Typer):
        function, app = app, typer.Typer(add_completion=False)
        app.command(name)(function)
    command = typer.main.get_command(app)
    try:
        with command.make_context(
            f"arm-harness {name}", arguments[1:], help_option_names=["-h", "--help"]
        ) as context:
            command.invoke(context)
    except typer.Exit as done:
        return done.exit_code
    except Exception as error:
        # Typer does not export the base of its usage errors.
        if not hasattr(error, "format_message"):
            raise
        if hasattr(error, "possibilities"):
            flags = [flag for each in error.ctx.command.params for flag in each.opts if flag.startswith("-")]  # type: ignore[attr-defined]
            raise BadInput(unknown_name("flag", error.option_name, flags)) from error  # type: ignore[attr-defined]
        raise BadInput(error.format_message()) from error
    return 0


def _fail(message: BaseException | str, status: int) -> int:
    print(f"arm-harness: {one_line(message, 1000)}", file=sys.stderr)
    return status
