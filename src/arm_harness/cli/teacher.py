"""`arm-harness teacher check`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option, Typer, confirm

from arm_harness.benchmark import exam
from arm_harness.benchmark.exam_questions import stage_questions
from arm_harness.cli import options
from arm_harness.cli.output import results_only, say
from arm_harness.errors import BadInput
from arm_harness.run.teachers import make_teacher
from arm_harness.settings.load import load_settings
from arm_harness.teacher.exam import Mark, Score

teacher = Typer(add_completion=False)

Questions = Annotated[int, Option(metavar="N", min=1, max=400, help="How many questions.")]
Save = Annotated[Path | None, Option(metavar="DIR", help="Also write each prompt, with its pictures, here.")]
Env = Annotated[str | None, Option(metavar="metaworld:TASK", help="Ask about a Meta-World task instead.")]
Yes = Annotated[bool, Option("--yes", help="Do not ask before calling a model.")]

_DROPS_PICTURES = (
    "The server drops pictures. Raise its context (OLLAMA_CONTEXT_LENGTH for Ollama), or send fewer with "
    "teacher.before_images=false or teacher.cameras."
)


@teacher.callback()
def _group() -> None:
    """Try a teacher before you rely on it."""


@teacher.command()
def check(
    questions: Questions = 16,
    task: options.Task = None,
    robot: options.Robot = None,
    env: Env = None,
    seed: Annotated[int | None, Option(metavar="FIRST", help="The first layout's seed.")] = None,
    save: Save = None,
    yes: Yes = False,
    config: options.Config = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Examine the configured teacher on simulated moments whose right answers are known."""
    settings = load_settings(
        config, {"task": task, "robot": robot, "env": env, "seed": seed}, assignments or ()
    )
    if settings.env and settings.teacher.provider == "builtin":
        raise BadInput(
            "in Meta-World the built-in teacher is the one who knows the answers; set teacher.provider"
        )
    if settings.budget is not None:
        raise BadInput("teacher check takes no budget; cap the exam with teacher.max_cost_usd")
    with results_only() as results:
        examinee = make_teacher(settings)
        staged = stage_questions(settings, questions)
        if save is not None:
            for question in staged:
                exam.save_question(question, settings.teacher.guidance, save / f"{question.request.id:03}")
        say(exam.cost_statement(staged, settings.teacher))
        if settings.teacher.is_language_model and sys.stdin.isatty() and not yes:
            confirm("Go on?", abort=True, err=True)

        sitting, marks = exam.Sitting(examinee, settings.teacher), []
        try:
            for mark in sitting.marks(staged):
                marks.append(mark)
                say(_mark_line(mark, len(marks), len(staged)))
            drops_pictures = sitting.drops_pictures(staged)
        finally:
            say(f"spent in all: {sitting.bill}")
        if not marks:
            raise BadInput("teacher.max_calls, max_tokens or max_cost_usd leaves room for no question")
        score = Score.of(marks)
        advice = list(score.advice())
        if len(marks) < len(staged):
            advice.append("The exam ended early, at teacher.max_cost_usd, max_tokens or max_calls.")
        if drops_pictures:
            advice.append(_DROPS_PICTURES)

        if as_json:
            more = {
                "drops_pictures": drops_pictures,
                "bill": asdict(sitting.bill),
                "advice": advice,
                "marks": [asdict(each) for each in marks],
            }
            print(json.dumps(asdict(score) | more), file=results)
        else:
            table = [f"{name:18}{value}" for name, value in score.rows().items()]
            print("", *table, "", *advice, sep="\n", file=results)


def _mark_line(mark: Mark, number: int, total: int) -> str:
    line = f"{number:3}/{total}  {mark.question:28}{mark.decision:16}{mark.grade}"
    return line if mark.grade == "right" else f"{line}: {mark.said[:120]}"
