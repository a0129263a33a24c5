"""Runs untrusted Python in another process, with no environment, files, network or clock.

The interpreter is pydantic-monty. Whatever it cannot do alone comes here as a request, and the only
requests granted are calls to the functions that the caller lists.
"""

import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any, TypeAlias

import pydantic_monty as monty

from arm_harness.errors import one_line, unknown_name

MAX_SOURCE_CHARS = 20_000
MAX_HOST_CALLS = 10_000
MAX_VALUES = 20_000
MAX_DEPTH = 16
MAX_TEXT_CHARS = 10_000
MAX_PRINTED_CHARS = 400
RECURSION_DEPTH = 100
HUNG_S = 30.0
"""On the wall clock. The real limit is on CPU time, so that a busy machine changes no result."""
_SOURCE_FILE = "<python-input-0>"

Functions: TypeAlias = Mapping[str, Callable[..., Any]]


class SandboxError(Exception):
    """The code failed or broke a limit. `line` is 0 where no line is to blame."""

    def __init__(self, problem: str, line: int = 0) -> None:
        super().__init__(f"line {line}: {problem}" if line else problem)
        self.problem, self.line = problem, line


class Sandbox:
    """One worker process, started at first use. `cpu_s` bounds each `run` and each `call`."""

    def __init__(self, cpu_s: float, memory_mb: int = 32) -> None:
        self._cpu_s, self._memory_mb = cpu_s, memory_mb
        self._pool: monty.Monty | None = None
        self._session: monty.MontySession | None = None
        self._pool_stack, self._session_stack = ExitStack(), ExitStack()
        self._source = ""
        self._functions: Functions = {}
        self.printed = ""
        """The end of what the code has printed since `run`."""

    def run(self, source: str, functions: Functions | None = None) -> None:
        """Run the source with fresh globals. It pauses at each call to one of `functions`.

        An exception from a function ends the code, which cannot catch it. A SandboxError gains its line.
        """
        if len(source) > MAX_SOURCE_CHARS:
            raise SandboxError(f"the source is over the limit of {MAX_SOURCE_CHARS} characters")
        self._source = source.encode(errors="replace").decode()
        self._functions, self.printed = functions or {}, ""
        self._discard_session()
        self._session = self._session_stack.enter_context(self._checkout())
        self._feed(self._source, {})

    def call(self, name: str, *arguments: Any, notebook: dict[str, Any] | None = None) -> Any:
        """Call a function that the last `run` defined, and return its plain result.

        A `notebook` is passed as the last argument, and keeps its changes only if the call succeeds.
        After a failure the source is run afresh, since a limit can stop the interpreter anywhere.
        """
        if self._session is None:
            self.run(self._source, self._functions)
        inputs = {"_arguments": [*arguments, *([] if notebook is None else [notebook])]}
        kept = "None" if notebook is None else "_arguments[-1]"
        result, changed = _plain(self._feed(f"({name}(*_arguments), {kept})", inputs).output)
        if notebook is not None:
            notebook.clear()
            notebook.update(changed)
        return result

    def close(self) -> None:
        self._discard_session()
        self._pool = None
        self._pool_stack.close()

    def _checkout(self) -> monty.MontySession:
        if self._pool is None:
            pool = monty.Monty(
                max_processes=1,
                request_timeout=HUNG_S + self._cpu_s,
                execution_clock="cpu" if sys.platform == "linux" else "wall",
            )
            self._pool = self._pool_stack.enter_context(pool)
        return self._pool.checkout(
            limits={
                "max_feed_duration_secs": self._cpu_s,
                "max_memory": self._memory_mb << 20,
                "max_recursion_depth": RECURSION_DEPTH,
                "max_suspensions": MAX_HOST_CALLS,
            },
            # A clock or fresh entropy would make the same program act differently on a replay.
            os_policy={"datetime": "call_host", "sleep": "call_host", "random_start": {"seed": 0}},
        )

    def _discard_session(self) -> None:
        self._session = None
        self._session_stack.close()

    def _feed(self, code: str, inputs: dict[str, Any]) -> monty.MontyComplete:
        assert self._session is not None
        try:
            paused = self._session.feed_start(code, inputs=inputs, print_callback=self._print)
            while not isinstance(paused, monty.MontyComplete):
                paused = self._answer(paused)
        except BaseException as error:
            self._discard_session()
            if isinstance(error, monty.MontyError):
                raise self._explained(error) from error
            raise
        return paused

    def _answer(
        self, paused: monty.FunctionSnapshot | monty.FutureSnapshot | monty.NameLookupSnapshot
    ) -> monty.SyncSnapshot:
        if isinstance(paused, monty.NameLookupSnapshot):
            function = self._functions.get(paused.variable_name)
            return paused.resume(value=_named(paused.variable_name)) if function else paused.resume()
        try:
            if not isinstance(paused, monty.FunctionSnapshot):
                raise SandboxError("there is nothing to await")
            return paused.resume({"return_value": self._serve(paused)})
        except SandboxError as error:
            raise SandboxError(error.problem, self._line(paused)) from error

    def _serve(self, paused: monty.FunctionSnapshot) -> Any:
        name = paused.function_name
        if paused.is_os_function:
            what = f"importing {one_line(str(paused.args[0]), 60)}" if name == "import" else name
            raise SandboxError(f"{what} is not allowed: there are no files, network, environment or clock")
        if name not in self._functions:
            raise SandboxError(unknown_name("function", name, self._functions))
        arguments, keywords = _plain([paused.args, paused.kwargs])
        return self._functions[name](*arguments, **keywords)

    def _line(self, paused: monty.FunctionSnapshot | monty.FutureSnapshot) -> int:
        if paused.position.filename != _SOURCE_FILE:
            return 0
        return self._source.encode().count(b"\n", 0, paused.position.start) + 1

    def _explained(self, error: monty.MontyError) -> SandboxError:
        if not isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError):
            overran = isinstance(error, monty.MontyCrashedError) and error.timed_out
            return self._overran() if overran else SandboxError(f"the sandbox ended: {one_line(error, 200)}")
        line = next((each.line for each in error.traceback()[::-1] if each.filename == _SOURCE_FILE), 0)
        problem = one_line(error.display("type-msg"), 300)
        # Their own messages hold measurements, which differ from run to run.
        if problem.startswith("TimeoutError: feed time limit"):
            return self._overran()
        if problem.startswith("MemoryError"):
            problem = f"it went over the limit of {self._memory_mb} MB of memory"
        return SandboxError(problem, line)

    def _overran(self) -> SandboxError:
        return SandboxError(f"it ran past the limit of {self._cpu_s * 1000:g} ms of CPU time")

    def _print(self, _stream: str, text: str) -> None:
        self.printed = (self.printed + text)[-MAX_PRINTED_CHARS:]


