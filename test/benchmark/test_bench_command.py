import json
import re
from dataclasses import replace

import pytest

from arm_harness.benchmark import ledger
from arm_harness.benchmark.ledger import Ledger, job_key
from arm_harness.benchmark.plan import QUICK, Plan
from arm_harness.benchmark.protocol import SECTIONS
from arm_harness.cli import bench
from arm_harness.cli.main import main
from arm_harness.rollouts.job import Job
from arm_harness.run import run_episodes
from arm_harness.settings.load import changed, load_settings
from arm_harness.settings.teacher import TeacherSettings
from arm_harness.teacher.contract import Answer
from arm_harness.teacher.prices import PRICED_AS, find_price
from arm_harness.util.resources import shipped

TINY = replace(
    QUICK,
    tasks=("lift",),
    learning_episodes=3,
    stores=2,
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
    (out / "docs").mkdir()
    (out / "docs" / "results.md").write_text("by hand")
    assert run(out, "--section", "full", "--docs", str(out / "docs")) == 0
    return out


def test_the_report_shows_every_mode_and_its_plots_exist(finished):
    assert (finished / "docs" / "results.md").read_text() == "by hand"
    page = (finished / "results.md").read_text()
    for mode in ("never", "always", "never, chunks of 5", "plain", "learned", "grip", "interval"):
        assert f"| {mode}" in page
    assert "not the published protocol" in page
    assert str(finished) not in page
    pictures = re.findall(r"\]\((.*\.png)\)", page)
    assert len(pictures) == 2
    for folder in (finished, finished / "docs"):
        assert all((folder / each).read_bytes().startswith(b"\x89PNG") for each in pictures)


def test_the_reported_calls_and_dollars_are_what_sim_measures_on_each_store(finished, tmp_path):
    def sim(store, seeds, **flags):
        own = {"task": "lift", "evidence.enabled": False, "store": f"{tmp_path}/{store}"}
        heard, span = [], {"seed": seeds[0], "episodes": len(seeds)}
        list(run_episodes(load_settings(flags=own | span | flags), [heard.append]))
        return [each.usage for each in heard if isinstance(each, Answer)]

    learning = [usage for store in (0, 1) for usage in sim(store, TINY.learning_seeds(store))]
    tested = [usage for store in (0, 1) for usage in sim(store, [100, 101], frozen=True)]
    tables = {
        each["caption"]: each["rows"][0] for each in sections(finished)["full"]["tables"] if each["rows"]
    }
    price = find_price(TeacherSettings(provider="anthropic", model=PRICED_AS))
    assert tables["Figures"]["calls"] == len(tested) / 4
    assert tables["Figures"]["dollars"] == pytest.approx(sum(map(price.cost_usd, tested)) / 4)
    assert tables["The learning episodes, which users pay for too"]["calls"] == pytest.approx(
        len(learning) / 6
    )


def test_a_run_cut_short_resumes_to_the_same_figures(finished, tmp_path, capsys):
    whole = (finished / "episodes.jsonl").read_bytes()
    (tmp_path / "episodes.jsonl").write_bytes(whole[:-20])
    for expected in (2, 0):
        assert run(tmp_path, "--section", "full") == 0
        assert sum(map(int, re.findall(r"(\d+) to run", capsys.readouterr().err))) == expected
    assert sections(tmp_path) == sections(finished)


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


def test_an_edited_teacher_or_included_scene_is_run_again_and_so_is_a_server_with_no_name(
    tmp_path, monkeypatch
):
    teacher, part = tmp_path / "teacher.py", tmp_path / "part.xml"
    (tmp_path / "scene.xml").write_text('<mujoco><include file="part.xml"/></mujoco>')
    (tmp_path / "task.yaml").write_text(
        shipped("config", "tasks", "lift.yaml").read_text() + "scene: scene.xml"
    )
    own = {"teacher.provider": "python", "teacher.model": f"{teacher}:Mine", "task": f"{tmp_path}/task.yaml"}
    keys = set()
    for code, body in [("a", "a"), ("b", "a"), ("b", "b"), ("b", "b")]:
        teacher.write_text(code)
        part.write_text(f'<mujoco><worldbody><body name="{body}"/></worldbody></mujoco>')
        keys.add(job_key(Job(load_settings(flags=own), [100])))
    assert len(keys) == 3

    served = load_settings(flags={"student.backend": "openpi", "student.url": "ws://127.0.0.1:1"})
    jobs = [Job(served, [100]), Job(changed(served, {"student.name": "step-9000"}), [100])]
    before = list(map(job_key, jobs))
    monkeypatch.setattr(ledger, "_THIS_RUN", "the next run")
    assert [job_key(job) == key for job, key in zip(jobs, before, strict=True)] == [False, True]


def test_the_ledger_passes_over_what_it_did_not_write(tmp_path):
    path = tmp_path / "episodes.jsonl"
    path.write_bytes(b'\xff\x00\n[1]\n{"version": 9, "key": "a", "value": 1}\n{"version": 2, "key": "b", "va')
    Ledger(path).put("c", 3)
    assert [Ledger(path).get(key) for key in "abc"] == [None, None, 3]


def test_only_the_whole_protocol_on_fresh_seeds_counts_as_published():
    assert Plan().is_published_size
    assert not any(plan.is_published_size for plan in (Plan(first_seed=100), Plan(layouts=19), TINY))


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
    assert all(each["tables"][0]["rows"] for each in found.values())
