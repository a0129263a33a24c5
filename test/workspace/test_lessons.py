from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arm_harness.errors import BadInput
from arm_harness.harness.workspace.lessons import KINDS, Lesson, LessonReport, consolidate, recall
from arm_harness.harness.workspace.library import FILE_NAME, Library, read_contents
from arm_harness.settings.drive import WorkspaceSettings

SLOWLY = Lesson(kind="task", text="lower the cube slowly onto the stack")
SLIP = Lesson(kind="mistakes", text="a corner grasp slips")


def noting(*notes, success=True):
    return LessonReport(success=success, notes=notes)


def test_a_failed_episode_adds_its_mistakes_but_not_its_skills():
    assert consolidate([], [noting(SLOWLY, SLIP, success=False)], 8) == [SLIP]


def test_notes_that_say_the_same_merge_under_the_later_wording():
    again = Lesson(kind="task", text="Lower the cube very slowly onto the stack!")
    assert consolidate([SLOWLY], [noting(again)], 8) == [again.model_copy(update={"support": 2})]


def test_a_place_is_the_mean_of_one_thing_s_sightings():
    seen = [("big red pad one", 0.4), ("big red pad two", 0.9), ("big red pad one", 0.6)]
    reports = [noting(Lesson(kind="places", text=name, position_m=(x, 0, 0))) for name, x in seen]
    assert [each.position_m[0] for each in consolidate([], reports, 8)] == pytest.approx([0.9, 0.5])


def test_a_lesson_that_keeps_preceding_failure_is_dropped():
    failed, solved = (
        LessonReport(success=False, recalled=(SLOWLY, SLIP)),
        LessonReport(success=True, recalled=(SLIP,)),
    )
    [kept] = consolidate([SLOWLY, SLIP], [failed] * 4 + [solved] * 5, 8)
    assert (kept.text, kept.helped, kept.failed) == (SLIP.text, 5, 4)


def test_over_the_cap_the_least_worth_goes_first():
    proven = SLOWLY.model_copy(update={"support": 3})
    new = Lesson(kind="task", text="look twice")
    assert consolidate([proven, SLIP], [noting(new)], 2) == [proven, new]


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.builds(Lesson, kind=st.sampled_from(KINDS), text=st.text("ab c", max_size=6)), max_size=30)
)
def test_no_batch_breaks_the_cap(notes):
    kept = consolidate([], [noting(note) for note in notes], 3)
    general = sum(each.kind == "general" for each in kept)
    assert max(general, len(kept) - general) <= 3
    assert bool(kept) == bool(notes)


def test_recall_finds_by_word_or_by_kind():
    assert recall([SLOWLY, SLIP], "How do I grasp?") == [SLIP] == recall([SLOWLY, SLIP], "mistakes")
    assert recall([SLOWLY, SLIP], "the weather") == []


def test_experience_is_fixed_until_the_batch_ends_and_only_general_skills_cross_tasks(tmp_path):
    def library(task):
        return Library(tmp_path, task, WorkspaceSettings(batch_episodes=2))

    general = Lesson(kind="general", text="rise before crossing")
    library("stack").add(noting(SLOWLY, general))
    assert library("stack").lessons() == ()
    library("stack").add(noting())
    assert library("stack").lessons() == (general, SLOWLY)
    assert library("lift").lessons() == (general,)


def test_runs_that_share_a_store_lose_no_report(tmp_path):
    library = Library(tmp_path, "stack", WorkspaceSettings(batch_episodes=100))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(library.add, [noting(SLIP)] * 20))
    assert len(read_contents(tmp_path).tasks["stack"].pending) == 20


def test_a_file_of_version_1_opens(tmp_path):
    lesson = '{"kind": "places", "text": "pad", "position_m": [0.5, 0, 0], "support": 2}'
    (tmp_path / FILE_NAME).write_text(f'{{"version": 1, "tasks": {{"t": {{"lessons": [{lesson}]}}}}}}')
    assert Library(tmp_path, "t", WorkspaceSettings()).lessons()[0].position_m == (0.5, 0, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 2, "x": 1}', "newer than"),
        ('{"vers', "not valid JSON"),
        ('{"version": 1, "general": 3}', "general"),
    ],
)
def test_a_newer_or_damaged_file_is_refused_and_left_untouched(tmp_path, text, message):
    (tmp_path / FILE_NAME).write_text(text)
    with pytest.raises(BadInput, match=message):
        Library(tmp_path, "stack", WorkspaceSettings()).add(noting(SLIP))
    assert (tmp_path / FILE_NAME).read_text() == text
