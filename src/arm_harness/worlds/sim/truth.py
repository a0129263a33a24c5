"""What only the simulator knows. It scores episodes and labels demonstrations, and reaches no decision."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from arm_harness.brief import WALL_M, Brief, Goal, Placement, Thing
from arm_harness.geometry import Floats

UPRIGHT_COS = math.cos(math.radians(15))
TOPPLED_COS = math.cos(math.radians(60))
RESTING_M = 0.003


class Truth:
    def __init__(self, model: Any, data: Any, brief: Brief, hands: Mapping[str, set[int]]) -> None:
        """`hands` has the bodies of each arm's fingers."""
        self._model, self._data, self._brief, self._hands = model, data, brief, hands
        self._fingers = {body for hand in hands.values() for body in hand}
        self._to_hand: list[Goal] = []
        self._table_z_m = brief.table_z_m or 0.0

    def placements(self) -> dict[str, Placement]:
        return {thing.name: self._placement(thing) for thing in self._brief.things}

    def reset(self) -> None:
        self._to_hand = [goal for goal in self._brief.goals if goal.is_handed]

    def watch(self) -> None:
        """Call this each tick. A thing has been handed over once both hands, and nothing else, held it."""
        for goal in list(self._to_hand):
            if self._touching(goal.thing) == {body for arm in goal.arms for body in self._hands[arm]}:
                self._to_hand.remove(goal)

    def fingers_on(self, name: str) -> int:
        return len(self._fingers & self._touching(name))

    def _touching(self, name: str) -> set[int]:
        bodies, own = self._model.geom_bodyid[self._data.contact.geom], self._model.body(name).id
        return set(bodies[(bodies == own).any(axis=1)].ravel().tolist()) - {own}

    def unmet(self) -> list[str]:
        unhanded = [f"{goal.thing} was not handed from {' to '.join(goal.arms)}" for goal in self._to_hand]
        return unhanded + [
            f"{goal.thing} is not {goal.relation_words} {goal.target}".strip()
            for goal in self._brief.goals
            if not self._met(goal)
        ]

    def irreversible(self) -> tuple[str, ...]:
        """What has happened to the goals' objects that this arm cannot undo."""
        events = []
        bins = [thing for thing in self._brief.things if thing.shape == "bin"]
        for goal in self._brief.goals:
            thing = self._brief.thing(goal.thing)
            if self._data.body(thing.name).xpos[2] < self._table_z_m - 0.02:
                events.append(f"{thing.name} fell off the table")
            elif self._has_toppled(thing, goal):
                events.append(f"{thing.name} toppled")
            wrong = (each for each in bins if each.name != goal.target and self._inside(thing, each))
            events += [f"{thing.name} fell into {each.name}" for each in wrong]
        return tuple(events)

    def _has_toppled(self, thing: Thing, goal: Goal) -> bool:
        must_stand = goal.relation == "standing" or (thing.is_round and goal.relation != "inside")
        is_down = self._axes(thing)[2, 2] < TOPPLED_COS and not self._placement(thing).upright
        return bool(must_stand and is_down)

    def _met(self, goal: Goal) -> bool:
        thing = self._brief.thing(goal.thing)
        at = self._placement(thing)
        bottom_m = at.position_m[2] - thing.size_m[2] / 2
        if goal.relation == "standing":
            return bool(at.upright and bottom_m > self._table_z_m - RESTING_M)
        if goal.relation == "lifted":
            is_high = bottom_m >= self._table_z_m + goal.height_m
            return bool(at.upright and is_high and self.fingers_on(thing.name) >= 2)
        target = self._brief.thing(goal.target)
        if self.fingers_on(thing.name):
            return False
        if goal.relation == "inside":
            return self._inside(thing, target)
        target_m = self._data.body(target.name).xpos
        if goal.relation == "seated":
            floor_m = target_m[2] - target.size_m[2] / 2 + WALL_M
            near = math.dist(at.position_m[:2], target_m[:2]) < 2 * goal.clearance_m
        else:
            floor_m = target_m[2] + target.size_m[2] / 2
            near = math.dist(at.position_m[:2], target_m[:2]) < max(target.size_m[:2]) * math.sqrt(0.5)
        return bool(near and at.upright and abs(bottom_m - floor_m) < RESTING_M)

    def _inside(self, thing: Thing, container: Thing) -> bool:
        offset_m = self._data.body(thing.name).xpos - self._data.body(container.name).xpos
        return bool((np.abs(offset_m @ self._axes(container)) < np.array(container.size_m) / 2).all())

    def _axes(self, thing: Thing) -> Floats:
        axes: Floats = self._data.body(thing.name).xmat.reshape(3, 3)
        return axes

    def _placement(self, thing: Thing) -> Placement:
        axes = self._axes(thing)
        # A box that has rolled onto a face like its bottom is as upright as it was.
        is_cube, up = thing.shape == "box" and len(set(thing.size_m)) == 1, int(np.argmax(np.abs(axes[2])))
        rolls = (
            thing.shape == "box"
            and thing.size_m[2] in thing.size_m[:2]
            and thing.size_m[up] == thing.size_m[2]
        )
        heading = axes[:, (up + 1) % 3 if is_cube else 2 if rolls and up == 0 else 0]
        upright = (abs(axes[2, up]) if rolls else axes[2, 2]) > UPRIGHT_COS
        position_m = self._data.body(thing.name).xpos.copy()
        return Placement(position_m, math.atan2(heading[1], heading[0]), bool(upright))
