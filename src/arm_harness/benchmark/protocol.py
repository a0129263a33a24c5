"""The sections of the benchmark, in order, and what a report says about the run itself."""

import platform
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from arm_harness import __version__
from arm_harness.benchmark import audits, driving, studies, worlds
from arm_harness.benchmark.findings import Findings
from arm_harness.benchmark.lab import Lab
from arm_harness.benchmark.ledger import code_digest
from arm_harness.run.teachers import teacher_identity
from arm_harness.teacher.prices import PRICED_AS
from arm_harness.views.terms import counted

SECTIONS: dict[str, Callable[[Lab], Findings]] = {
    "full": worlds.ours,
    "weave": worlds.carrying,
    "foreign": worlds.foreign,
    "disturbed": studies.disturbed,
    "dial": audits.bounds,
    "audits": audits.coverage,
    "doors": driving.driving,
    "workspace": driving.workspace,
    "gates": studies.gates,
    "wrong-teacher": studies.wrong_teacher,
    "chunks": studies.chunks,
}
WORLD_SECTIONS = ("full", "weave", "foreign")
"""These run unless others are named."""


def about(lab: Lab, command: str, on_cluster: bool) -> dict[str, Any]:
    return {
        "command": command,
        "release": __version__,
        "code": code_digest()[:12],
        "hardware": f"a Ray cluster of {lab.pool.workers} cores"
        if on_cluster
        else _hardware(lab.pool.workers),
        "plan": asdict(lab.plan),
        "settings": lab.base.model_dump(mode="json", exclude_defaults=True),
    }


def preface(lab: Lab, run: dict[str, Any]) -> str:
    plan = lab.plan
    lines = [
        f"```sh\n{run['command']}\n```\n",
        f"This is release {run['release']}, on {run['hardware']}.",
        f"Each task's {plan.layouts} layouts are seeds {plan.seeds[0]} to {plan.seeds[-1]}.",
        f"A store learned on {plan.learning_episodes} other layouts, and was then frozen.",
        f"`learned` pools {counted(plan.stores, 'store')}, and any other mode that learns has one.",
        "On our tasks the teacher is rule-based: no language model was called, and tokens are estimates."
        if lab.base.teacher.provider == "builtin"
        else f"The teacher is `{teacher_identity(lab.base)}`.",
        f"Each call is modelled at {lab.base.teacher.latency_s:g} s, and priced as `{PRICED_AS}`.",
        "Brackets hold 95% intervals.",
        "The longest unseen stretch is in steps, and all else is an episode's mean.",
    ]
    if not plan.is_published_size:
        lines.append("**This is not the published protocol, so its verdicts are only hints.**")
    return "\n".join(lines)


def _hardware(workers: int) -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    cores = "1 core" if workers == 1 else f"{workers} cores"
    return f"{cores} of {next(names, platform.machine())}, {platform.system()}"