def _named(name: str) -> Callable[[], None]:
    """Stands for a listed function that the code uses as a value. Calls to it come back under this name."""

    def function() -> None: ...

    function.__name__ = name
    return function


def _plain(value: Any) -> Any:
    """A bounded copy made of None, numbers, text, lists and dicts. Tuples become lists."""
    left = MAX_VALUES

    def copy(each: Any, depth: int) -> Any:
        nonlocal left
        left -= 1
        if left < 0 or depth > MAX_DEPTH:
            raise SandboxError(f"a value is over the limit of {MAX_VALUES} items or {MAX_DEPTH} levels")
        if isinstance(each, list | tuple):
            return [copy(item, depth + 1) for item in each]
        if isinstance(each, dict):
            if not all(isinstance(key, str | int) for key in each):
                raise SandboxError("a dict's keys must be text or whole numbers")
            return {copy(key, depth): copy(item, depth + 1) for key, item in each.items()}
        if isinstance(each, str) and len(each) > MAX_TEXT_CHARS:
            raise SandboxError(f"a text is over the limit of {MAX_TEXT_CHARS} characters")
        if isinstance(each, int) and each.bit_length() > 63:
            raise SandboxError("a whole number is over the limit of 64 bits")
        if not isinstance(each, str | int | float | None):
            raise SandboxError("only None, numbers, text, lists and dicts can leave the sandbox")
        return each

    return copy(value, 0)
