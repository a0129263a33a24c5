"""The built-in teacher's use of the workspace. All that it knows of the past is in the request.

What an operation would say is fixed here. When to use one is a `Chooser`'s decision: the rule, or a policy.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from arm_harness.brief import Brief, Placement
from arm_harness.teacher.builtin.aim import Aim, Locate, Lost
from arm_harness.teacher.replies import WorkspaceOp
from arm_harness.teacher.request import NOTED, Request

Move: TypeAlias = Literal["act", "track", "commit", "recall", "note"]
_HIDING = re.compile(r"\b(hide|hides|hidden|cover|covers|covered)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Situation:
    """What the choice of an operation may depend on. "It" is the first pad not in Belief, or the last."""

    offered: tuple[str, ...]
    at_start: bool
    warned: bool
    in_sight: bool
    believed: bool
    lost: bool
    progress_stale: bool
    recalled: bool
    noted: bool
    ending: bool


Chooser: TypeAlias = Callable[[Situation], Move]


def by_rule(situation: Situation) -> Move:
    """A diligent user of the workspace, once it has a reason to be."""
    wanted: dict[Move, bool] = {
        "recall": situation.at_start and not situation.recalled,
        "track": situation.warned and situation.in_sight and not situation.believed,
        "commit": situation.warned and situation.progress_stale,
        "note": not situation.noted and (situation.lost or (situation.believed and situation.ending)),
    }
    return next((op for op, wants in wanted.items() if wants and op in situation.offered), "act")


def pads(brief: Brief) -> list[str]:
    """The targets that can be covered. Without one, the workspace has nothing to offer these rules."""
    return [goal.target for goal in brief.goals if goal.target and brief.thing(goal.target).shape == "pad"]


class Memory:
    def __init__(self, request: Request, see: Locate) -> None:
        self._request, self._see, self._pads = request, see, pads(request.brief)
        self._believed = {each.key: each.position_m for each in request.workspace if each.part == "belief"}
        self._experience = [each for each in request.workspace if each.part == "experience"]

    def locate(self, name: str) -> Placement | None:
        """Belief comes before sight: a pad cannot move, and one half covered is seen in the wrong place."""
        if name not in self._pads:
            return self._see(name)
        position_m = self._believed.get(name)
        if position_m:
            return Placement(np.array(position_m), 0.0)
        usual = (each.position_m for each in self._experience if (each.key, each.text) == ("places", name))
        guess_m = next(usual, ())
        return self._see(name) or (Placement(np.array(guess_m), 0.0) if guess_m else None)

    def operation(self, aim: Aim | Lost, choose: Chooser) -> WorkspaceOp | None:
        """None to get on with the task."""
        if not (self._pads and self._request.workspace_ops):
            return None
        pad = next((name for name in self._pads if name not in self._believed), self._pads[-1])
        seen, subgoal = self._see(pad), _subgoal(aim)
        situation = self._situation(pad, aim, subgoal)
        match choose(situation):
            case "track" if seen:
                position_m = tuple(round(each, 4) for each in seen.position_m.tolist())
                return WorkspaceOp("track", pad, "its centre", position_m)
            case "track":
                return WorkspaceOp("track", pad, "")
            case "commit":
                return WorkspaceOp("commit", *subgoal)
            case "recall":
                return WorkspaceOp("recall", "", " ".join(self._pads))
            case "note":
                kind = "mistakes" if situation.lost else "task"
                return WorkspaceOp("note", kind, f"{pad} gets hidden, so track it at the first look")
            case _:
                return None

    def _situation(self, pad: str, aim: Aim | Lost, subgoal: tuple[str, str]) -> Situation:
        request = self._request
        told = [*request.brief.instruction.split("."), *(each.text for each in self._experience)]
        name = re.compile(rf"\b{re.escape(pad).replace('_', '[_ ]')}\b", re.IGNORECASE)
        committed = [(each.key, each.text) for each in request.workspace if each.part == "progress"]
        in_sight = self._see(pad) is not None
        return Situation(
            offered=request.workspace_ops,
            at_start=request.last is None,
            warned=any(_HIDING.search(sentence) and name.search(sentence) for sentence in told),
            in_sight=in_sight,
            believed=pad in self._believed,
            lost=not in_sight and pad not in self._believed,
            progress_stale=subgoal not in committed,
            recalled=any(each.key != NOTED for each in self._experience),
            noted=any(each.key == NOTED for each in self._experience),
            ending=isinstance(aim, Lost) or aim.last,
        )


def _subgoal(aim: Aim | Lost) -> tuple[str, str]:
    if isinstance(aim, Lost):
        return "task", "stuck"
    return f"goal {aim.goal + 1}", "done" if aim.last else "delivering" if aim.holding else "fetching"
