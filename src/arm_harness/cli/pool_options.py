"""The flags of every command that runs rollouts."""

from typing import Annotated

from typer import Option

Workers = Annotated[
    int | None, Option(metavar="N", min=1, max=1024, help="Processes; one a core by default.")
]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Ray cluster at HOST:PORT instead.")]
