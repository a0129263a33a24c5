"""Runs one program at a time against an episode, handing its primitives to the arm one by one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Any, NamedTuple

from arm_harness.control.chunk import Receipt
from arm_harness.control.primitives import (
    PRIMITIVES,
    Finish,
    Hold,
    Look,
    Motion,
    Primitive,
    Program,
    out_of_range,
)
from arm_harness.errors import BadInput, EpisodeOver, one_line
from arm_harness.harness.episode import RunningEpisode
from arm_harness.harness.events import Intervention
from arm_harness.observation import ArmState, arm_index
from arm_harness.settings.drive import DriveSettings
from arm_harness.util.sandbox import Sandbox, SandboxError

_PRIMITIVES = {name: kind for name, kind in PRIMITIVES.items() if kind is not Program}
FUNCTIONS = (*_PRIMITIVES, "pose", "delegate")
MAX_NOTE_CHARS = 200


class ProgramPose(NamedTuple):
    """The measured tool and fingers, as a program sees them."""

    x_m: float
    y_m: float
    z_m: float
    yaw_rad: float
    width_m: float


@dataclass(frozen=True)
class ProgramEnding:
    """How a program stopped short of ending the episode. With neither field set, it ran to its end."""

    checkpoint: str | None = None
    error: SandboxError | None = None
    printed: str = ""


class _Checkpoint(Exception):
    pass


class Machine:
    """Without `attended` there is no model to ask, so a checkpoint takes its pictures and goes on.

    A `stored` program runs as it did when it was frozen: 0.2.0 brought a speed or a hold into range.
    """

    def __init__(
        self, episode: RunningEpisode, limits: DriveSettings, *, attended: bool = True, stored: bool = False
    ) -> None:
        self._episode, self._attended, self._stored = episode, attended, stored
        self._sandbox = Sandbox(limits.cpu_s, limits.memory_mb)
        self._functions: dict[str, Callable[..., Any]] = {
            **{name: partial(self._primitive, name) for name in _PRIMITIVES},
            "pose": partial(_checked_call, "pose", self._pose),
            "delegate": partial(_checked_call, "delegate", self._delegate),
        }

    def run(self, source: str) -> ProgramEnding:
        """The arm is at rest when this returns."""
        try:
            self._sandbox.run(source, self._functions)
        except _Checkpoint as reached:
            return ProgramEnding(checkpoint=str(reached), printed=self.printed)
        except SandboxError as error:
            self._episode.tallies["program_errors"] += 1
            self.tell("failed", str(error))
            return ProgramEnding(error=error, printed=self.printed)
        finally:
            if self.printed:
                self.tell("printed", self.printed)
        return ProgramEnding(printed=self.printed)

    @property
    def printed(self) -> str:
        return self._sandbox.printed

    def tell(self, effect: str, detail: str) -> None:
        self._episode.emit(Intervention(chunk_id=0, hook="program", effect=effect, detail=detail))

    def close(self) -> None:
        self._sandbox.close()

    def poses(self) -> dict[str, ProgramPose]:
        poses = {}
        for arm in self._measured():
            x_m, y_m, z_m = arm.tool.position_m.tolist()
            poses[arm.name] = ProgramPose(x_m, y_m, z_m, yaw_rad=arm.tool.yaw_rad, width_m=float(arm.width_m))
        return poses

    def _measured(self) -> tuple[ArmState, ...]:
        return self._episode.last.measured if self._episode.last else self._episode.observation.arms

    def _pose(self, arm: str = "") -> ProgramPose:
        try:
            return list(self.poses().values())[arm_index(self._measured(), arm)]
        except BadInput as error:
            raise SandboxError(str(error)) from error

    def _primitive(self, name: str, /, *arguments: Any, **keywords: Any) -> ProgramPose:
        """Returns the pose of the arm that it names. A hold or a look that names none gives the first's."""
        primitive: Primitive = _checked_call(name, _PRIMITIVES[name], *arguments, **keywords)
        arm = primitive.arm if isinstance(primitive, Motion) else ""
        if not arm and isinstance(primitive, Hold | Look | Finish):
            arm = next(iter(self.poses()))
        self._pose(arm)  # An arm that is not there is refused before anything moves.
        match primitive:
            case Finish(success, note):
                self.tell("finished" if success else "gave_up", one_line(note, MAX_NOTE_CHARS))
                raise EpisodeOver("finished", claimed=success)
            case Look(note) if self._attended:
                raise _Checkpoint(one_line(note, MAX_NOTE_CHARS))
            case Look():
                # It costs a step, or a loop of looks could fill the disk with pictures.
                self._episode.check_steps()
                self._episode.forfeit(1)
                self._episode.observe()
            case Program():
                raise AssertionError("a program is not offered to programs")
            case _:
                problem = out_of_range(primitive, self._episode.config.brief.speed_limit_m_s)
                if problem and not self._stored:
                    raise SandboxError(problem)
                _must_have_run(name, self._episode.move([primitive], "program", "driven"))
        return self._pose(arm)

    def _delegate(self, chunks: int) -> bool:
        if chunks < 1:
            raise SandboxError("delegate: chunks must be 1 or more")
        episode, done = self._episode, False
        for _ in range(chunks):
            chunk = episode.propose()
            episode.tallies["student_calls"] += 1
            _must_have_run("the student's chunk", episode.execute(chunk, "driven"))
            done = chunk.done
            if done:
                break
        episode.brake()
        return bool(done)


def first_error(source: str, settings: DriveSettings) -> SandboxError | None:
    """What is wrong with a program up to its first call to the arm, its syntax included."""

    def stop(*_arguments: Any, **_keywords: Any) -> None:
        raise _Checkpoint

    sandbox = Sandbox(settings.cpu_s, settings.memory_mb)
    try:
        sandbox.run(source, dict.fromkeys(FUNCTIONS, stop))
    except _Checkpoint:
        pass
    except SandboxError as error:
        return error
    finally:
        sandbox.close()
    return None


def _must_have_run(what: str, receipt: Receipt | None) -> None:
    if receipt and receipt.refusal:
        raise SandboxError(f"{what} was refused at {receipt.refusal}")


def _checked_call(name: str, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Holds a program's arguments to the function's own signature."""
    wanted = signature(function)
    try:
        given = wanted.bind(*arguments, **keywords).arguments
    except TypeError as error:
        raise SandboxError(f"{name}({', '.join(wanted.parameters)}): {one_line(error, 100)}") from error
    for parameter, value in given.items():
        kind = wanted.parameters[parameter].annotation
        if type(value) is int and issubclass(float, kind):
            given[parameter] = float(value)
        elif not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
            needed = {str: "text", bool: "True or False", int: "a whole number"}.get(kind, "a number")
            raise SandboxError(f"{name}: {parameter} must be {needed}, not {one_line(repr(value), 40)}")
    return function(**given)
