"""Config and task files survive what people do to them, and what is wrong is named with its line."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arm_harness.errors import BadInput
from arm_harness.settings.load import load_settings
from arm_harness.settings.schema import Settings
from arm_harness.settings.task import load_task
from arm_harness.settings.yaml_text import parse_yaml
from arm_harness.util.files import MAX_TEXT_BYTES
from arm_harness.util.resources import shipped

CLEAN = "# é\ntask: lift\nfrozen: true\nteacher:\n  timeout_s: 0.001\ngates:\n  off: [stall]\n"
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "exponent": CLEAN.replace("0.001", "1e-3").encode(),
    "quoted": CLEAN.replace("0.001", '"0.001"').replace("true", "'True'").encode(),
    "yes": CLEAN.replace("true", "yes").encode(),
    "trailing blanks": CLEAN.replace("\n", " \t\n").encode(),
    "no-break spaces": CLEAN.replace(" ", "\xa0").encode(),
    "empty section": f"---\n{CLEAN}student:\n".encode(),
}
STACK = shipped("config", "tasks", "stack.yaml").read_text()


def write(tmp_path, content):
    path = tmp_path / "réglages de l'essai" / "fichier.yaml"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("name", SAVED)
def test_a_config_file_reads_like_the_clean_one(tmp_path, name):
    loaded = load_settings(write(tmp_path, SAVED[name]))
    assert (loaded.task, loaded.frozen, loaded.teacher.timeout_s) == ("lift", True, 0.001)
    assert loaded.gates.off == ("stall",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("task: lift\nseed: 1\ntask: sort\n", "line 3: duplicate key 'task', first given at"),
        (
            "teacher:\n  timout_s: 3\n",
            "line 2: unknown key 'teacher.timout_s'; did you mean 'teacher.timeout_s'",
        ),
        ("teacher:\n  provider: opnai\n", "line 2: unknown teacher.provider 'opnai'; did you mean 'openai'"),
        ("\nreview: lerned\n", "line 2: review: unknown review mode 'lerned'; did you mean 'learned'"),
        ("disturb: .nan\n", "line 1: disturb is '.nan'"),
        ("disturb: 0,3\n", "line 1: disturb is '0,3'"),
        ("teacher: openai\n", "teacher is 'openai': Input should be a section of keys"),
        ("teacher:\n\ttimeout_s: 3\n", "line 2: not valid YAML: a tab"),
        ("- task\n", "must hold `key: value` lines"),
        ("seed: !!python/object/apply:os.getpid []\n", "line 1: seed is []"),
        ("a: " + "[" * 5000, "nested deeper than the limit"),
        ("a: &a [*a]\n", "over the limit"),
        (
            "a: &a [x, x, x, x, x]\n"
            + "".join(f"{b}: &{b} [{f'*{a}, ' * 9}]\n" for a, b in zip("abcdefg", "bcdefgh", strict=True)),
            "over the limit",
        ),
        (f"a: &a {'x' * 60_000}\nb: [{'*a, ' * 10_000}]\n", "aliases expand to over the limit"),
        (
            "a0: &a0 {x: 1}\n"
            + "".join(f"a{n + 1}: &a{n + 1} {{{f'<<: *a{n}, ' * 9}}}\n" for n in range(10)),
            "over the limit",
        ),
        ('patch: "a\\0b"\n', "line 1: an escape gives a null"),
        ('task: "\\ud800"\n', "line 1: an escape gives a null"),
        ('task: "\\U99999999"\n', "an escape or a number is out of range"),
        ("store: ~no-such-user/store\n", "line 1: store: ~no-such-user/store names the home of an unknown"),
        ("teacher:\n  latency_s: 1e308\n", "line 2: teacher.latency_s is '1e308'"),
        ("teacher:\n  model: gpt-5\n", "set teacher.provider"),
        ("evolve:\n  engineer:\n    model: gpt-5\n", "set evolve.engineer.provider"),
        (b"\xff\xfea", "not a text file"),
        (b"\x89PNG\0\0", "not a text file"),
        (b"#" * (MAX_TEXT_BYTES + 1), "over the limit"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_wrong_config_file_gets_one_line_with_the_cause(tmp_path, content, message):
    with pytest.raises(BadInput, match=re.escape(message)) as caught:
        load_settings(write(tmp_path, content))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("shape: box", "shape: bx", "line 5: unknown objects.0.shape 'bx'; did you mean 'box'"),
        ("colour:", "color:", "line 5: unknown key 'objects.0.color'; did you mean 'objects.0.colour'"),
        ("target: red_cube", "target: red_cub", "unknown object 'red_cub'; did you mean 'red_cube'"),
        ("[0.35, 0.60]", "[0.60, 0.35]", "write [low, high]"),
        ("[0.35, 0.60]", "[350, 600]", "layout.x_m: [350.0, 600.0] is over 3 m from the arm's base"),
        ("relation: on", "relation: inside", "'inside' needs another bin as target"),
        ("name: stack", "name: my stack", "may hold only letters, digits"),
        ("version: 1", "version: 2", "line 1: version is '2'"),
        ("[0.08, 0.2, 0.9]", "[0.4, 0.04, 0.04]", "red_cube and blue_cube"),
    ],
)
def test_a_wrong_task_file_gets_one_line_with_the_cause(tmp_path, old, new, message):
    from arm_harness.util.blobs import check_colours

    with pytest.raises(BadInput, match=re.escape(message)):
        check_colours(
            tuple(each.thing for each in load_task(str(write(tmp_path, STACK.replace(old, new, 1)))).objects)
        )


def test_a_task_file_from_windows_reads_like_the_shipped_one(tmp_path):
    task = load_task(
        str(write(tmp_path, STACK.replace("0.04", "4e-2").replace("\n", "\r\n").encode("utf-8-sig")))
    )
    assert task.model_copy(update={"student": None}) == load_task("stack").model_copy(
        update={"student": None}
    )


def test_set_wins_over_flags_and_flags_over_the_file(tmp_path):
    loaded = load_settings(
        write(tmp_path, "seed: 1\nepisodes: 1\ndisturb: 1"), {"seed": 2, "episodes": 2}, ["seed=3"]
    )
    assert (loaded.seed, loaded.episodes, loaded.disturb) == (3, 2, 1)


def test_the_shipped_defaults_file_holds_the_defaults():
    assert load_settings(shipped("config", "defaults.yaml")) == Settings()


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("ab1:-[]{},&*!|>#'\"?% \n\t\x07<", max_size=30))
def test_any_text_parses_or_is_bad_input(text):
    try:
        data, _ = parse_yaml(text, "test")
    except BadInput as error:
        data = str(error)
        assert "\n" not in data
    assert isinstance(data, dict | list | str | None)


@pytest.mark.parametrize("typed", ["CALLS", "Calls.", "\uff43\uff41\uff4c\uff4c\uff53"])
def test_the_nearest_name_is_found_whatever_the_case_or_width_of_the_letters(typed):
    with pytest.raises(BadInput, match="did you mean 'calls'"):
        load_settings(flags={"evolve.cost": typed})


def test_set_takes_a_map_which_keeps_the_other_keys_and_text_stays_text(tmp_path):
    config = tmp_path / "run.yaml"
    config.write_text("teacher: {history: 2, timeout_s: 9}")
    sets = ["teacher={timeout_s: 3, cameras: [front]}", 'teacher.guidance={"be": "brief"} [sic]']
    teacher = load_settings(config, assignments=sets).teacher
    assert (teacher.history, teacher.timeout_s, teacher.cameras) == (2, 3, ("front",))
    assert teacher.guidance == '{"be": "brief"} [sic]'
    with pytest.raises(BadInput, match=r"^--set: teacher.timeout_s is 'soon'"):
        load_settings(config, assignments=["teacher={timeout_s: soon}"])
