import json
from pathlib import Path

import pytest

from arm_harness.arbiter.audits import Audit
from arm_harness.arbiter.experience import Experience, Stage
from arm_harness.arbiter.store import Store
from arm_harness.arbiter.trust import Record
from arm_harness.harness.experience import exports
from arm_harness.harness.experience.exports import WholeStore
from arm_harness.harness.workspace.lessons import Lesson
from arm_harness.harness.workspace.library import LessonSet, LibraryContents, change_contents, read_contents
from evidence.recorded import contents


def held(store):
    return {key: json.loads(body) for key, body in WholeStore(store).rows().items()}


def add_setup(store, experience, **identity):
    key = json.dumps(json.loads(Store(store).keys()[0]) | identity)
    Store(store).change(key, lambda _: experience)


def add_lessons(store):
    general, own = Lesson(kind="general", text="look first"), Lesson(kind="task", text="grip low")
    lesson_sets = LibraryContents(
        version=1, general=(general,), tasks={"lift on panda in simulation": LessonSet(lessons=(own,))}
    )
    change_contents(store, lambda _: lesson_sets)
    return lesson_sets


@pytest.fixture
def export(store, cli, tmp_path):
    assert cli("experience", "export", tmp_path / "export.json", "--store", store)[0] == 0
    return tmp_path / "export.json"


def test_show_gives_each_stage_its_record_bound_and_gap(store, cli):
    experience = Experience(
        7, {"[red]\x1b[2Jreach": Stage(Record(95, 100), lengths=[10, 30, 20])}, retired={"old": 2}
    )
    experience.audits.add(Audit(1, 0.05, False))
    add_setup(store, experience, task="own")
    shown = json.loads(cli("experience", "--store", store, "--task", "own", "--json")[1])
    (stage,) = shown["stages"]
    # Wilson's lower bound for 95 of 100 is 0.8882, and 0.8882^5 >= 0.5 > 0.8882^6.
    assert (stage["bound"], stage["gap"], stage["median_steps"]) == (pytest.approx(0.8882, abs=1e-4), 5, 20)
    assert shown["missed_faults"]["effective_audits"] == 1
    out = cli(
        "experience", "show", "--store", store, "--setup", shown["setup"], "--set", "trust.tolerance=0.25"
    )[1]
    assert ["[red]?[2Jreach", "95.0", "100.0", "0.888", "2", "0", "20", "0"] in map(
        str.split, out.splitlines()
    )
    assert "in episode 3: old" in out


def test_show_lists_learned_nodes_and_workspace_lessons(store, cli):
    add_lessons(store)
    out = cli("experience", "--store", store, "--set", "reuse.confirmations=2")[1]
    assert [text for text in ("learned node", ": release", "look first", "grip low") if text not in out] == []


def test_looking_at_or_resetting_no_store_makes_none(cli, tmp_path):
    assert "nothing has been learned" in cli("experience", "--store", tmp_path / "none")[2]
    assert cli("experience", "reset", "--store", tmp_path / "none")[0] == 0
    assert cli("experience", "export", tmp_path / "x.json", "--store", tmp_path / "none")[0] == 2
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_imports_whole_however_it_was_saved_again(store, cli, tmp_path, encoding):
    lesson_sets, file = add_lessons(store), tmp_path / "expérience.json"
    add_setup(store, Experience(1), features=-1)
    assert cli("experience", "export", file, "--store", store)[0] == 0
    file.write_text(
        json.dumps(json.loads(file.read_text()), sort_keys=True, indent=2), encoding, newline="\r\n"
    )
    assert cli("experience", "import", file, "--store", tmp_path / "new")[0] == 0
    assert held(tmp_path / "new") == held(store)
    assert read_contents(tmp_path / "new") == lesson_sets
    assert "another release's features" in cli("experience", "--store", tmp_path / "new")[1]


def test_an_export_writes_over_nothing_unless_told_and_never_over_the_store(store, export, cli):
    before = contents(store)
    assert cli("experience", "export", export, "--store", store)[0] == 2
    assert cli("experience", "export", export, "--store", store, "--force")[0] == 0
    assert cli("experience", "export", Store(store).path, "--store", store, "--force")[0] == 2
    assert contents(store) == before


