import json
import re
from dataclasses import replace

import pytest

from arm_harness.benchmark import ledger
from arm_harness.benchmark.conditions import DISTURB
from arm_harness.benchmark.lab import Lab
from arm_harness.benchmark.ledger import Ledger, job_key
from arm_harness.benchmark.modes import ALWAYS
from arm_harness.benchmark.plan import QUICK, Plan
from arm_harness.benchmark.protocol import SECTIONS
from arm_harness.cli import bench
from arm_harness.cli.main import main
from arm_harness.rollouts.job import Job
from arm_harness.rollouts.pool import Pool
from arm_harness.settings.load import changed, load_settings
from arm_harness.util.resources import shipped
from arm_harness.worlds.sim.mishap import is_disturbed

TINY = replace(
    QUICK,
    tasks=("lift",),
    learning_episodes=3,
    side_layouts=1,
    curve_layouts=1,
    envs=("metaworld:drawer-open",),
    audit_runs=1,
    audits=1,
)


def run(out, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bench, "QUICK", TINY)
        return main(["bench", "--quick", "--layouts", "2", "--workers", "1", "--out", str(out), *arguments])


def sections(out):
    return json.loads((out / "results.json").read_text())["sections"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("bench")
    assert run(out, "--section", "full,schedule,disturbed,learning", "--docs", str(out / "docs")) == 0
    return out


def test_the_report_shows_every_mode_and_its_plots_exist(finished):
    page = (finished / "docs" / "results.md").read_text()
    for mode in (
        "never",
        "always",
        "never, chunks of 5",
        "plain",
        "learned",
        "grip",
        "interval",
        "random",
        "gates",
    ):
        assert f"| {mode}" in page
    assert "not the published protocol" in page
    assert str(finished) not in page
    pictures = re.findall(r"\]\((.*\.png)\)", page)
    assert len(pictures) == 2
    assert all((finished / "docs" / each).read_bytes().startswith(b"\x89PNG") for each in pictures)


def test_the_reported_saving_is_what_sim_measures(finished, tmp_path, capsys):
    def calls(*arguments):
        common = ["--task", "lift", "--transport", "local", "--json", "--set", "evidence.enabled=false"]
        assert main(["sim", *common, "--store", str(tmp_path), *arguments]) == 0
        return sum(json.loads(line)["teacher_calls"] for line in capsys.readouterr().out.splitlines())

    tested = ["--seed", "100", "--episodes", "2", "--frozen"]
    always = calls(*tested, "--review", "always")
    calls("--episodes", "3")
    (check,) = [each for each in sections(finished)["full"]["checks"] if each["claim"] == "calls saved, %"]
    assert check["measured"]["value"] == pytest.approx(100 - 100 * calls(*tested) / always)


def test_a_run_cut_short_resumes_to_the_same_figures(finished, tmp_path, capsys):
    whole = (finished / "episodes.jsonl").read_bytes()
    (tmp_path / "episodes.jsonl").write_bytes(whole[:-20])
    for expected in (1, 0):
        assert run(tmp_path, "--section", "full,schedule,disturbed,learning") == 0
        assert sum(map(int, re.findall(r"(\d+) to run", capsys.readouterr().err))) == expected
    assert sections(tmp_path) == sections(finished)


def test_a_seed_that_draws_no_mishap_gives_the_undisturbed_episode(tmp_path):
    seeds = [next(seed for seed in range(100, 200) if is_disturbed(seed, DISTURB) == hit) for hit in (0, 1)]
    variants = {"calm": ALWAYS, "disturbed": ALWAYS.plus({"disturb": DISTURB})}
    with Pool(1) as pool:
        runs = Lab(TINY, load_settings(), pool, tmp_path).measure("", variants, ["lift"], seeds)
    calm, disturbed = ([each["trajectory_sha256"] for each in some] for some in runs.values())
    assert calm[0] == disturbed[0]
    assert [bool(each["disturbance"]) for each in runs["disturbed"]] == [False, True]


def test_changed_settings_weights_experience_or_code_never_mix(tmp_path, monkeypatch):
    weights = tmp_path / "student.onnx"
    weights.write_bytes(shipped("config", "tasks", "lift.onnx").read_bytes())
    job = Job(load_settings(flags={"task": "lift", "student.path": str(weights)}), [100])
    keys = [job_key(job), job_key(replace(job, experience="{}"))]
    assert job_key(job) == keys[0]
    for changes in ({"gates.audit_rate": 0.1}, {"robot": "ur5e"}):
        keys.append(job_key(replace(job, settings=changed(job.settings, changes))))  # noqa: PERF401
    weights.write_bytes(b"other")
    keys.append(job_key(job))
    monkeypatch.setattr(ledger, "code_digest", lambda: "other")
    keys.append(job_key(job))
    assert len(set(keys)) == 6


def test_the_ledger_passes_over_what_it_did_not_write(tmp_path):
    path = tmp_path / "episodes.jsonl"
    path.write_bytes(b'\xff\x00\n[1]\n{"version": 2, "key": "a", "value": 1}\n{"version": 1, "key": "b", "va')
    Ledger(path).put("c", 3)
    assert [Ledger(path).get(key) for key in "abc"] == [None, None, 3]


def test_only_the_whole_protocol_on_fresh_seeds_counts_as_published():
    assert Plan().is_published_size
    assert not any(plan.is_published_size for plan in (Plan(first_seed=100), Plan(layouts=39), TINY))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--section", "ful"], "did you mean 'full'"),
        (["--env", "metaworld:reach", "--section", "full"], "for the section foreign"),
        (["--env", "reach"], "metaworld:TASK"),
        (["--task", "stak"], "did you mean 'stack'"),
        (["--first-seed", "0"], "seeds that taught or tuned"),
        (["--first-seed", "9850"], "seeds that taught or tuned"),
        (["--set", "review=always"], "sets review itself"),
        (["--set", "student.path=missing.onnx"], "no student"),
        (["--ray", "somewhere"], "HOST:PORT"),
        (["--docs", __file__], "is a file"),
    ],
)
def test_bad_input_is_one_line_before_anything_runs(arguments, words, tmp_path, capsys):
    assert run(tmp_path, *arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert not (tmp_path / "episodes.jsonl").exists()


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_every_section_reports_something(tmp_path):
    assert run(tmp_path, "--section", ",".join(SECTIONS)) == 0
    found = sections(tmp_path)
    assert list(found) == list(SECTIONS)
    assert all(table["rows"] for each in found.values() for table in each["tables"])
