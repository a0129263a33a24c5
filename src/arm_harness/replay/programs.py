"""Runs frozen programs in fresh physics, with the model off."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from arm_harness.errors import EpisodeOver
from arm_harness.evidence.folder import BAG_NAME
from arm_harness.evidence.reader import Recording
from arm_harness.harness.episode import RunningEpisode
from arm_harness.harness.events import Event, Result
from arm_harness.programs.frozen import ActionDigest, Frozen, load_frozen, scene_sha256
from arm_harness.programs.machine import Machine
from arm_harness.programs.sources import ProgramError
from arm_harness.replay.differences import Agreement, agreement
from arm_harness.run.local import local_parts
from arm_harness.run.runner import Runner
from arm_harness.run.setup import Setup
from arm_harness.run.students import student_identity
from arm_harness.settings.drive import DriveSettings
from arm_harness.settings.load import changed, load_settings
from arm_harness.views.failure import outcome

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
    motion: Agreement

    @property
    def identical(self) -> bool:
        return not (self.motion.divergence or self.motion.largest)

    @property
    def is_replay(self) -> bool:
        return not self.differences

    @property
    def line(self) -> str:
        result = self.result
        ending = f"{outcome(result.success)}, {result.teacher_calls} model calls"
        ending += f" ({result.error})" if result.error else ""
        if not self.is_replay:
            return f"new evaluation, not a replay (different {', '.join(self.differences)}): {ending}"
        divergence = self.motion.divergence
        verdict = f"DIFFER at {divergence}" if divergence else f"are {self.motion.verdict}"
        return f"replay: actions and joint positions {verdict}; {ending}"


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
    actions, events = ActionDigest(), list[Event]()
    with local_parts(setup) as parts:
        result = Runner(setup, parts).run(
            setup.settings.seed,
            [actions, events.append],
            partial(_run_all, frozen.programs, setup.settings.doors),
        )
    folder, differences = path.parent if path.is_file() else path, _differences(frozen, setup)
    if (actions.sha256.hexdigest(), result.trajectory_sha256) == (
        frozen.actions_sha256,
        frozen.trajectory_sha256,
    ):
        return Rerun(result, differences, Agreement("", 0.0))
    if not differences and (folder / BAG_NAME).exists():
        motion = agreement(Recording.open(folder).events(), events, setup.robot.joints)
        if motion.divergence or motion.largest:
            return Rerun(result, differences, motion)
    return Rerun(result, differences, Agreement("their hashes, which do not say by how much", 0.0))


def _run_all(programs: Sequence[str], limits: DriveSettings, episode: RunningEpisode) -> None:
    with closing(Machine(episode, limits, stored=True)) as machine:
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
