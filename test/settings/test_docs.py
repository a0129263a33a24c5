"""The manual names only what exists."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from arm_harness import Arbiter, guests
from arm_harness.arbiter import modes
from arm_harness.run import run_episodes
from arm_harness.settings.envs import WORLDS
from arm_harness.settings.load import flatten, load_settings
from arm_harness.settings.page import settings_page
from arm_harness.settings.review import MODES, ModeListing
from arm_harness.settings.schema import Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCE = ROOT / "src" / "arm_harness"
ARCHITECTURE = (ROOT / "docs" / "architecture.md").read_text()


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


def test_every_picture_is_shown_and_every_page_is_in_the_readme():
    text, readme = "".join(page.read_text() for page in PAGES), PAGES[0].read_text()
    pictures = [path.relative_to(ROOT / "docs") for path in (ROOT / "docs").glob("*/*")]
    assert [path for path in pictures if f"{path})" not in text] == []
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_architecture_names_real_files_and_methods():
    files = re.findall(r"`([\w/]+\.py)`", ARCHITECTURE)
    assert [name for name in files if not (SOURCE / name).exists()] == []
    source = "\n".join(path.read_text() for path in SOURCE.rglob("*.py"))
    methods = re.findall(r"`([A-Z]\w+)\.(\w+)`", ARCHITECTURE)
    assert len(methods) > 10
    for cls, method in methods:
        assert re.search(rf"^class {cls}\b.*\n(?:(?: .*)?\n)*?    def {method}\(", source, re.MULTILINE), cls


def write_example(name, folder):
    """The architecture's code block that begins with this file's name."""
    (folder / Path(name).name).write_text(ARCHITECTURE.split(f"# {name}\n")[1].split("```")[0])


def test_a_review_mode_takes_one_file_and_one_line(tmp_path, monkeypatch):
    write_example("arbiter/modes/early.py", tmp_path)
    monkeypatch.setattr(modes, "__path__", [*modes.__path__, str(tmp_path)])
    monkeypatch.setitem(MODES, "early", ModeListing("early:EarlySchedule"))
    episode, reasons = Arbiter(None, "line", settings={"review": "early"}).begin(), []
    for step in range(4):
        decision = episode.decide(np.array([step]), np.ones((20, 1)), done=step == 3)
        reasons.append(decision.reasons)
        if decision.reasons:
            episode.judge(decision, approved=True)
        episode.ran(decision)
    assert reasons == [("early",), ("early",), (), ("done",)]


def test_a_world_takes_one_file_and_one_line(tmp_path, monkeypatch):
    write_example("guests/line_world.py", tmp_path)
    shutil.copy(SOURCE / "guests" / "harness_wire.py", tmp_path)
    monkeypatch.setattr(guests, "__file__", str(tmp_path / "__init__.py"))
    monkeypatch.setitem(WORLDS, "line", "NAME")
    monkeypatch.chdir(tmp_path)
    Path("on.py").write_text("class On:\n  def reset(self): pass\n  def infer(self, seen): return [[1.0]]\n")
    student = {"student.backend": "python", "student.path": "on.py:On"}
    flags = {"env": "line:any", "envs.python": sys.executable, "review": "never", "episodes": 1}
    (result,) = run_episodes(load_settings(flags=flags | student))
    assert (result.success, result.steps) == (True, 5)
