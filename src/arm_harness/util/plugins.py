"""Loads a user's own code, named as `module:name` or `file.py:name`, and runs it where it cannot hang us."""

import importlib
import importlib.util
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeAlias, TypeVar
from weakref import finalize

from arm_harness.errors import BadInput, one_line, unknown_name
from arm_harness.util.files import expand_home

_NOT_THE_USERS = (sys.prefix, sys.base_prefix, str(Path(__file__).parents[1]), "<")
T = TypeVar("T")
_Jobs: TypeAlias = SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]


def describe_failure(error: BaseException) -> str:
    """An exception from a user's code in one line, with the last place in that code which it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(_NOT_THE_USERS)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {one_line(error, 300)}{place}"


def load_plugin(reference: str, setting: str) -> Any:
    """The named attribute. This runs the user's code, as importing it would."""
    where, _, name = reference.rpartition(":")
    if not where or not name:
        raise BadInput(f"{setting} must look like 'module:name' or 'file.py:name', not {reference!r}")
    try:
        if where.endswith(".py"):
            spec = importlib.util.spec_from_file_location(f"_plugin_{Path(where).stem}", expand_home(where))
            assert spec is not None and spec.loader is not None
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
        else:
            module = importlib.import_module(where)
    except (Exception, SystemExit) as error:
        raise BadInput(f"{setting}: cannot load {where}: {describe_failure(error)}") from error
    if not hasattr(module, name):
        public = [key for key in vars(module) if not key.startswith("_")]
        raise BadInput(f"{setting}: {unknown_name(f'name in {where}:', name, public)}")
    return getattr(module, name)


def load_object(reference: str, setting: str, *methods: str) -> Any:
    """An object with these methods. A class or a function is called, with no arguments, to make it."""
    found = load_plugin(reference, setting)
    if isinstance(found, type) or (callable(found) and not hasattr(found, methods[0])):
        try:
            found = found()
        except (Exception, SystemExit) as error:
            cause = describe_failure(error)
            raise BadInput(f"{setting}: calling {reference} with no arguments failed: {cause}") from error
    for method in methods:
        if not callable(getattr(found, method, None)):
            raise BadInput(f"{setting}: {reference} has no method {method}()")
    return found


class Worker:
    """One job at a time, on one thread. Unlike an executor's, a stuck thread does not keep Python alive."""

    def __init__(self, name: str) -> None:
        self._jobs: _Jobs = SimpleQueue()
        threading.Thread(target=_work, args=(self._jobs,), name=name, daemon=True).start()
        finalize(self, self._jobs.put, None)

    def submit(self, job: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._jobs.put((future, job))
        return future


def _work(jobs: _Jobs) -> None:
    for future, job in iter(jobs.get, None):
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(job())
            except SystemExit as error:
                # Raised again in the caller's thread, it would end the run as if all were well.
                future.set_exception(RuntimeError(f"it called sys.exit({error.code!r})"))
            except BaseException as error:
                future.set_exception(error)
        del future, job
