"""Where a patch can step into the loop. This one, the default, does nothing."""

from dataclasses import dataclass

from arm_harness.control.chunk import Chunk, Receipt
from arm_harness.teacher.request import Hint


@dataclass(frozen=True, eq=False)
class Screening:
    """The chunk to go on with. `blocked` says why it must not run; `review` asks for a review of it."""

    chunk: Chunk
    blocked: str = ""
    review: bool = False


class Hooks:
    def hints(self, stage: str, *, for_review: bool) -> tuple[Hint, ...]:
        """Called before each proposal and each review."""
        return ()

    def screen(self, chunk: Chunk, stage: str) -> Screening:
        return Screening(chunk)

    def after(self, receipt: Receipt, stage: str) -> str:
        """A fault, to start a recovery, or an empty string."""
        return ""

    def close(self) -> None:
        """The episode is over."""