def test_an_import_replaces_only_when_told_and_keeps_what_it_replaced(store, export, cli):
    exported = held(store)
    assert cli("experience", "import", export, "--store", store)[0] == 0
    add_setup(store, Experience(99))
    newer, files = held(store), contents(store)
    status, _, err = cli("experience", "import", export, "--store", store)
    assert (status, "--replace" in err, contents(store)) == (2, True, files)
    backup = json.loads(cli("experience", "import", export, "--store", store, "--replace", "--json")[1])[
        "backup"
    ]
    assert held(store) == exported
    assert cli("experience", "import", backup, "--store", store, "--replace")[0] == 0
    assert held(store) == newer


def test_a_reset_takes_only_what_was_chosen_and_can_be_undone(store, cli):
    add_setup(store, Experience(5), task="own")
    add_lessons(store)
    before = held(store)
    assert "did you mean 'lift'" in cli("experience", "reset", "--store", store, "--task", "lfit")[2]
    assert cli("experience", "reset", "--store", store, "--task", "")[0] == 2
    # Flags before the subcommand must not be dropped, or everything in another store would go.
    done = json.loads(cli("experience", "--store", store, "--task", "lift", "reset", "--json")[1])
    assert sorted(json.loads(key)["task"] for key in held(store)) == ["general", "own"]
    assert cli("experience", "import", done["backup"], "--store", store)[0] == 0
    assert held(store) == before
    assert cli("experience", "reset", "--store", store)[0] == 0
    assert held(store) == {}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["rest"], "did you mean 'reset'"),
        (["reset", "lift"], "takes no FILE"),
        (["import"], "needs a FILE"),
        (["reset", "--force"], "only for export"),
        (["export", "x.json", "--replace"], "only for import"),
    ],
)
def test_words_that_do_not_fit_the_action_are_refused_and_change_nothing(store, cli, words, cause):
    before = contents(store)
    status, _, err = cli("experience", *words, "--store", store)
    assert (status, cause in err, contents(store)) == (2, True, before)


def test_a_reset_that_cannot_be_backed_up_removes_nothing(store, cli):
    (store / "backups").write_text("in the way")
    before = held(store)
    assert cli("experience", "reset", "--store", store)[0] == 2
    assert held(store) == before


def with_setup(change):
    def damage(text):
        data = json.loads(text)
        data["setups"].append(change(data["setups"][0]))
        return json.dumps(data)

    return damage


def other(entry, **changes):
    return {"key": entry["key"].replace("lift", "own"), "experience": entry["experience"] | changes}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-200], "damaged"),
        (lambda text: "[" * 100_000, "nested too deeply"),
        (lambda text: "[]", "not of the format"),
        (lambda text: json.dumps(json.loads(text) | {"version": 99}), "newer than"),
        (lambda text: text.replace("{", '{"setups": [],', 1), "duplicate key 'setups'"),
        (with_setup(lambda entry: entry), "comes twice"),
        (with_setup(lambda entry: entry | {"key": "[]"}), "does not name a setup"),
        (
            with_setup(lambda entry: entry | {"key": '{"task": "a", "workspace": 1}'}),
            "does not name a set of the workspace's lessons",
        ),
        (with_setup(lambda entry: other(entry, episodes=-1)), "setups.1: episodes"),
        (with_setup(lambda entry: other(entry, episodes=float("nan"))), "setups.1"),
    ],
)
def test_a_bad_export_is_named_and_none_of_it_is_imported(export, cli, tmp_path, damage, cause):
    export.write_text(damage(export.read_text()))
    status, _, err = cli("experience", "import", export, "--store", tmp_path / "new")
    assert (status, str(export) in err, cause in err, err.count("\n")) == (2, True, True, 1)
    assert not (tmp_path / "new").exists()


def test_exports_have_a_size_limit_both_ways(store, export, cli, monkeypatch):
    monkeypatch.setattr(exports, "MAX_BYTES", Path(export).stat().st_size - 1)
    assert "over the limit" in cli("experience", "import", export, "--store", store)[2]
    assert "pick some with --task" in cli("experience", "export", export, "--store", store, "--force")[2]
