"""How much the benchmark runs, and on which seeds."""

from dataclasses import dataclass

from arm_harness.errors import BadInput

TASKS = ("lift", "stack", "sort", "insert")
CARRYING_TASK = "weave"
"""Its faults lie between the changes of the gripper."""
TUNING_ENVS = (
    "metaworld:drawer-open",
    "metaworld:pick-place",
    "metaworld:peg-insert-side",
    "metaworld:box-close",
    "metaworld:coffee-push",
)
OTHER_ENVS = (
    "metaworld:dial-turn",
    "metaworld:button-press-topdown",
    "metaworld:coffee-pull",
    "metaworld:pick-out-of-hole",
    "metaworld:plate-slide-back",
)
"""Chosen by bench/metaworld_tasks.py, which looks only at `never` and `always` on development seeds."""
DEVELOPMENT_SEED = 100
PUBLISHED_SEED = 15_000
LEARNING_SEED = 100_000
LAST_DEVELOPMENT_SEED = 9_999
BLOCK = 1_000
"""A run's layouts all lie within this many seeds of its first."""


@dataclass(frozen=True)
class Plan:
    tasks: tuple[str, ...] = TASKS
    first_seed: int = PUBLISHED_SEED
    envs: tuple[str, ...] = TUNING_ENVS + OTHER_ENVS
    layouts: int = 20
    """For each task, mode and store."""
    learning_episodes: int = 60
    stores: int = 3
    audit_runs: int = 10
    audits: int = 300

    def __post_init__(self) -> None:
        blocks = (
            (PUBLISHED_SEED, LEARNING_SEED - BLOCK),
            (DEVELOPMENT_SEED, LAST_DEVELOPMENT_SEED + 1 - BLOCK),
        )
        if not any(first <= self.first_seed <= last for first, last in blocks):
            published, development = (f"{first} to {last}" for first, last in blocks)
            raise BadInput(
                f"--first-seed {self.first_seed} would test on seeds that taught or tuned something; give "
                f"{published}, or {development} for development"
            )

    @property
    def seeds(self) -> range:
        return range(self.first_seed, self.first_seed + self.layouts)

    def learning_seeds(self, store: int) -> range:
        """Each block of layouts has its own, so that a published run's stores tuned nothing either."""
        first = LEARNING_SEED + self.first_seed + store * self.learning_episodes
        return range(first, first + self.learning_episodes)

    @property
    def study_task(self) -> str:
        return "stack" if "stack" in self.tasks else self.tasks[0]

    @property
    def is_published_size(self) -> bool:
        """Whether its verdicts are the protocol's own, or only a hint of them."""
        whole = Plan(tasks=self.tasks, first_seed=self.first_seed, layouts=max(self.layouts, Plan.layouts))
        return self == whole and set(self.tasks) == set(TASKS) and self.first_seed >= PUBLISHED_SEED


QUICK = Plan(first_seed=DEVELOPMENT_SEED, layouts=6, learning_episodes=10, stores=1, audit_runs=2, audits=30)
