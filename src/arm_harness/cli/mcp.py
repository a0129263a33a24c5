"""`arm-harness mcp`."""

import os
from typing import Annotated

from typer import Option

from arm_harness.cli import options
from arm_harness.errors import BadInput
from arm_harness.run.setup import Setup
from arm_harness.settings.load import changed, flatten, load_settings
from arm_harness.settings.schema import Settings
from arm_harness.util.extras import require_extra

FIXED = {
    "episodes": 1,
    "drive": "programs",
    "env": "",
    "program": "",
    "patch": "",
    "teacher.provider": "python",
    "teacher.model": "arm_harness.serve.mcp.relay:Relay",
}
DEFAULTS = {"doors.max_calls": 1000, "teacher.timeout_s": 3600}

Seed = Annotated[int | None, Option(metavar="FIRST", help="The first episode's seed; 0 by default.")]
Transport = Annotated[
    str | None, Option(metavar="ros|local", help="local by default, and ros on the wall clock.")
]
Hardware = Annotated[bool, Option("--hardware", help="Drive the real arm that --robot names.")]


def mcp(
    task: options.Task = None,
    robot: options.Robot = None,
    seed: Seed = None,
    disturb: options.Disturb = None,
    transport: Transport = None,
    realtime: options.Realtime = None,
    real_arm: Hardware = False,
    out: options.Out = None,
    config: options.Config = None,
    assignments: options.Set = None,
) -> None:
    """Let an MCP client drive the simulated arm, over standard input and output."""
    flags = {name: value for name, value in locals().items() if name in Settings.model_fields}
    settings = load_settings(config, flags | {"hardware.enabled": real_arm or None}, assignments or ())
    settings = _for_a_client(settings, real_arm=real_arm)
    max_steps = Setup.load(settings).task.budgets.steps
    require_extra("mcp", "mcp")

    from arm_harness.serve.mcp.server import serve

    serve(settings, max_steps)


def _for_a_client(settings: Settings, *, real_arm: bool) -> Settings:
    chosen = flatten(settings.model_dump(exclude_unset=True))
    if settings.hardware.enabled != real_arm:
        raise BadInput("a real arm needs --hardware, and hardware.enabled in the settings must agree with it")
    if real_arm and "robot" not in chosen:
        raise BadInput("--hardware needs the arm's name: add --robot NAME")
    if real_arm and not os.environ.get("ROS_DOMAIN_ID"):
        # Whichever arm is in the default domain would be driven.
        raise BadInput(
            "--hardware needs ROS_DOMAIN_ID, even if it is 0. An MCP client does not pass your shell's on: "
            'put it under "env" in the server\'s entry'
        )
    unchanged = flatten(Settings().model_dump())
    for key, value in FIXED.items():
        if chosen.get(key, value) not in (value, unchanged[key]):
            raise BadInput(f"{key} does not go with mcp, where the client is the one who drives")
    defaults = DEFAULTS | {"transport": "ros" if real_arm or settings.realtime else "local"}
    return changed(settings, {key: value for key, value in defaults.items() if key not in chosen} | FIXED)
