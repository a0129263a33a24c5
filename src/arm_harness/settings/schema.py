"""The root of the settings. The sections live beside it, one file for each part of the harness."""

from typing import Literal

from pydantic import Field, model_validator

from arm_harness.settings.drive import DriveSettings, WorkspaceSettings
from arm_harness.settings.env_rules import check_env
from arm_harness.settings.envs import Env, EnvSettings
from arm_harness.settings.evidence import EvidenceSettings, LiveSettings
from arm_harness.settings.evolve import EvolveSettings
from arm_harness.settings.files import Section, UserPath
from arm_harness.settings.hardware import HardwareSettings
from arm_harness.settings.reuse import BackgroundSettings, ReuseSettings
from arm_harness.settings.review import (
    MAX_LOSS,
    MODE_FORMS,
    GateSettings,
    MaxLoss,
    RecoverySettings,
    Review,
    ReviewMode,
    RiskSettings,
    TrustSettings,
)
from arm_harness.settings.serve import ServeSettings
from arm_harness.settings.student import LeRobotSettings, MendSettings, StudentSettings
from arm_harness.settings.teacher import TeacherSettings


class Settings(Section):
    task: UserPath = "stack"
    """A shipped task or your own file."""
    robot: UserPath = "panda"
    """A shipped robot profile or your own file. A task may name another default."""
    env: Env = ""
    """A foreign world to run in place of the task and the robot: `metaworld:TASK` or `gym:ID`."""
    episodes: int = Field(10, ge=1, le=1_000_000)
    """How many episodes to run."""
    seed: int = Field(0, ge=0, lt=2**31)
    """The first episode's seed. Episode i uses this plus i."""
    review: Review = Field("learned", description=f"One of {', '.join(f'`{each}`' for each in MODE_FORMS)}.")
    max_loss: MaxLoss = MAX_LOSS
    """The points of success that `learned` may give up, against reviewing everything."""
    simulated: bool = False
    """The world behind `serve` is a simulation, so its successes may make the arbiter less careful."""
    drive: Literal["student", "tools", "programs", "both"] = "student"
    """Who commands the arm."""
    program: UserPath = ""
    """A program of your own to run instead."""
    patch: UserPath = ""
    """A file of hooks."""
    success: UserPath = ""
    """Your own scoring function, `file.py:name`, or `none`. By default the simulator or operator scores."""
    grade: bool = False
    """Have the teacher grade the last pictures of each episode that nobody scores."""
    budget: float | None = Field(None, ge=0, le=1_000_000)
    """The most that the whole run may spend on calls, in US dollars."""
    resume: bool = False
    """Go on with the latest run in `out` that has these settings."""
    frozen: bool = False
    """Read experience without changing it."""
    shadow: bool = False
    """Also ask the teacher about each skipped chunk, with no effect on the run."""
    disturb: float = Field(0.0, ge=0, le=1)
    """The share of episodes that get one mishap."""
    transport: Literal["ros", "local"] = "ros"
    """Five ROS 2 processes, or the same objects in this one."""
    realtime: bool = False
    """Run physics on the wall clock instead of in lockstep."""
    view: bool = False
    """Show the run live in a browser."""
    store: UserPath = "runs/experience"
    """The folder of the experience store."""
    out: UserPath = "runs/episodes"
    """The folder that gets each episode's evidence."""

    student: StudentSettings = StudentSettings()
    mend: MendSettings = MendSettings()
    teacher: TeacherSettings = TeacherSettings()
    gates: GateSettings = GateSettings()
    trust: TrustSettings = TrustSettings()
    recovery: RecoverySettings = RecoverySettings()
    reuse: ReuseSettings = ReuseSettings()
    background: BackgroundSettings = BackgroundSettings()
    risk: RiskSettings = RiskSettings()
    doors: DriveSettings = DriveSettings()
    workspace: WorkspaceSettings = WorkspaceSettings()
    evidence: EvidenceSettings = EvidenceSettings()
    live: LiveSettings = LiveSettings()
    evolve: EvolveSettings = EvolveSettings()
    hardware: HardwareSettings = HardwareSettings()
    serve: ServeSettings = ServeSettings()
    envs: EnvSettings = EnvSettings()
    lerobot: LeRobotSettings = LeRobotSettings()

    @model_validator(mode="after")
    def _parts_agree(self) -> "Settings":
        check_env(self)
        if self.transport == "local" and self.on_wall_clock:
            raise ValueError("the wall clock needs --transport ros; local runs are in lockstep")
        if self.workspace.policy and self.teacher.provider != "builtin":
            raise ValueError("workspace.policy is for the built-in teacher; a model decides for itself")
        if self.hardware.enabled and self.simulated:
            raise ValueError("simulated cannot be set on hardware")
        if self.hardware.enabled and self.gates.off:
            raise ValueError("gates.off is for ablations in simulation, and is refused on hardware")
        return self

    @property
    def on_wall_clock(self) -> bool:
        return self.realtime or self.hardware.enabled

    @property
    def mode(self) -> ReviewMode:
        return ReviewMode.parse(self.review)

    @property
    def asks_teacher(self) -> bool:
        return self.mode.name != "never" or self.shadow
