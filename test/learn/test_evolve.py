"""`arm-harness evolve` on real physics, with a scripted provider as the engineer.

The search starts from a patch that never lets the gripper close, so that there is surely something to mend.
"""

import json
import shutil
import subprocess
import sys

import pytest

from arm_harness.cli.main import main
from arm_harness.evolve.candidate import Candidate
from arm_harness.evolve.language import PatchText
from arm_harness.evolve.lineage import Folder
from arm_harness.evolve.policy import load_policy
from arm_harness.evolve.scoring import CandidateScorer, Trial
from arm_harness.evolve.training import PatchProblem
from arm_harness.rollouts.pool import Pool
from arm_harness.settings.load import load_settings
from teacher.provider_server import ProviderServer, Says

GIVES_UP = "def on_before_action(now, notebook):\n    return {'rewrite': 'give up', 'done': True}\n"
MENDS = "# Stand aside\ndef on_before_action(now, notebook):\n    return None\n"
CRASHES = "# Crash\ndef on_post_step(now, notebook):\n    return 1 / 0 if now['step'] == 10 else None\n"
REPLY = "".join(f"```python\n{each}```\n" for each in ("# Not Python\ndef (\n", CRASHES, MENDS))
SMALL = {"rounds": 1, "validation_episodes": 3, "test_episodes": 2}


def flags(out, *more, review="never", **evolve):
    assignments = [f"--set=evolve.{key}={value}" for key, value in (SMALL | evolve).items()]
    return [
        "evolve",
        "--task=lift",
        f"--review={review}",
        "--episodes=3",
        "--workers=1",
        f"--out={out}",
        *assignments,
        *more,
    ]


def modelled(folder, server, *more):
    (folder / "start.py").write_text(GIVES_UP)
    engineer = [
        f"--set={key.replace('teacher', 'evolve.engineer')}={value}"
        for key, value in server.settings("openai-compatible").items()
    ]
    return flags(folder / "out", f"--patch={folder / 'start.py'}", *engineer, *more)


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evolve")
    with ProviderServer(Says(REPLY)) as server:
        assert main(modelled(folder, server)) == 0
    return folder / "out", server


@pytest.fixture
def out(searched, tmp_path):
    return shutil.copytree(searched[0], tmp_path / "out")


def test_the_patch_that_proves_itself_becomes_best_and_invalid_ones_score_zero(out):
    lineage = Folder(out).load()
    assert (out / "best.py").read_text() == MENDS
    syntax, crash, mends = lineage.attempts
    assert (syntax.training, crash.training) == (0, 0)
    assert "line 2" in syntax.problem and "ZeroDivisionError" in crash.problem
    assert mends.training > 0 and mends.validation > 0
    assert "+    return None" in lineage.versions[1].diff
    assert [each.test.first_seed for each in lineage.versions] == [20_000, 20_000]
    assert (lineage.engineer.calls, lineage.engineer.tokens) == (1, 2509)
    assert load_settings(out / "best.yaml").task == "lift"


def test_the_engineer_sees_training_seeds_alone(searched):
    (heard,) = searched[1].heard
    assert [line.partition(":")[0] for line in heard.text.splitlines() if line.startswith("seed")] == [
        "seed 100", "seed 101", "seed 102"
    ]  # fmt: skip


def test_a_rollback_restores_the_earlier_patch_and_keeps_a_file_edited_by_hand(out):
    (out / "best.py").write_text("# mine\n")
    assert main(["evolve", f"--out={out}", "--rollback=0"]) == 0
    assert (out / "best.py").read_text() == GIVES_UP
    assert (out / "best-edited-1.py").read_text() == "# mine\n"
    assert len(Folder(out).load().versions) == 2


