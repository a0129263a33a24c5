"""What to do next in a pick-and-place task, from where things are. It has no memory.

The built-in teacher calls this with what it perceives, and the demonstrator with simulator state.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from arm_harness.brief import WALL_M, Brief, Goal, Placement, Thing
from arm_harness.geometry import Floats, Pose, wrap
from arm_harness.observation import ArmState, arm_index
from arm_harness.teacher.builtin.meeting import Meeting, is_long, nearest_part_m
from arm_harness.teacher.builtin.obstacles import Obstacle, WayRound

Locate: TypeAlias = Callable[[str], Placement | None]

FINGERTIP_M = 0.008
GRASP_DEPTH_M = 0.02
CLEARANCE_M = 0.03
NEAR_M = 0.01
"""A chunk that comes this near to where parts can touch belongs to a stage of contact."""
PLAY_M = 0.012
"""How far along a long thing a grip may stray at no cost."""
MET_M, NEARLY_MET_M = 0.012, 0.04
"""A giver this near to the meeting is there. Anywhere within the second, the taker may start."""
BRING, TAKE, LET_GO, DELIVER = range(4)
"""The legs of a goal whose thing is handed over."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Aim:
    """Bring the tool to `target_m` at `yaw_rad`, travelling at `safe_z_m`, then close or open the gripper.

    Parts can touch from `engage_m` above the target, where the tool must be within `tolerance_m` sideways.
    The gripper may act up to `slack_m` above it. With `last`, arriving completes the task instead, and
    with `only_goes` the gripper stays as it is. Any point within `play_m` either way is as good a target.
    """

    goal: int
    subject: str
    holding: bool
    target_m: Floats
    yaw_rad: float
    safe_z_m: float
    tolerance_m: float
    engage_m: float = 0.0
    slack_m: float = 0.012
    yaw_tolerance_rad: float = math.pi
    last: bool = False
    only_goes: bool = False
    must_open: bool = False
    arm: str = ""
    leg: int = 0
    play_m: Floats = field(default_factory=lambda: np.zeros(3))
    obstacles: tuple[Obstacle, ...] = ()
    way_round: WayRound | None = None
    """Set when `safe_z_m` is too low to pass over the obstacles."""

    @property
    def works_gripper(self) -> bool:
        return not (self.last or self.only_goes)

    def nearest(self, tool_m: Floats) -> "Aim":
        """With the target that is nearest to this point, of those that are as good."""
        if not self.play_m.any():
            return self
        share = (tool_m - self.target_m) @ self.play_m / (self.play_m @ self.play_m)
        return replace(self, target_m=self.target_m + np.clip(share, -1, 1) * self.play_m)

    def corners_m(self, tool_m: Floats) -> Floats:
        """The (N, 2) points to pass on the way across, where obstacles block the straight line."""
        corners_m = self.way_round.corners(tool_m) if self.way_round else None
        return np.zeros((0, 2)) if corners_m is None else corners_m

    def across_m(self, tool_m: Floats) -> float:
        """The length of the way across."""
        path_m = [tool_m[:2], *self.corners_m(tool_m), self.target_m[:2]]
        return sum(math.dist(start_m, end_m) for start_m, end_m in pairwise(path_m))

    def touches(self, path_m: Floats) -> bool:
        """Whether a chunk with these (N, 3) positions belongs to a stage of contact."""
        offsets_m = path_m - self.target_m
        near = (np.hypot(*offsets_m[:, :2].T) < 0.03) & (offsets_m[:, 2] < self.engage_m + NEAR_M)
        return self.works_gripper and bool(near.any())

    def stage(self, path_m: Floats) -> str:
        if self.touches(path_m):
            stage = "release" if self.leg == LET_GO else "place" if self.holding else "grasp"
        else:
            stage = "carry" if self.holding else "approach" if self.works_gripper else "retreat"
        return f"{self.arm} {stage}".strip()


@dataclass(frozen=True)
class Lost:
    """The task cannot go on: something is out of sight or, when `for_good`, out of reach."""

    reason: str
    for_good: bool


