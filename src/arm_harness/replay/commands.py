"""Reruns a recording's commands in fresh physics, with no student and no teacher."""

import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from pydantic import ValidationError

from arm_harness.control.chunk import Receipt
from arm_harness.errors import BadInput
from arm_harness.evidence.folder import SUMMARY_NAME
from arm_harness.evidence.reader import Recording
from arm_harness.evidence.summary import versions
from arm_harness.harness.events import Braked, Command
from arm_harness.harness.plant import Arm
from arm_harness.replay.differences import Move, agreement, moves
from arm_harness.robot.limits import HELD, TABLE
from arm_harness.robot.packages import find_file
from arm_harness.robot.profile import Robot
from arm_harness.run.setup import Setup
from arm_harness.settings.schema import Settings
from arm_harness.settings.task import Task
from arm_harness.util.files import first_error

_NOT_REPLAYABLE = {
    "realtime": "ran on the wall clock, where timing differs from run to run",
    "hardware": "ran on hardware, which physics cannot repeat",
    "foreign": "ran in another program's world, which our physics cannot repeat",
}


@dataclass(frozen=True)
class Replayed:
    """`difference` is empty if none is beyond rounding, and `verdict` then says how near the replay came."""

    difference: str
    verdict: str
    chunks: int
    ticks: int


def replay_commands(recording: Recording) -> Replayed:
    from arm_harness.worlds.sim.arm import LocalArm
    from arm_harness.worlds.sim.simulation import Simulation

    result = recording.summary.result
    with (
        recorded_setup(recording) as setup,
        closing(Simulation(setup.task, setup.robot, setup.settings.disturb)) as simulation,
    ):
        recorded = list(moves(recording.events()))
        if recorded and isinstance(recorded[-1], Command):
            recorded.pop()  # A crash or a stop came before its receipt, so there is nothing to compare with.
        simulation.reset(recording.summary.seed)
        arm = LocalArm(setup.robot, simulation)
        arm.begin()
        found = agreement(recorded, _rerun(recorded, arm), setup.robot.joints)
        arm.stop()
        success = simulation.outcome().success
    difference = found.divergence
    joints = [_receipt(each).joints_rad for each in recorded if not isinstance(each, Command)]
    if result and not difference:
        sha256 = hashlib.sha256(b"".join(each.astype("<f8").tobytes() for each in joints)).hexdigest()
        if sha256 != result.trajectory_sha256:
            difference = f"trajectory_sha256: recorded {result.trajectory_sha256}, replayed {sha256}"
        elif None not in (success, result.success) and success != result.success:
            difference = f"the verdict, success: recorded {result.success}, replayed {success}"
    chunks = sum(isinstance(each, Command) for each in recorded)
    return Replayed(difference, found.verdict, chunks, sum(map(len, joints)))


@contextmanager
def recorded_setup(recording: Recording) -> Iterator[Setup]:
    """The task, scene and robot as they were recorded, whatever has become of their files.

    Of the settings only `seed` and `disturb` are kept, since no other reaches the physics.
    """
    summary = recording.summary
    if summary.world in _NOT_REPLAYABLE:
        reason = _NOT_REPLAYABLE[summary.world]
        raise BadInput(f"{recording.folder} {reason}; only lockstep episodes replay, but any can be reported")
    next(recording.events(), None)
    try:
        task, robot = Task.model_validate(summary.task), Robot.model_validate(summary.robot)
        kept = {"seed": summary.seed, "disturb": summary.settings.get("disturb", 0.0), "transport": "local"}
        settings = Settings.model_validate(kept)
    except ValidationError as failure:
        raise BadInput(f"{recording.folder / SUMMARY_NAME} is damaged: {first_error(failure)}") from failure
    with tempfile.TemporaryDirectory() as folder:
        urdf = Path(folder, "robot.urdf")
        urdf.write_bytes(_with_meshes(recording, robot.urdf))
        robot = robot.described_by(urdf)
        if "table_z_m" not in summary.robot.get("limits", {}):
            robot = _as_gated_by_the_first_release(robot)
        if task.scene and not _holds(task.scene, recording.scene):
            scene = Path(folder, "scene.xml")
            scene.write_bytes(recording.scene)
            # The scene's meshes and textures are still looked for where they were.
            for beside in task.scene.parent.glob("*"):
                with suppress(FileExistsError):
                    Path(folder, beside.name).symlink_to(beside)
            task = task.model_copy(update={"scene": scene})
        yield Setup(settings, task, robot)


def _as_gated_by_the_first_release(robot: Robot) -> Robot:
    """0.1.0 checked neither the hand against the table, nor a held object."""
    description, limits, last_joint = robot.description, robot.limits, robot.chain()[-1]
    unchecked = [(link, TABLE) for link in description.links if last_joint in description.down_to(link)]
    unchecked += [(obstacle.name, HELD) for obstacle in limits.obstacles]
    limits = limits.model_copy(update={"may_touch": (*limits.may_touch, *unchecked)})
    return robot.model_copy(update={"limits": limits})


def changed_versions(recording: Recording) -> str:
    """What may have caused a difference that is beyond rounding."""
    now = versions()
    changed = {name: was for name, was in recording.summary.versions.items() if now.get(name) != was}
    return ", ".join(f"{name} was {was}, is {now.get(name, 'absent')}" for name, was in changed.items())


def _receipt(move: Move) -> Receipt:
    assert not isinstance(move, Command)
    return move.receipt if isinstance(move, Braked) else move


def _rerun(recorded: Sequence[Move], arm: Arm) -> Iterator[Move]:
    for move in recorded:
        if isinstance(move, Command):
            yield move
            yield arm.execute(move.chunk)
        elif isinstance(move, Braked):
            yield Braked(arm.brake())


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data


def _with_meshes(recording: Recording, original: Path) -> bytes:
    """The recorded URDF. Meshes are not recorded, so they are looked for from where the original stood."""
    try:
        urdf = ElementTree.fromstring(recording.urdf)
    except ElementTree.ParseError as error:
        raise BadInput(f"{recording.folder} has no usable URDF: {error}") from error
    for mesh in urdf.iter("mesh"):
        with suppress(BadInput):
            mesh.set("filename", f"file://{find_file(mesh.get('filename', ''), original)}")
    return bytes(ElementTree.tostring(urdf))
