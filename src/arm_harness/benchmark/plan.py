"""How much the benchmark runs, and on which seeds."""

from dataclasses import dataclass

from arm_harness.errors import BadInput
from arm_harness.evolve.student.demonstrator import FIRST_SEED as TRAINING_SEED

TASKS = ("lift", "stack", "sort", "insert")
CARRYING_TASK = "weave"
"""Its faults lie between the changes of the gripper. It tuned nothing."""
TUNING_ENVS = ("metaworld:drawer-open", "metaworld:pick-place", "metaworld:peg-insert-side")
OTHER_ENVS = (
    "metaworld:dial-turn",
    "metaworld:coffee-push",
    "metaworld:button-press-topdown",
    "metaworld:coffee-pull",
    "metaworld:box-close",
    "metaworld:pick-out-of-hole",
    "metaworld:plate-slide-back",
)
"""Chosen by bench/metaworld_tasks.py, which looks only at `never` and `always` on development seeds."""
DEVELOPMENT_SEED = 100
CALIBRATION_SEED = 9_900
PUBLISHED_SEED = 10_000
BLOCK = 1_000
"""A run's layouts all lie within this many seeds of its first."""


@dataclass(frozen=True)
class Plan:
    tasks: tuple[str, ...] = TASKS
    first_seed: int = PUBLISHED_SEED
    envs: tuple[str, ...] = TUNING_ENVS + OTHER_ENVS
    layouts: int = 40
    """For each task and headline mode."""
    side_layouts: int = 20
    curve_layouts: int = 20
    door_layouts: int = 20
    calibration_layouts: int = 10
    calibration_rounds: int = 2
    learning_episodes: int = 30
    audit_runs: int = 10
    audits: int = 300

    def __post_init__(self) -> None:
        develops = DEVELOPMENT_SEED <= self.first_seed <= CALIBRATION_SEED - BLOCK
        if not develops and not PUBLISHED_SEED <= self.first_seed <= TRAINING_SEED - BLOCK:
            raise BadInput(
                f"--first-seed {self.first_seed} would test on seeds that taught or tuned something; give "
                f"{PUBLISHED_SEED} to {TRAINING_SEED - BLOCK}, or {DEVELOPMENT_SEED} to "
                f"{CALIBRATION_SEED - BLOCK} for development"
            )

    def seeds(self, count: int) -> range:
        return range(self.first_seed, self.first_seed + count)

    @property
    def calibration_seeds(self) -> range:
        return range(CALIBRATION_SEED, CALIBRATION_SEED + self.calibration_layouts)

    @property
    def study_task(self) -> str:
        return "stack" if "stack" in self.tasks else self.tasks[0]

    @property
    def is_published_size(self) -> bool:
        """Whether its verdicts are the protocol's own, or only a hint of them."""
        whole = Plan(tasks=self.tasks, first_seed=self.first_seed, layouts=max(self.layouts, Plan.layouts))
        return self == whole and set(self.tasks) == set(TASKS) and self.first_seed >= PUBLISHED_SEED


QUICK = Plan(
    first_seed=DEVELOPMENT_SEED,
    layouts=6,
    side_layouts=4,
    curve_layouts=2,
    door_layouts=4,
    calibration_layouts=3,
    calibration_rounds=1,
    learning_episodes=10,
    audit_runs=2,
    audits=30,
)