def take_aim(brief: Brief, locate: Locate, arms: Sequence[ArmState], proposed: str = "") -> Aim | Lost:
    """For the arm whose turn it is. Where either may go next, the one that is `proposed` does.

    The hand goes round obstacles, unless it is above them already or there is no way round.
    """
    seen = [(thing, locate(thing.name)) for thing in brief.obstacles]
    obstacles = tuple(Obstacle(thing, at) for thing, at in seen if at)
    for obstacle in obstacles:
        if obstacle.has_toppled:
            return Lost(f"{obstacle.thing.name} has toppled", for_good=True)
    brief_to_move = replace(brief, goals=brief.moving_goals)
    over = _next_aim(brief_to_move, locate, arms, proposed)
    if isinstance(over, Lost) or not obstacles:
        return over
    passed = [obstacle.thing for obstacle in obstacles]
    others = tuple(thing for thing in brief.things if thing not in passed)
    low = _next_aim(replace(brief_to_move, things=others), locate, arms, proposed)
    assert isinstance(low, Aim)
    tool = arms[arm_index(arms, low.arm)].tool
    way_round = WayRound(brief, obstacles, np.append(low.target_m[:2], low.safe_z_m), low.yaw_rad)
    corners_m = way_round.corners(tool.position_m)
    is_above = tool.position_m[2] > over.safe_z_m - CLEARANCE_M
    if corners_m is None or (len(corners_m) and is_above):
        return replace(over, obstacles=obstacles)
    return replace(low, obstacles=obstacles, way_round=way_round)


def _next_aim(brief: Brief, locate: Locate, arms: Sequence[ArmState], proposed: str) -> Aim | Lost:
    safe_z_m = _safe_height(brief)
    for index, goal in enumerate(brief.goals):
        thing, arm = brief.thing(goal.thing), arms[arm_index(arms, goal.legs[-1])]
        at, target_at = locate(goal.thing), locate(goal.target or goal.thing)
        if at is None or target_at is None:
            return Lost(f"{goal.target if at else goal.thing} is not in sight", for_good=False)
        giver = arms[arm_index(arms, goal.legs[0])]
        if is_held(thing, at, arm.tool, arm.width_m):
            if (
                goal.is_handed
                and _is_between(thing, at, giver.tool)
                and giver.width_m < 0.75 * brief.open_width_m
            ):
                return _let_go(index, thing, giver)
            aim = _deliver(brief, index, at, target_at, arm.tool, safe_z_m)
            return replace(aim, arm=arm.name, leg=len(goal.legs) - 1)
        if not _is_met(brief, goal, at, target_at):
            lost = _out_of_reach(brief, thing, at, locate)
            if lost or not goal.is_handed:
                return lost or _pick(brief, index, at, arm, safe_z_m)
            return _hand_over(brief, index, at, giver, arm, taker_is_eager=proposed == arm.name)
    if not brief.goals:
        return Lost("the task lists no goals that the built-in rules could follow", for_good=True)
    assert at is not None
    clear_z_m = at.position_m[2] + thing.size_m[2] / 2 + FINGERTIP_M + 0.02
    aim = _final_rise(index, thing, arm.tool, clear_z_m, holding=False)
    return replace(aim, arm=arm.name, leg=len(goal.legs) - 1)


def _hand_over(
    brief: Brief, index: int, at: Placement, giver: ArmState, taker: ArmState, *, taker_is_eager: bool
) -> Aim:
    """Until the taker has it. A thing that has fallen beyond the giver's reach is the taker's to pick up."""
    goal, safe_z_m = brief.goals[index], _safe_height(brief)
    thing, meeting = brief.thing(goal.thing), Meeting(brief, goal, safe_z_m + CLEARANCE_M)

    def pick(arm: ArmState, leg: int) -> Aim:
        end_m, yaw_rad, axis = meeting.end(at, arm.tool, of_giver=leg == BRING)
        aim = _pick(brief, index, replace(at, position_m=end_m), arm, safe_z_m)
        return replace(aim, yaw_rad=yaw_rad, leg=leg, play_m=PLAY_M * axis)

    def go(arm: ArmState, leg: int, target_m: Floats) -> Aim:
        return Aim(
            goal=index,
            subject="the handover",
            holding=leg == BRING,
            target_m=target_m,
            yaw_rad=meeting.heading_rad(arm.tool),
            safe_z_m=target_m[2],
            tolerance_m=0.005,
            only_goes=True,
            arm=arm.name,
            leg=leg,
        )

    if is_held(thing, at, giver.tool, giver.width_m):
        if math.dist(giver.tool.position_m, meeting.giver_m) < (NEARLY_MET_M if taker_is_eager else MET_M):
            return pick(taker, TAKE)
        aim = go(giver, BRING, meeting.giver_m)
    else:
        aim, reach = pick(giver, BRING), brief.reach(giver.name)
        if not ((aim.target_m > reach.low_m) & (aim.target_m < reach.high_m)).all():
            return pick(taker, TAKE)
    waiting_m = meeting.out_of_the_way_m(taker.tool.position_m, aim.target_m)
    is_nearly_there = aim.only_goes and math.dist(giver.tool.position_m, aim.target_m) < NEARLY_MET_M
    return aim if waiting_m is None or is_nearly_there else go(taker, TAKE, waiting_m)


