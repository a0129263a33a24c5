"""Supervised and then GRPO steps on a language model, in the engineer's or the workspace's environment."""

import json
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from arm_harness.cli.options import Ray, Workers
from arm_harness.errors import HarnessError
from arm_harness.evolve.language import PatchText, Recipe, WorkspaceText, train_language_model
from arm_harness.evolve.policy import load_policy
from arm_harness.evolve.scoring import CandidateScorer
from arm_harness.evolve.training import PatchProblem
from arm_harness.evolve.workspace.env import workspace_env
from arm_harness.rollouts.pool import Pool
from arm_harness.settings.load import load_settings


def main(
    environment: Literal["engineer", "workspace"],
    model: str = Recipe.model,
    supervised_steps: Annotated[int, typer.Option(min=1)] = Recipe.supervised_steps,
    grpo_steps: Annotated[int, typer.Option(min=1)] = Recipe.grpo_steps,
    answer_tokens: Annotated[int, typer.Option(min=1)] = Recipe.max_answer_tokens,
    task: Annotated[str, typer.Option(help="The engineer's task.")] = "lift",
    out: Path = Path("runs/language-model"),
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    recipe = replace(Recipe(model, supervised_steps, grpo_steps), max_answer_tokens=answer_tokens)
    with ExitStack() as stack:
        if environment == "engineer":
            pool = stack.enter_context(Pool(workers, ray))
            scorer = CandidateScorer(load_settings(None, {"task": task, "review": "never"}), pool)
            text = PatchText([PatchProblem(scorer, range(100, 124))], load_policy(""))
        else:
            text = WorkspaceText(stack.enter_context(workspace_env()), range(100, 103))
        log = train_language_model(text, recipe, out)
    (out / "log.json").write_text(json.dumps(log, indent=1))


if __name__ == "__main__":
    try:
        typer.run(main)
    except HarnessError as error:
        raise SystemExit(str(error)) from error
