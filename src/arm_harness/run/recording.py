"""Opens an episode's evidence folder, with the summary of what is about to run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from arm_harness.errors import BadInput
from arm_harness.evidence.folder import new_folder
from arm_harness.evidence.recorder import Recorder
from arm_harness.evidence.summary import VERSION, Summary, World, portable, versions
from arm_harness.harness.events import Listener
from arm_harness.run.setup import AnySetup
from arm_harness.views.marker_track import MarkerTrack


@contextmanager
def recording(
    setup: AnySetup, identity: str, seed: int, stored_episodes: int | None = None
) -> Iterator[tuple[str, list[Listener]]]:
    """The episode's new folder and its listeners. Both are empty when evidence is turned off."""
    evidence, robot = setup.settings.evidence, setup.robot
    if not evidence.enabled:
        yield "", []
        return
    out = Path(setup.settings.out)
    try:
        folder = new_folder(out, setup.task.name, seed)
        recorder = Recorder(
            folder,
            begin_summary(setup, identity, seed, stored_episodes),
            robot=robot,
            scene=setup.task.scene,
            make_markers=partial(MarkerTrack, robot=robot) if robot and evidence.markers else None,
        )
    except OSError as error:
        cause = "it is a file" if out.is_file() else error.strerror
        raise BadInput(f"cannot record under {out}: {cause}") from error
    try:
        yield str(folder), [recorder]
    finally:
        recorder.close()


def begin_summary(setup: AnySetup, identity: str, seed: int, stored_episodes: int | None) -> Summary:
    settings, task, robot = setup.settings, setup.task, setup.robot
    return Summary(
        format="arm-harness-episode",
        version=VERSION,
        started=datetime.now(UTC),
        name=task.name,
        seed=seed,
        world=_world(setup),
        step_s=setup.step_s,
        stored_episodes=stored_episodes,
        versions=versions(),
        identity=json.loads(identity),
        settings=settings.model_dump(mode="json"),
        task=task.model_dump(mode="json") | {"student": portable(task.student)},
        robot=robot.model_dump(mode="json") | {"urdf": portable(robot.urdf)} if robot else {},
    )


def _world(setup: AnySetup) -> World:
    if setup.robot is None:
        return "foreign"
    if setup.settings.hardware.enabled:
        return "hardware"
    return "lockstep" if setup.lockstep else "realtime"
