"""Looks up a camera's pose in the transforms heard on /tf and /tf_static."""

from collections import defaultdict, deque
from functools import reduce
from typing import Any

import numpy as np

from arm_harness.errors import ArmFault
from arm_harness.geometry import Pose

HISTORY = 200
"""Transforms kept for each frame: 0.4 s of the fastest drivers."""


class Frames:
    """`max_skew_ns` is how far from the wanted stamp the nearest moving transform may be."""

    def __init__(self, max_skew_ns: int) -> None:
        self._max_skew_ns = max_skew_ns
        self._static: dict[str, Any] = {}
        self._moving: defaultdict[str, deque[Any]] = defaultdict(lambda: deque(maxlen=HISTORY))

    def hear(self, message: Any) -> None:
        for transform in message.transforms:
            self._moving[transform.child_frame_id.lstrip("/")].append(transform)

    def hear_static(self, message: Any) -> None:
        self._static |= {transform.child_frame_id.lstrip("/"): transform for transform in message.transforms}

    def pose(self, base: str, frame: str, stamp_ns: int) -> Pose:
        """`frame` in `base`. A single transform comes back as it was sent, bit for bit."""
        up, down = self._ancestors(base), self._ancestors(frame.lstrip("/"))
        common = next((name for name in down if name in up), None)
        if common is None:
            raise ArmFault(f"TF does not connect {base!r} to {frame!r}")
        poses = [self._edge(name, stamp_ns).inverse() for name in up[: up.index(common)]]
        poses += [self._edge(name, stamp_ns) for name in reversed(down[: down.index(common)])]
        return reduce(Pose.__matmul__, poses) if poses else Pose(np.zeros(3), np.array([0.0, 0.0, 0.0, 1.0]))

    def _ancestors(self, frame: str) -> list[str]:
        chain = [frame]
        while chain[-1] in self._static or chain[-1] in self._moving:
            edge = self._static.get(chain[-1]) or self._moving[chain[-1]][-1]
            parent = edge.header.frame_id.lstrip("/")
            if parent in chain:
                raise ArmFault(f"TF has a loop through {parent!r}")
            chain.append(parent)
        return chain

    def _edge(self, frame: str, stamp_ns: int) -> Pose:
        if frame in self._static:
            return _pose(self._static[frame])
        before = after = None
        for transform in reversed(self._moving[frame]):
            if _stamp_ns(transform) <= stamp_ns:
                before = transform
                break
            after = transform
        if before and after and _stamp_ns(before) < stamp_ns:
            share = (stamp_ns - _stamp_ns(before)) / (_stamp_ns(after) - _stamp_ns(before))
            return _between(_pose(before), _pose(after), share)
        nearest = before or after
        skew_ns = abs(_stamp_ns(nearest) - stamp_ns)
        if skew_ns > self._max_skew_ns:
            raise ArmFault(f"the nearest transform of {frame!r} is {skew_ns / 1e9:.2f} s from the image")
        return _pose(nearest)


def _stamp_ns(transform: Any) -> int:
    return int(transform.header.stamp.sec * 10**9 + transform.header.stamp.nanosec)


def _pose(stamped: Any) -> Pose:
    at, turn = stamped.transform.translation, stamped.transform.rotation
    pose = Pose(np.array([at.x, at.y, at.z]), np.array([turn.x, turn.y, turn.z, turn.w]))
    if not (np.isfinite(pose.position_m).all() and abs(pose.quat @ pose.quat - 1) < 0.02):
        raise ArmFault(f"the transform of {stamped.child_frame_id!r} is not a finite rigid motion")
    return pose


def _between(first: Pose, second: Pose, share: float) -> Pose:
    quat = (1 - share) * first.quat + share * np.copysign(1.0, first.quat @ second.quat) * second.quat
    return Pose((1 - share) * first.position_m + share * second.position_m, quat / np.linalg.norm(quat))
