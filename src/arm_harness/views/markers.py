"""What rviz and the live view show of an episode in 3D, as shapes that become standard messages.

An event only updates a few small values. Messages are built when somebody takes them.
"""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from arm_harness.control.chunk import Chunk, Receipt
from arm_harness.evidence.skips import verdict_of
from arm_harness.geometry import Floats
from arm_harness.harness import events
from arm_harness.robot.description import rpy_quat
from arm_harness.robot.kinematics import Kinematics
from arm_harness.robot.profile import Robot
from arm_harness.teacher.contract import Answer
from arm_harness.teacher.request import Request
from arm_harness.views import wording
from arm_harness.views.failure import outcome
from arm_harness.views.review_picture import ReviewPicture, lines_of
from arm_harness.views.terms import KINDS, Colour, kind_of_verdict
from arm_harness.views.traces import arm_colour, traces

MARKERS_TOPIC, PICTURE_TOPIC = "rviz/markers", "rviz/review_image"
COLOURS = {name: kind.colour for name, kind in KINDS.items()}
CUBE, LINE_STRIP, SPHERE_LIST, TEXT = 1, 4, 7, 9
ADD, DELETE, DELETE_ALL = 0, 2, 3
MAX_SEGMENTS = 200
"""Of the executed path. Beyond this the oldest is replaced."""
LINE_CHARACTERS = 70
_BEAD, _TEXT = 0.013, (0.014, 0.0, 0.036)
"""In lengths of the workspace. A text's x is the width of a space, which left at zero is about a metre."""
_LABEL_AT = (0.33, -0.11, -0.11)
"""Likewise, from the middle of its floor. That is in front of the table, where no arm hides the words."""
_TAG_M = (0.1, 0.0, 0.08)
"""From a tool to the name of its arm."""
_LINES = ("task", "stage", "why", "verdict", "hook", "recovery", "refused", "end")
_STATE_OF_VERDICT = {"approved": "approved", "shortened": "approved", "finished": "proposed"}
"""After any other verdict the proposal never runs, so it looks blocked beside what replaces it."""
_ROUTES = {"release": "released", "background": "released", "reuse": "reused", "block": "blocked"}


@dataclass(frozen=True, eq=False)
class Shape:
    """One marker in the base frame. A line or a list of spheres with too few finite points deletes it."""

    namespace: str
    _: KW_ONLY
    id: int = 0
    kind: int
    colour: Colour
    size_m: tuple[float, float, float]
    points_m: Floats = field(default_factory=lambda: np.zeros((0, 3)))
    at_m: tuple[float, ...] = (0.0, 0.0, 0.0)
    quat: tuple[float, ...] = (0.0, 0.0, 0.0, 1.0)
    text: str = ""
    opacity: float = 1.0

    def fields(self, header: dict[str, Any]) -> dict[str, Any]:
        """Of a visualization_msgs/Marker."""
        name = {"header": header, "ns": self.namespace, "id": self.id}
        points = self.points_m[np.isfinite(self.points_m).all(axis=1)].tolist()
        if len(points) < {LINE_STRIP: 2, SPHERE_LIST: 1}.get(self.kind, 0):
            return name | {"action": DELETE}
        return name | {
            "type": self.kind,
            "action": ADD,
            "pose": {"position": _named("xyz", self.at_m), "orientation": _named("xyzw", self.quat)},
            "scale": _named("xyz", self.size_m),
            "color": _named("rgba", (*(part / 255 for part in self.colour), self.opacity)),
            "points": [{"x": x, "y": y, "z": z} for x, y, z in points],
            "text": self.text,
        }


def framing(robot: Robot) -> tuple[Floats, float]:
    """The middle of the floor of all the arms' workspaces, and their greatest length, in metres."""
    limits = [arm.limits for arm in robot.by_arm.values()]
    low_m = np.min([each.workspace_low_m for each in limits], axis=0)
    high_m = np.max([each.workspace_high_m for each in limits], axis=0)
    return np.append((low_m + high_m)[:2] / 2, low_m[2]), float(np.max(high_m - low_m))