def _let_go(index: int, thing: Thing, giver: ArmState) -> Aim:
    return Aim(
        goal=index,
        subject=thing.name,
        holding=True,
        target_m=giver.tool.position_m,
        yaw_rad=giver.tool.yaw_rad,
        safe_z_m=giver.tool.position_m[2],
        tolerance_m=0.01,
        arm=giver.name,
        leg=LET_GO,
    )


def _final_rise(index: int, thing: Thing, tool: Pose, z_m: float, *, holding: bool) -> Aim:
    """Straight up to at least this height, which completes the task."""
    target_m = np.array([*tool.position_m[:2], max(z_m, tool.position_m[2])])
    return Aim(
        goal=index,
        subject=thing.name,
        holding=holding,
        target_m=target_m,
        yaw_rad=tool.yaw_rad,
        safe_z_m=target_m[2],
        tolerance_m=0.05,
        last=True,
    )


def _grasp_height(thing: Thing) -> float:
    """Of the tool, above the thing's centre."""
    return max(thing.size_m[2] / 2 - GRASP_DEPTH_M, 0.0)


def _safe_height(brief: Brief) -> float:
    """Where the tool, and anything in it, passes over everything but the last thing delivered."""
    tops = {thing.name: thing.size_m[2] for thing in brief.things}
    for goal in brief.goals[:-1]:
        if goal.relation == "on":
            tops[goal.thing] += tops[goal.target]
    heights = [max(tops.values(), default=0.0) + FINGERTIP_M]
    for goal in brief.goals:
        thing = brief.thing(goal.thing)
        others = [top for name, top in tops.items() if name != thing.name]
        if goal.target:
            heights.append(max(others) + thing.size_m[2] / 2 + _grasp_height(thing))
    return max(heights) + CLEARANCE_M


def is_held(thing: Thing, at: Placement, tool: Pose, width_m: float) -> bool:
    narrow_m, wide_m = sorted(thing.size_m[:2])
    widest_m = narrow_m + 0.002 if is_long(thing) else wide_m
    return _is_between(thing, at, tool) and 0.6 * narrow_m < width_m < widest_m + 0.004


def _is_between(thing: Thing, at: Placement, tool: Pose) -> bool:
    offset_m = nearest_part_m(thing, at, tool.position_m) - tool.position_m
    return bool(math.hypot(*offset_m[:2]) < 0.03 and abs(offset_m[2]) < thing.size_m[2] / 2 + 0.012)


def _rest_height(brief: Brief, goal: Goal, target_at: Placement) -> float:
    """Of the thing's centre, once delivered."""
    half_m = brief.thing(goal.target).size_m[2] / 2
    floor_m = target_at.position_m[2] + (half_m if goal.relation == "on" else WALL_M - half_m)
    return float(floor_m + brief.thing(goal.thing).size_m[2] / 2)


def _is_met(brief: Brief, goal: Goal, at: Placement, target_at: Placement) -> bool:
    if goal.relation == "lifted":
        return False
    target = brief.thing(goal.target)
    aside_m = math.dist(at.position_m[:2], target_at.position_m[:2])
    above_m = at.position_m[2] - _rest_height(brief, goal, target_at)
    if goal.relation == "inside":
        return bool(aside_m < target.size_m[0] / 2 and above_m < target.size_m[2] + 0.02)
    reach_m = 0.012 if goal.relation == "seated" else 0.55 * target.size_m[0]
    return bool(at.upright and aside_m < reach_m and abs(above_m) < 0.014)


