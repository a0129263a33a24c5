"""What `arm-harness experience` shows of a setup: plain values, and those as text."""

import json
import statistics
from collections import Counter
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from arm_harness.arbiter.audits import FaultShare
from arm_harness.arbiter.tool_features import ToolFeaturizer
from arm_harness.harness.experience.exports import setup_id, usable
from arm_harness.harness.learned_nodes import learned_nodes
from arm_harness.harness.workspace.library import LessonSet
from arm_harness.settings.schema import Settings

_STAGE_COLUMNS = {
    "stage": "stage",
    "good": "good",
    "total": "of",
    "bound": "bound",
    "gap": "gap",
    "examples": "examples",
    "median_steps": "usual steps",
    "failures": "failures",
}
_FORMATS = {"good": ".1f", "total": ".1f", "bound": ".3f", "median_steps": ".0f"}


def describe(key: str, body: str, settings: Settings) -> dict[str, Any]:
    """Bounds and gaps are not stored. They follow from the record and `settings.trust`."""
    experience = usable(key, body)
    described = {"setup": setup_id(key), "identity": json.loads(key), "usable": experience is not None}
    if experience is None:
        return described
    if isinstance(experience, LessonSet):
        lessons = [each.model_dump() for each in experience.lessons]
        return described | {"lessons": lessons, "pending_episodes": len(experience.pending)}
    failures = Counter(each.stage for each in experience.failures)
    stages = [
        {
            "stage": name,
            "good": stage.record.good,
            "total": stage.record.total,
            "bound": stage.record.bound(settings.trust),
            "gap": stage.record.gap(settings.trust),
            "examples": len(stage.examples),
            "median_steps": statistics.median(stage.lengths) if stage.lengths else None,
            "failures": failures[name],
        }
        for name, stage in experience.stages.items()
    ]
    has_tool = json.loads(key)["features"] == ToolFeaturizer.name
    nodes = [
        {"node": node.name, "evidence": len(node.evidence), "against": len(node.against)}
        for node in (learned_nodes(experience, settings.reuse) if has_tool else ())
    ]
    estimate = experience.audits.estimate()
    refused = sum(case.refused for case in experience.cases)
    return described | {
        "episodes": experience.episodes,
        "stages": stages,
        "nodes": nodes,
        "cases": {"approved": len(experience.cases) - refused, "refused": refused},
        "scored_episodes": experience.scored,
        "solved_episodes": experience.solved,
        "change": experience.change,
        "retired_nodes": experience.retired,
        "missed_faults": vars(estimate) if estimate.effective_audits else None,
    }


def show(described: dict[str, Any], console: Console) -> None:
    (_show_lessons if "lessons" in described else _show_setup)(described, console)
    console.print()


def _show_lessons(described: dict[str, Any], console: Console) -> None:
    title = f"setup {described['setup']}: workspace lessons, {described['identity']['workspace']}"
    console.print(_text(title, "bold"), soft_wrap=True)
    console.print(_text(f"episodes waiting for the end of their batch: {described['pending_episodes']}"))
    _print_table(
        console,
        described["lessons"],
        {name: name for name in ("kind", "text", "support", "helped", "failed")},
    )


def _show_setup(described: dict[str, Any], console: Console) -> None:
    identity = described["identity"]
    where = ", ".join(filter(None, (identity.get("robot"), identity.get("world"))))
    title = f"setup {described['setup']}: {identity['task']}{f' on {where}' if where else ''}"
    console.print(_text(title, "bold"), soft_wrap=True)
    parts = (f"{name} {identity[name]}" for name in ("student", "teacher", "patch") if identity.get(name))
    console.print(_text(", ".join(parts), "dim"), soft_wrap=True)
    if not described["usable"]:
        console.print("learned with another release's features; kept, and not used")
        return
    scores = f"{described['solved_episodes']} solved of {described['scored_episodes']} scored"
    console.print(_text(f"episodes: {described['episodes']}, and {scores}"))
    cases = described["cases"]
    console.print(
        _text(f"cases for the risk model: {cases['approved']} approved, {cases['refused']} refused")
    )
    if described["change"]:
        episode, change = described["change"]
        console.print(_text(f"a change was noticed in episode {episode + 1}: {change}"))
    _print_table(console, described["stages"], _STAGE_COLUMNS)
    _print_table(
        console, described["nodes"], {"node": "learned node", "evidence": "evidence", "against": "against"}
    )
    for name, episode in described["retired_nodes"].items():
        console.print(_text(f"retired by an audit in episode {episode + 1}: {name}"))
    if described["missed_faults"]:
        estimate = FaultShare(**described["missed_faults"])
        console.print(
            _text(
                f"faults by the audits: {estimate}, as sure as {estimate.effective_audits:.0f} equal audits"
            )
        )


def _print_table(console: Console, rows: list[dict[str, Any]], headings: dict[str, str]) -> None:
    if not rows:
        return
    table = Table(box=None, pad_edge=False)
    for key, heading in headings.items():
        table.add_column(
            heading, justify="left" if isinstance(rows[0][key], str) else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(
            *(_text("-" if row[key] is None else format(row[key], _FORMATS.get(key, ""))) for key in headings)
        )
    console.print(table)


def _text(value: object, style: str = "") -> Text:
    """A model names the stages, so a name is neither markup nor a terminal's control codes."""
    return Text("".join(each if each.isprintable() else "?" for each in str(value)), style)
