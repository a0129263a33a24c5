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
    start, last = episode.setpoint, episode.last
    keypoints = episode.action.keypoints if episode.action else ()
    return {
        "step": episode.spent_steps,
        "stage": stage,
        "tool_m": start.arm.tool.position_m.tolist(),
        "yaw_rad": start.arm.tool.yaw_rad,
        "commanded_width_m": float(start.arm.width_m),
        "width_m": float(last.arm.width_m if last else start.arm.width_m),
        "keypoints": {each.name: [each.x_m, each.y_m, each.z_m] for each in keypoints},
        "chunk": _chunk_view(chunk) if chunk else None,
        "receipt": _receipt_view(last) if last else None,
    }


def _chunk_view(chunk: Chunk) -> dict[str, Any]:
    return {
        "path_m": chunk.positions_m.tolist(),
        "yaws_rad": quat_yaws(chunk.quats).tolist(),
        "widths_m": chunk.widths_m.tolist(),
        "done": bool(chunk.done),
    }


def _receipt_view(receipt: Receipt) -> dict[str, Any]:
    return {
        "steps": int(receipt.steps),
        "reached_m": receipt.arm.tool.position_m.tolist(),
        "tracking_error_m": float(receipt.tracking_error_m),
        "refusal": str(receipt.refusal or ""),
    }
