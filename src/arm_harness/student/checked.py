"""What stands between any policy and the arm: a deadline, and checks on what it proposes."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from arm_harness.control.chunk import MAX_CHUNK_STEPS
from arm_harness.errors import HarnessError, StudentError, unknown_name
from arm_harness.geometry import Floats
from arm_harness.observation import Observation
from arm_harness.student.contract import Action, Keypoint, Policy
from arm_harness.util.plugins import Worker, describe_failure

MAX_KEYPOINTS = 64
T = TypeVar("T")


class Unreachable(StudentError):
    """Nothing listens at the policy's address, as while its server loads the model."""


class CheckedPolicy:
    """Every failure is a StudentError. Whether a well-formed motion is safe is the limit gate's to say."""

    def __init__(self, policy: Policy, joints: Sequence[int], chunk_steps: int | None = None) -> None:
        """`joints` has how many each arm has."""
        self._policy = policy
        self._columns = {"tool": [6] * len(joints), "joint": list(joints)}
        self._chunk_steps = chunk_steps

    @property
    def metadata(self) -> object:
        """What its server last said of itself, if it has one."""
        return getattr(self._policy, "metadata", None)

    def reset(self) -> None:
        guarded(self._policy.reset)

    def infer(self, observation: Observation) -> Action:
        return guarded(lambda: self._checked(self._policy.infer(observation)))

    def _checked(self, action: object) -> Action:
        if not isinstance(action, Action):
            raise StudentError(
                f"the student returned a {type(action).__name__}, not an Action; "
                "a policy that takes and returns dicts needs student.profile"
            )
        if action.space not in self._columns:
            raise StudentError(f"the student's space is {action.space!r}, not 'tool' or 'joint'")
        arms = self._arms(action)
        whole = len(arms[0][0])
        steps = min(whole, self._chunk_steps or whole)
        if not 1 <= steps <= MAX_CHUNK_STEPS:
            advice = "; set student.chunk_steps" if steps else ""
            raise StudentError(f"the student proposed {steps} steps, not 1 to {MAX_CHUNK_STEPS}{advice}")
        cut = (Action(offsets[:steps], widths_m[:steps], space=action.space) for offsets, widths_m in arms)
        done = bool(action.done) and steps == whole
        return replace(Action.of_arms(*cut), done=done, keypoints=_checked_keypoints(action.keypoints))

    def _arms(self, action: Action) -> list[tuple[Floats, Floats]]:
        """Each one's offsets and widths."""
        counts = self._columns[action.space]
        if len(counts) > 1:
            rows, ends = numbers(action.rows, "rows"), np.cumsum(counts) + np.arange(1, len(counts) + 1)
            if rows.shape[1:] != (ends[-1],):
                raise StudentError(
                    f"the student's rows have shape {rows.shape}, but {len(counts)} arms in {action.space} "
                    f"space need (N, {ends[-1]}): return Action.of_arms, with an Action for each"
                )
            return [(own[:, :-1], own[:, -1]) for own in np.hsplit(rows, ends[:-1])]
        offsets, widths_m = numbers(action.offsets, "offsets"), numbers(action.widths_m, "widths")
        if offsets.shape[1:] != (counts[0],) or widths_m.shape != offsets.shape[:1]:
            raise StudentError(
                f"the student's offsets and widths have shapes {offsets.shape} and {widths_m.shape}, "
                f"but {action.space} space needs (N, {counts[0]}) and (N,)"
            )
        return [(offsets, widths_m)]


class TimedPolicy:
    """Runs any object's `infer` and `reset` on a thread of their own. A late answer is dropped."""

    def __init__(self, policy: Any, timeout_s: float) -> None:
        self._policy = policy
        self._timeout_s = timeout_s
        self._worker = Worker("student")

    def reset(self) -> None:
        self._result(self._worker.submit(self._policy.reset))

    def infer(self, inputs: Any) -> Any:
        return self._result(self._worker.submit(partial(self._policy.infer, inputs)))

    def _result(self, future: Future[T]) -> T:
        if not wait([future], self._timeout_s).done:
            future.cancel()
            raise StudentError(late(self._timeout_s))
        return future.result()


def late(timeout_s: float) -> str:
    return f"the student did not answer within {timeout_s:g} s (student.timeout_s)"


def guarded(call: Callable[[], T]) -> T:
    """Whatever a user's policy raises becomes a StudentError."""
    try:
        return call()
    except HarnessError:
        raise
    except (Exception, SystemExit) as error:
        raise StudentError(f"the student failed: {describe_failure(error)}") from error


def output(outputs: object, key: str) -> Floats:
    """One named array of a policy's answer."""
    if not isinstance(outputs, Mapping):
        raise StudentError(f"the student returned a {type(outputs).__name__}, not a map with {key!r}")
    if key not in outputs:
        raise StudentError(f"the student's answer: {unknown_name('output', key, map(str, outputs))}")
    return numbers(outputs[key], key)


def numbers(values: Any, what: str) -> Floats:
    """A copy, so that a policy which reuses its buffer cannot change a chunk after its review."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise StudentError(f"the student's {what} have rows of unequal length") from None
    if array.dtype.kind not in "fiub":
        raise StudentError(f"the student's {what} are not numbers")
    if not np.isfinite(array).all():
        raise StudentError(f"the student's {what} hold NaN or infinity")
    return array.astype(np.float64)


def _checked_keypoints(keypoints: tuple[Keypoint, ...]) -> tuple[Keypoint, ...]:
    if len(keypoints) > MAX_KEYPOINTS:
        raise StudentError(f"the student gave over the limit of {MAX_KEYPOINTS} keypoints")
    places_m = numbers([(point.x_m, point.y_m, point.z_m) for point in keypoints], "keypoints").tolist()
    return tuple(Keypoint(str(point.name), *at) for point, at in zip(keypoints, places_m, strict=True))
