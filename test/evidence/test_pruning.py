from datetime import UTC, datetime, timedelta

import pytest

from evidence.recorded import contents, foreign_events, foreign_summary, record_foreign


@pytest.fixture
def folders(tmp_path):
    """Episodes that are 40, 20 and 0 days old."""
    ages = [datetime.now(UTC) - timedelta(days=days) for days in (40, 20, 0)]
    summaries = [foreign_summary(seed, started=started) for seed, started in enumerate(ages)]
    return [record_foreign(tmp_path, foreign_events(["top"]), summary) for summary in summaries]


def left(folders):
    return [(folder / "summary.json").exists() for folder in folders]


def test_only_recordings_past_the_age_go_and_a_dry_run_removes_nothing(folders, cli, tmp_path):
    before = contents(tmp_path)
    assert cli("prune", tmp_path, "--older-than", "30d", "--dry-run")[:2] == (0, f"{folders[0]}\n")
    assert contents(tmp_path) == before
    assert cli("prune", tmp_path, "--older-than", "30d")[0] == 0
    assert [folder.exists() for folder in folders] == [False, True, True]


def test_the_oldest_go_until_the_size_is_met_and_other_files_stay(folders, cli, tmp_path):
    one_kb = sum(map(len, contents(folders[2]).values())) / 1000
    (folders[0] / "programs.json").write_text("mine")
    assert cli("prune", tmp_path, "--max-size", f"{1.5 * one_kb:.1f}kB")[0] == 0
    assert left(folders) == [False, False, True]
    assert contents(folders[0]) == {folders[0] / "programs.json": b"mine"}


def test_a_running_episode_and_another_programs_folder_are_kept(folders, cli, tmp_path):
    running = record_foreign(tmp_path, foreign_events([])[:-1], foreign_summary(9))
    (folders[1] / "summary.json").write_text('{"format": "another"}')
    status, _, err = cli("prune", tmp_path, "--max-size", "0MB")
    assert (status, left([*folders, running])) == (0, [False, True, False, True])
    assert f"kept: {folders[1]}" in err


@pytest.mark.parametrize("flags", [[], ["--older-than", "30"], ["--older-than=-1d"], ["--max-size", "1e9GB"]])
def test_a_limit_that_is_missing_or_unclear_removes_nothing(flags, folders, cli, tmp_path):
    status, _, err = cli("prune", tmp_path, *flags)
    assert (status, err.count("\n"), left(folders)) == (2, 1, [True] * 3)
