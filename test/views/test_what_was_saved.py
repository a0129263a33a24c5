"""The money on the page and in `compare`, against the bill that a teacher kept for itself."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import yaml

from arm_harness.evidence.reader import find_recordings
from arm_harness.harness.events import Decision, Shadow
from arm_harness.settings.task import load_task
from arm_harness.student.contract import Action
from arm_harness.util.resources import shipped
from arm_harness.views.failure import Diagnosis
from arm_harness.views.groups import grouped
from arm_harness.views.headline import headline
from evidence.recorded import run
from harness import billing_teacher
from harness.billing_teacher import PRICE_USD


def headline_of(folder, words):
    groups = grouped(find_recordings([folder])[0])
    return headline([next(each for each in groups if words in each.name)], groups)


def test_the_page_and_compare_show_the_teachers_own_bill_with_its_shadow_calls(cli, tmp_path, monkeypatch):
    (task := tmp_path / "short.yaml").write_text(short_task())
    teacher = {"teacher.provider": "python", "teacher.model": f"{billing_teacher.__file__}:Billing"}
    monkeypatch.setenv("PLAN", '["approve"]')

    def billed(name, **flags):
        monkeypatch.setenv("BILL", str(bill := tmp_path / name))
        results = [events[-1] for events in run(tmp_path, task=str(task), episodes=2, **teacher, **flags)]
        return PRICE_USD * len(bill.read_text().split()), results

    ours_usd, results = billed("ours", review="interval:2", shadow=True)
    shadow_usd = PRICE_USD * sum(each.shadow_calls for each in results)
    assert 0 < shadow_usd < ours_usd
    spent, saved, *_ = headline_of(tmp_path, "interval")
    assert (spent.amount, spent.basis, saved.basis) == (ours_usd, "measured", "estimated")
    assert f"${shadow_usd:.2f} for" in spent.remark
    assert saved.amount == pytest.approx(0), "with --shadow every chunk was paid for"

    always_usd, _ = billed("always", review="always")
    few_usd, _ = billed("few", review="interval:4")
    assert cli("report", tmp_path, "--timelines", 0)[0] == 0
    data = re.search(r'application/json">(.*?)</script>', Path(tmp_path, "report.html").read_text())[1]
    _, saved, *_ = json.loads(data)["groups"][0]["headline"]
    assert (saved["value"], saved["basis"]) == (f"${always_usd - few_usd:.2f}", "measured")
    lines = cli("compare", tmp_path, "--baseline", "always", "--json")[1].splitlines()
    costs = [json.loads(line)["measures"]["cost_usd"] for line in lines]
    assert [(each["a"], each["b"]) for each in costs] == [
        (always_usd / 2, each / 2) for each in (ours_usd, few_usd)
    ]


def short_task():
    task = yaml.safe_load(shipped("config", "tasks", "lift.yaml").read_text())
    return yaml.safe_dump(task | {"budgets": {"steps": 40}, "student": str(load_task("lift").student)})


def test_the_built_in_teachers_cost_is_an_estimate_at_a_named_price(runs):
    spent, *_ = headline_of(runs[0] / "episodes", "lift")
    results = [events[-1] for events in runs[1]]
    assert (spent.amount, spent.basis) == (pytest.approx(sum(each.cost_usd for each in results)), "estimated")
    assert spent.amount > 0 and results[0].priced_as and results[0].priced_as in spent.remark


def test_only_skipped_chunks_count_among_those_that_shadow_calls_measure(toy):
    toy.learn().run(shadow=True, **{"background.enabled": True, "risk.fit": False})
    routes = Counter(each.route for each in toy.seen(Decision))
    assert routes["background"] > 0
    assert len(toy.seen(Shadow)) == routes["release"] + routes["reuse"]


def test_a_stall_opens_where_it_began(toy):
    infer = toy.student.infer
    toy.student.infer = lambda seen: (
        infer(seen) if seen.tick < 50 else Action(np.zeros((10, 6)), np.full(10, 0.08))
    )
    toy.run(review="never")
    diagnosis = Diagnosis()
    for event in toy.events:
        diagnosis(event)
    assert diagnosis.moment.number == 5
    assert "the arm stayed within 2 cm" in diagnosis.why
