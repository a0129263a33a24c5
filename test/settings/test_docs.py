"""The manual names only what exists."""

import re
from pathlib import Path

import pytest

from arm_harness.settings.load import flatten
from arm_harness.settings.page import settings_page
from arm_harness.settings.schema import Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in titles}


def test_the_settings_page_is_what_the_schema_generates():
    assert (ROOT / "docs" / "settings.md").read_text() == settings_page()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


def test_each_setting_that_a_page_sets_exists():
    named = {key for page in PAGES for key in re.findall(r"--set ([a-z_.]+)=", page.read_text())}
    assert "teacher.provider" in named
    assert named - {"dotted.key"} <= set(flatten(Settings().model_dump()))
