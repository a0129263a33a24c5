"""The flags that several commands share. None means that the flag was not given."""

from pathlib import Path
from typing import Annotated

from typer import Option

from arm_harness.settings.review import MODE_FORMS

Task = Annotated[str | None, Option(metavar="NAME|FILE", help="The task; stack by default.")]
Tasks = Annotated[
    list[str] | None,
    Option("--task", metavar="NAME|FILE", help="The task; stack by default. Give several to run each."),
]
Robot = Annotated[str | None, Option(metavar="NAME|FILE", help="The arm; panda by default.")]
Env = Annotated[
    str | None, Option(metavar="WORLD", help="A foreign world instead: metaworld:TASK or gym:ID.")
]
Episodes = Annotated[int | None, Option(metavar="N", help="How many episodes; 10 by default.")]
Seed = Annotated[int | None, Option(metavar="FIRST", help="Episode i uses seed FIRST + i.")]
Review = Annotated[
    str | None,
    Option(metavar="MODE", help=f"One of {', '.join(MODE_FORMS)}. By default learned."),
]
Drive = Annotated[str | None, Option(metavar="WHO", help="student (default), tools, programs or both.")]
Program = Annotated[str | None, Option(metavar="FILE", help="Run your own program.")]
Patch = Annotated[str | None, Option(metavar="FILE", help="Load a patch of hooks.")]
Budget = Annotated[
    float | None, Option(metavar="USD", help="The most that the whole run may spend on calls.")
]
Resume = Annotated[
    bool | None, Option("--resume", help="Go on in the same --out: its numbering, seeds and spending.")
]
Grade = Annotated[bool | None, Option("--grade", help="Have the teacher grade episodes that nobody scores.")]
MaxLoss = Annotated[
    float | None,
    Option(metavar="POINTS", help="Success to give up against reviewing everything; 2 by default."),
]
Frozen = Annotated[bool | None, Option("--frozen", help="Read experience without changing it.")]
Shadow = Annotated[
    bool | None, Option("--shadow", help="Also ask about skipped chunks, to count missed faults.")
]
Disturb = Annotated[float | None, Option(metavar="P", help="The share of episodes that get a mishap.")]
Transport = Annotated[
    str | None, Option(metavar="ros|local", help="Five ROS 2 processes (default), or this one.")
]
Realtime = Annotated[bool | None, Option("--realtime", help="Run physics on the wall clock.")]
View = Annotated[bool | None, Option("--view", help="Show the run live in a browser.")]
Video = Annotated[bool, Option("--video", help="Write an MP4 of the episode into its folder.")]
Store = Annotated[str | None, Option(metavar="DIR", help="The experience store; runs/experience by default.")]
Out = Annotated[str | None, Option(metavar="DIR", help="Where evidence goes; runs/episodes by default.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="A YAML file of settings.")]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one setting. May repeat.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line on standard output.")]
Workers = Annotated[
    int | None, Option(metavar="N", min=1, max=1024, help="Processes; one a core by default.")
]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Ray cluster at HOST:PORT instead.")]