def test_a_killed_search_resumes_without_asking_or_running_anything_twice(searched, tmp_path):
    with ProviderServer(Says(REPLY)) as server:
        arguments = modelled(tmp_path, server)
        kill = (
            "import os, sys\n"
            "from arm_harness.cli.main import main\n"
            "from arm_harness.evolve.search import Search\n"
            "Search._validated = lambda *_: os.kill(os.getpid(), 9)\n"
            "main(sys.argv[1:])"
        )
        assert (
            subprocess.run([sys.executable, "-c", kill, *arguments], timeout=200, check=False).returncode
            == -9
        )
        with (tmp_path / "out" / "episodes.jsonl").open("a") as cache:
            cache.write('\n{"version": 1, "key": "half a li')
        assert main(arguments) == 0
    resumed, whole = Folder(tmp_path / "out").load(), Folder(searched[0]).load()
    assert len(server.heard) == 1
    assert (resumed.versions, resumed.attempts, resumed.rollouts) == (
        whole.versions,
        whole.attempts,
        whole.rollouts,
    )


def test_for_hardware_nothing_is_adopted_until_a_person_says_so(tmp_path, capsys):
    with ProviderServer(Says(f"```python\n{MENDS}```")) as server:
        assert (
            main(modelled(tmp_path, server, "--set=hardware.enabled=true", "--set=evolve.test_episodes=0"))
            == 0
        )
    assert "--adopt 1" in capsys.readouterr().err
    assert (tmp_path / "out" / "best.py").read_text() == GIVES_UP
    assert main(["evolve", f"--out={tmp_path / 'out'}", "--adopt=1"]) == 0
    assert (tmp_path / "out" / "best.py").read_text() == MENDS


def test_settings_are_refined_for_cost_at_equal_success_but_never_loosened(tmp_path, capsys):
    reply = (
        '```json\n{"gates.max_unreviewed_steps": 999}\n```\n```json\n{"teacher.before_images": false}\n```'
    )
    with ProviderServer(Says(reply)) as server:
        more = [each for each in modelled(tmp_path, server) if "engineer" in each]
        small = {"search": "[settings]", "learning_episodes": 1, "test_episodes": 0, "validation_episodes": 1}
        assert (
            main(flags(tmp_path, *more, "--episodes=1", "--json", review="learned", min_gain=0.01, **small))
            == 0
        )
    start, kept = map(json.loads, capsys.readouterr().out.splitlines())
    assert kept["validation"]["tokens"] < start["validation"]["tokens"]
    assert "safety limit" in Folder(tmp_path).load().attempts[0].problem
    assert load_settings(tmp_path / "best.yaml").teacher.before_images is False


def test_overdue_is_scored_with_the_length_of_a_success_known():
    settings = load_settings(None, {"task": "lift", "review": "overdue", "evolve.learning_episodes": 1})
    with Pool(1) as pool:
        trials = [Trial(Candidate(), review) for review in ("overdue", "always")]
        (overdue,), (always,) = CandidateScorer(settings, pool).run(trials, [100])
    assert overdue.calls < always.calls


def test_the_builtin_engineer_leaves_a_best_that_sim_loads(tmp_path):
    assert main(flags(tmp_path, candidates=2, test_episodes=0)) == 0
    run = ["sim", f"--config={tmp_path / 'best.yaml'}", f"--patch={tmp_path / 'best.py'}", "--episodes=1"]
    assert main([*run, "--transport=local", f"--out={tmp_path / 'e'}", f"--store={tmp_path / 's'}"]) == 0


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--seed=4999"], "validation seeds overlap the training seeds"),
        (["--set=evolve.test_seed=5001"], "test seeds overlap the validation seeds"),
        (["--realtime"], "lockstep"),
        (["--adopt=7"], "versions 0 to 1"),
        ([], "other settings"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(out, capsys, more, message):
    before = (out / "lineage.json").read_bytes()
    assert main(flags(out, *more)) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert (out / "lineage.json").read_bytes() == before


def test_two_searches_cannot_share_a_folder(out, capsys):
    with Folder(out).locked():
        assert main(flags(out)) == 2
    assert "another evolve" in capsys.readouterr().err


def test_a_language_models_text_gets_the_engineers_reward():
    with Pool(1) as pool:
        problem = PatchProblem(
            CandidateScorer(load_settings(None, {"task": "lift", "review": "never"}), pool), range(100, 108)
        )
        text = PatchText([problem], load_policy(""))
        assert "failed" in text.questions[0]
        assert text.reward(0, "Certainly! Here is", 0) == text.reward(0, "```python\ndef (\n```", 0) == 0
        assert text.reward(0, f"```python\n{GIVES_UP}```", 0) < 0
