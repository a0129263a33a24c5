"""Runs frozen programs in fresh physics, with the model off."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from arm_harness.errors import EpisodeOver
from arm_harness.harness.episode import Episode
from arm_harness.harness.events import Result
from arm_harness.programs.frozen import Actions, Frozen, load_frozen, scene_sha256
from arm_harness.programs.machine import Machine
from arm_harness.programs.sources import ProgramError
from arm_harness.run.local import local_parts
from arm_harness.run.runner import Runner
from arm_harness.run.setup import Setup
from arm_harness.run.students import student_identity
from arm_harness.settings.drive import DriveSettings
from arm_harness.settings.load import changed, load_settings

_MODEL_OFF = {
    "teacher.provider": "builtin",
    "teacher.model": "",
    "teacher.base_url": "",
    "teacher.max_calls": 0,
    "drive": "programs",
    "program": "",
    "frozen": True,
    "realtime": False,
    "hardware.enabled": False,
}


@dataclass(frozen=True)
class Rerun:
    """`differences` names what is not as it was frozen. With any, this is a new evaluation."""

    result: Result
    differences: tuple[str, ...]
    identical: bool

    @property
    def is_replay(self) -> bool:
        return not self.differences

    @property
    def line(self) -> str:
        result = self.result
        outcome = f"{'solved' if result.success else 'not solved'}, {result.teacher_calls} model calls"
        outcome += f" ({result.error})" if result.error else ""
        if not self.is_replay:
            return f"new evaluation, not a replay (different {', '.join(self.differences)}): {outcome}"
        verdict = "are identical" if self.identical else "DIFFER"
        return f"replay: actions and joint positions {verdict}; {outcome}"


def replay_programs(
    path: Path,
    flags: Mapping[str, Any] | None = None,
    config: Path | None = None,
    assignments: Sequence[str] = (),
) -> Rerun:
    """The task, robot, seed and disturbance are the frozen ones, unless the caller names others."""
    frozen = load_frozen(path)
    wanted = frozen.model_dump(include={"task", "robot", "seed", "disturb"})
    wanted |= {name: value for name, value in (flags or {}).items() if value is not None}
    setup = Setup.load(changed(load_settings(config, wanted, assignments), _MODEL_OFF))
    actions = Actions()
    with local_parts(setup) as parts:
        result = Runner(setup, parts).run(
            setup.settings.seed, [actions], partial(_run_all, frozen.programs, setup.settings.doors)
        )
    hashes = (actions.sha256.hexdigest(), result.trajectory_sha256)
    return Rerun(
        result, _differences(frozen, setup), hashes == (frozen.actions_sha256, frozen.trajectory_sha256)
    )


def _run_all(programs: Sequence[str], limits: DriveSettings, episode: Episode) -> None:
    with closing(Machine(episode, limits)) as machine:
        for number, source in enumerate(programs, start=1):
            episode.observe()
            error = machine.run(source).error
            if error:
                raise ProgramError(f"program {number}: {error}")
    raise EpisodeOver("finished")


def _differences(frozen: Frozen, setup: Setup) -> tuple[str, ...]:
    settings = setup.settings
    same = {
        "seed": settings.seed == frozen.seed,
        "scene": scene_sha256(setup.task, setup.robot) == frozen.scene_sha256,
        "disturbance": settings.disturb == frozen.disturb,
        "student": frozen.student in ("", student_identity(settings, setup.task)),
    }
    return tuple(name for name, is_same in same.items() if not is_same)
