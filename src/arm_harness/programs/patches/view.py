"""All that a hook is shown, as plain values. No image, teacher's perception or simulator state is here."""

from typing import Any

from arm_harness.brief import Brief
from arm_harness.control.chunk import Chunk, Receipt
from arm_harness.geometry import quat_yaws
from arm_harness.harness.episode import RunningEpisode


def task_view(brief: Brief) -> dict[str, Any]:
    return {
        "instruction": brief.instruction,
        "things": {thing.name: list(thing.size_m) for thing in brief.things},
        "open_width_m": brief.open_width_m,
        "speed_limit_m_s": brief.speed_limit_m_s,
    }


def moment_view(episode: RunningEpisode, stage: str, chunk: Chunk | None) -> dict[str, Any]:
    """What is about one arm stands under `arms` and its name, unless it is the only one."""
    keypoints = episode.action.keypoints if episode.action else ()
    arms = {arm.name: _arm_view(episode, number, chunk) for number, arm in enumerate(episode.setpoint.arms)}
    return {
        "step": episode.spent_steps,
        "stage": stage,
        "keypoints": {each.name: [each.x_m, each.y_m, each.z_m] for each in keypoints},
        **arms.get("", {"arms": arms}),
    }


def _arm_view(episode: RunningEpisode, arm: int, chunk: Chunk | None) -> dict[str, Any]:
    start, last = episode.setpoint.arms[arm], episode.last
    return {
        "tool_m": start.tool.position_m.tolist(),
        "yaw_rad": start.tool.yaw_rad,
        "commanded_width_m": float(start.width_m),
        "width_m": float((last.measured[arm] if last else start).width_m),
        "chunk": _chunk_view(chunk, arm) if chunk else None,
        "receipt": _receipt_view(last, arm) if last else None,
    }


def _chunk_view(chunk: Chunk, arm: int) -> dict[str, Any]:
    path = chunk.paths[arm]
    return {
        "path_m": path.positions_m.tolist(),
        "yaws_rad": quat_yaws(path.quats).tolist(),
        "widths_m": path.widths_m.tolist(),
        "done": bool(chunk.done),
    }


def _receipt_view(receipt: Receipt, arm: int) -> dict[str, Any]:
    return {
        "steps": int(receipt.steps),
        "reached_m": receipt.measured[arm].tool.position_m.tolist(),
        "tracking_error_m": float(receipt.tracking_error_m),
        "refusal": str(receipt.refusal or ""),
    }
