"""A foreign world as the episode loop sees it: an arm that runs rows, and a world that scores them."""

from arm_harness.control.chunk import Chunk, Receipt, Setpoint
from arm_harness.errors import EpisodeOver, StudentError, TeacherError
from arm_harness.harness.plant import Outcome
from arm_harness.observation import ArmState, CameraImage, Observation
from arm_harness.student.space import ForeignSpace
from arm_harness.worlds.envs.world import ForeignWorld


class WorldPlant:
    """The world stands still between chunks. Without `render`, observations have no pictures."""

    def __init__(self, world: ForeignWorld, *, render: bool, space: ForeignSpace) -> None:
        self._world, self._render, self._space = world, render, space
        self._tick = 0
        self._has_ended = False
        self._images: tuple[CameraImage, ...] = ()

    def reset(self, seed: int) -> None:
        self._world.reset(seed)
        self._tick, self._images, self._has_ended = 0, (), False

    def begin(self) -> Setpoint:
        return Setpoint(0, self._arms())

    def observe(self) -> Observation:
        world = self._world
        if world.latest and world.latest.ended:
            self._end_once()
        if self._render and not self._images:
            self._images = self._space.placed(world.render())
        return Observation(
            id=0,
            tick=self._tick,
            stamp_ns=round(self._tick * world.step_s * 1e9),
            arms=self._arms(),
            images=self._images,
            state=world.state.copy(),
            instruction=world.instruction(),
        )

    def _arms(self) -> tuple[ArmState, ...]:
        return self._space.arms(self._world.state)

    def _end_once(self) -> None:
        """After the loop has ended, a scoring function may still look at how the world was left."""
        out_of_steps = self._tick == self._world.max_steps  # The loop counts those itself.
        if not (self._has_ended or out_of_steps):
            self._has_ended = True
            raise EpisodeOver("finished")

    def execute(self, chunk: Chunk) -> Receipt:
        self._check(chunk)
        run = self._world.step(self._space.rows_to_send(chunk, self._arms()))
        self._tick += len(run.rows)
        self._images = ()
        arms = self._arms()
        commanded = Setpoint(self._tick, self._space.commanded(arms, run.rows))
        return Receipt(chunk.id, len(run.rows), commanded, arms, joints_rad=run.states)

    def _check(self, chunk: Chunk) -> None:
        world, rows = self._world, chunk.rows
        fault = StudentError if chunk.source == "student" else TeacherError
        given, needed = rows.shape[1], len(world.low)
        if given != needed:
            raise fault(f"the {chunk.source}'s rows have {given} columns, but {world.name} takes {needed}")
        unknown = rows[(rows.round() < world.low) | (rows.round() > world.high)]
        if world.whole and unknown.size:
            raise fault(f"the {chunk.source}'s rows hold {unknown[0]:g}, which is no action of {world.name}")

    def brake(self) -> Receipt:
        raise AssertionError("a foreign world is never moving between chunks")

    def stop(self) -> None:
        pass

    def outcome(self) -> Outcome:
        latest = self._world.latest
        return Outcome(latest.success if latest else False)
