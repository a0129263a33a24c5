"""`arm-harness doctor`"""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Option

from arm_harness.cli import options
from arm_harness.errors import BadInput, Fault, unknown_name
from arm_harness.settings.load import load_settings

SKIPPABLE = ("student", "teacher")
MAX_SECONDS = 600


def doctor(
    robot: options.Robot = None,
    task: options.Task = None,
    config: options.Config = None,
    assignments: options.Set = None,
    wait: Annotated[float, Option(metavar="S", help="How long the driver may take to appear.")] = 5.0,
    listen: Annotated[float, Option(metavar="S", help="How long to measure rates and clocks.")] = 2.0,
    skip: Annotated[list[str] | None, Option(metavar="student|teacher", help="Send it no request.")] = None,
    as_json: options.Json = False,
) -> None:
    """Check a driver, its cameras, the student and the teacher, in this shell's ROS domain. Nothing moves."""
    from arm_harness.ros.starter import require_ros
    from arm_harness.run.setup import Setup

    for name in set(skip or ()) - set(SKIPPABLE):
        raise BadInput(unknown_name("--skip", name, SKIPPABLE))
    if not (0 < wait <= MAX_SECONDS and 0 < listen <= MAX_SECONDS):
        raise BadInput(f"--wait and --listen must be above 0 and at most {MAX_SECONDS} s")
    flags = {"robot": robot, "task": task, "transport": "ros", "hardware.enabled": True}
    setup = Setup.load(load_settings(config, flags, assignments or ()))
    require_ros()
    from arm_harness.ros.doctor.examination import examine

    failed = []
    for finding in examine(setup, wait, listen, skip or ()):
        # Names and errors come from other programs, and must not steer the terminal.
        detail, fix = ("".join(filter(str.isprintable, text)) for text in (finding.detail, finding.fix))
        line = f"{finding.level:5}{finding.check:18} {detail}" + (f"\n{'':24}-> {fix}" if fix else "")
        print(json.dumps(asdict(finding)) if as_json else line, flush=True)
        if finding.level == "fail":
            failed.append(finding.check)
    if failed:
        raise Fault(f"not ready to move: {', '.join(failed)}")