def _out_of_reach(brief: Brief, thing: Thing, at: Placement, locate: Locate) -> Lost | None:
    if not at.upright:
        return Lost(f"{thing.name} has toppled", for_good=True)
    x_m, y_m, z_m = at.position_m
    (low_x, low_y, _), (high_x, high_y, _) = brief.workspace_low_m, brief.workspace_high_m
    if z_m < -0.03 or not (low_x < x_m < high_x and low_y < y_m < high_y):
        return Lost(f"{thing.name} is outside the workspace", for_good=True)
    for other in brief.things:
        # Bins stand apart from where things start, so most calls need none of them fitted.
        bin_at = locate(other.name) if other.shape == "bin" else None
        if bin_at and math.dist(bin_at.position_m[:2], (x_m, y_m)) < other.size_m[0] / 2:
            return Lost(f"{thing.name} is in {other.name}", for_good=True)
    return None


def _square_yaw(thing: Thing, at: Placement) -> float:
    """The heading nearest zero at which the fingers meet the thing's faces."""
    if thing.is_round:
        return 0.0
    length_m, width_m = thing.size_m[:2]
    long_side_rad = at.yaw_rad if length_m >= width_m else at.yaw_rad + math.pi / 2
    return wrap(long_side_rad, period_rad=math.pi / 2 if length_m == width_m else math.pi)


def _pick(brief: Brief, index: int, at: Placement, arm: ArmState, safe_z_m: float) -> Aim:
    thing = brief.thing(brief.goals[index].thing)
    narrow_m, height_m = min(thing.size_m[:2]), thing.size_m[2]
    target_m = at.position_m.copy()
    target_m[2] = max(max(target_m[2], height_m / 2) + _grasp_height(thing), FINGERTIP_M + 0.004)
    return Aim(
        goal=index,
        subject=thing.name,
        holding=False,
        target_m=target_m,
        yaw_rad=_square_yaw(thing, at),
        safe_z_m=max(safe_z_m, target_m[2] + GRASP_DEPTH_M + FINGERTIP_M + CLEARANCE_M),
        tolerance_m=min((brief.open_width_m - narrow_m) / 2 - 0.002, 0.28 * narrow_m),
        engage_m=height_m / 2 - _grasp_height(thing) + FINGERTIP_M,
        yaw_tolerance_rad=math.pi if thing.is_round else 0.35,
        must_open=arm.width_m < 0.6 * narrow_m,
        arm=arm.name,
    )


def _deliver(
    brief: Brief, index: int, at: Placement, target_at: Placement, tool: Pose, safe_z_m: float
) -> Aim:
    goal = brief.goals[index]
    thing = brief.thing(goal.thing)
    grip_m = tool.position_m - at.position_m
    if goal.relation == "lifted":
        high_z_m = goal.height_m + 0.02 + thing.size_m[2] / 2 + grip_m[2]
        return _final_rise(index, thing, tool, high_z_m, holding=True)
    target = brief.thing(goal.target)
    centre_z_m = _rest_height(brief, goal, target_at) + 0.002
    tolerance_m, engage_m, slack_m = 0.22 * min(target.size_m[:2]), 0.004, 0.012
    if goal.relation == "inside":
        centre_z_m += target.size_m[2] + 0.01
        tolerance_m, slack_m = max((target.size_m[0] - thing.size_m[0]) / 2 - WALL_M - 0.004, 0.003), 0.03
    elif goal.relation == "seated":
        tolerance_m, engage_m = 0.4 * goal.clearance_m, target.size_m[2] - WALL_M
    target_m = np.array([*target_at.position_m[:2], centre_z_m]) + grip_m
    keeps_heading = thing.is_round or target.is_round or goal.is_handed
    return Aim(
        goal=index,
        subject=target.name,
        holding=True,
        target_m=target_m,
        yaw_rad=tool.yaw_rad if keeps_heading else _square_yaw(target, target_at),
        safe_z_m=max(safe_z_m, target_m[2] + engage_m + 0.01),
        tolerance_m=tolerance_m,
        engage_m=engage_m,
        slack_m=slack_m,
    )