class Markers:
    """A listener. `shapes` is the whole scene, and `picture` the latest review."""

    def __init__(self, robot: Robot | None) -> None:
        arms = robot.by_arm.values() if robot else ()
        self._kinematics = [Kinematics(arm) for arm in arms]
        self._last_joints = np.cumsum([len(arm.joints) for arm in arms])
        self._obstacles = robot.limits.obstacles if robot else ()
        middle_m, length_m = framing(robot) if robot else (np.zeros(3), 1.0)
        self._label_m = tuple(middle_m + np.multiply(_LABEL_AT, length_m))
        self._bead_m, self._text_m = _BEAD * length_m, (_TEXT[0] * length_m, 0.0, _TEXT[2] * length_m)
        self.shapes: dict[tuple[str, int], Shape] = {}
        self.picture: ReviewPicture | None = None
        self._proposal: Chunk | None
        self._clear()

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.Started():
                self._start(event)
            case events.Proposal(chunk):
                self._proposal = chunk
                self._draw("proposal", chunk, "proposed")
            case events.Decision():
                self._decide(event)
            case Request():
                self._ask(event)
            case Answer():
                self._answer(event)
            case events.Command():
                self._command(event)
            case Receipt():
                self._follow(event)
            case events.Braked():
                self._follow(event.receipt)
            case events.Reuse(_, node, origin, replaced):
                self._judge("reused", f"reused {origin} node {node} for {replaced}")
            case events.Intervention(chunk_id, hook, effect, detail) if effect != "began":
                self._hooked_id = chunk_id
                self._say("hook", f"{hook}: {effect} {detail}")
            case events.Recovery(rung, fault):
                self._say("recovery", "" if rung == "cleared" else f"{rung}: {fault}")
            case events.Result():
                self._say("end", f"{outcome(event.success)}, {event.end_reason}")

    def _clear(self) -> None:
        self.shapes.clear()
        self._lines: dict[str, str] = {}
        self._proposal = None
        self._running: Chunk | None = None
        self._state = self._basis = "proposed"
        self._tools_m: dict[int, Floats] = {}
        self._segments = self._hooked_id = 0

    def _start(self, started: events.Started) -> None:
        self._clear()
        failures_m = np.reshape(started.failures_m, (-1, 3)).astype(float)
        self._put(
            Shape(
                "failures",
                kind=SPHERE_LIST,
                colour=COLOURS["blocked"],
                size_m=(0.02,) * 3,
                points_m=failures_m,
                opacity=0.6,
            )
        )
        for index, each in enumerate(self._obstacles):
            box = Shape(
                "obstacles", id=index, kind=CUBE, colour=(150, 150, 150), size_m=each.size_m, opacity=0.4
            )
            self._put(replace(box, at_m=each.centre_m, quat=tuple(rpy_quat(*each.rpy_rad))))
        self._say("task", f"{started.task}, seed {started.seed}")

    def _decide(self, decision: events.Decision) -> None:
        self._erase("correction")
        if decision.chunk_id > self._hooked_id + 1:
            self._lines.pop("hook", None)
        self._say(
            "stage", f"{decision.stage} (trust {decision.trust:.2f})" if decision.stage else "unfamiliar"
        )
        self._say("why", wording.why_decided(decision))
        state = _ROUTES.get(decision.route, "proposed")
        self._judge(state, "asking the teacher" if state == "proposed" else state)

    def _ask(self, request: Request) -> None:
        proposed = traces(request.proposal, "proposed")
        self.picture = ReviewPicture(request.observation.images, proposed, "asking", "proposed")

    def _answer(self, answer: Answer) -> None:
        verdict = verdict_of(answer.reply)
        if verdict:
            shown = _STATE_OF_VERDICT.get(kind_of_verdict(verdict.decision, verdict.fits_goal), "blocked")
            text = ": ".join(filter(None, (wording.decided(verdict), verdict.evidence)))
            self._say("stage", verdict.stage)
        elif answer.reply:
            shown, text = "driven", answer.reply.kind
        else:
            shown, text = "blocked", f"no answer: {answer.error}"
        self._judge(shown, text)
        if self.picture:
            judged = tuple(replace(each, kind=shown) for each in self.picture.traces)
            self.picture = ReviewPicture(self.picture.images, judged, text, shown)

    def _command(self, command: events.Command) -> None:
        chunk, self._basis = command.chunk, command.basis
        self._running, self._state = chunk, command.basis
        own = chunk.source == "student"
        self._draw("proposal" if own else "correction", chunk, command.basis)
        if own:
            self._proposal = None  # a review that ends while it runs must not recolour it
        elif self.picture and command.basis in ("corrected", "driven"):
            drawn = (*self.picture.traces[:MAX_SEGMENTS], *traces(chunk, command.basis))
            self.picture = replace(self.picture, traces=drawn, kind=command.basis)
        self._say("refused", "")

    def _follow(self, receipt: Receipt) -> None:
        for index, (arm, travelled_m) in enumerate(
            zip(receipt.measured, self._travelled(receipt), strict=False)
        ):
            path_m = np.concatenate((self._tools_m.get(index, travelled_m[:0]), travelled_m))
            line = Shape("executed", kind=LINE_STRIP, colour=COLOURS[self._basis], size_m=(0.003, 0, 0))
            self._put(replace(line, id=self._segments % MAX_SEGMENTS, points_m=path_m))
            self._segments += 1
            self._tools_m[index] = path_m[-1:]
            if arm.name:
                tag = Shape("arms", id=index, kind=TEXT, colour=arm_colour(index), size_m=self._text_m)
                self._put(replace(tag, text=_wrapped(arm.name), at_m=tuple(path_m[-1] + _TAG_M)))
        if receipt.refusal and self._running:
            self._state = "blocked"
            namespace = "proposal" if self._running.source == "student" else "correction"
            self._draw(namespace, self._running, "blocked")
            self._say("refused", str(receipt.refusal))

    def _travelled(self, receipt: Receipt) -> list[Floats]:
        """For each arm. A receipt starts with two ticks of the chunk before, so colours change that early."""
        if not self._kinematics:
            return [arm.tool.position_m[None] for arm in receipt.measured]
        if not len(receipt.joints_rad):
            return []
        joints_rad = np.hsplit(receipt.joints_rad, self._last_joints)
        return [each.tool_positions(own) for each, own in zip(self._kinematics, joints_rad, strict=False)]

    def _judge(self, state: str, text: str) -> None:
        self._state = state
        self._draw("proposal", self._proposal, state)
        self._say("verdict", text)

    def _draw(self, namespace: str, chunk: Chunk | None, state: str) -> None:
        """Beads, and not a line, so that a chunk that stands still shows too."""
        beads = Shape(namespace, kind=SPHERE_LIST, colour=COLOURS[state], size_m=(self._bead_m,) * 3)
        for index, trace in enumerate(traces(chunk, state)):
            self._put(replace(beads, id=index, points_m=trace.positions_m))

    def _erase(self, namespace: str) -> None:
        for shape in list(self.shapes.values()):
            if shape.namespace == namespace and len(shape.points_m):
                self._put(replace(shape, points_m=shape.points_m[:0]))

    def _say(self, key: str, text: str) -> None:
        self._lines[key] = _wrapped(f"{key}: {text}") if text else ""
        text = "\n".join(filter(None, map(self._lines.get, _LINES)))
        label = Shape("label", kind=TEXT, colour=COLOURS[self._state], size_m=self._text_m, text=text)
        self._put(replace(label, at_m=self._label_m))

    def _put(self, shape: Shape) -> None:
        self.shapes[shape.namespace, shape.id] = shape


def _wrapped(text: str) -> str:
    return "\n".join(lines_of(text, LINE_CHARACTERS))


def _named(names: str, values: tuple[float, ...]) -> dict[str, float]:
    return dict(zip(names, map(float, values), strict=True))
