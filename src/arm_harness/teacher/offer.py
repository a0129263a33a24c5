"""What a request lets a model answer. The instructions and the schema both follow from this alone."""

from dataclasses import dataclass

from arm_harness.teacher.pointing import SMALL_PX
from arm_harness.teacher.request import Request


@dataclass(frozen=True)
class Offer:
    """`posed` says that the tools' poses are known, and `calibrated` that some camera's is too.

    With `large` pictures, one view cannot show in which units a model points. `arms` names them, if there
    are several.
    """

    kinds: tuple[str, ...]
    decisions: tuple[str, ...]
    workspace_ops: tuple[str, ...]
    arms: tuple[str, ...]
    posed: bool
    calibrated: bool
    large: bool
    checkpoints: bool
    correction_steps: int
    error_m: float

    @staticmethod
    def of(request: Request) -> "Offer":
        observation = request.observation
        posed = bool(observation.arms)
        can_move = posed and not (request.proposal and request.proposal.opaque)
        return Offer(
            kinds=accepted_kinds(request),
            decisions=tuple(each for each in request.decisions if each != "correct" or can_move),
            workspace_ops=request.workspace_ops,
            arms=tuple(arm.name for arm in observation.arms) if len(observation.arms) > 1 else (),
            posed=posed,
            calibrated=posed and any(image.calibrated for image in observation.images),
            large=any(max(image.rgb.shape[:2]) > SMALL_PX for image in observation.images),
            checkpoints=bool(request.checkpoints),
            correction_steps=request.correction_steps,
            error_m=request.error_m,
        )

    @property
    def reviews(self) -> bool:
        return "verdict" in self.kinds or "graph" in self.kinds

    @property
    def drives(self) -> bool:
        return "primitives" in self.kinds or "program" in self.kinds


def accepted_kinds(request: Request) -> tuple[str, ...]:
    """The workspace is on offer exactly when one of its operations is."""
    kinds = tuple(kind for kind in request.accepts if kind != "workspace")
    return (*kinds, "workspace") if request.workspace_ops else kinds
