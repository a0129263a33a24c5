"""The manual's examples work. They are found by their code fences, so this follows the manual."""

import ast
import importlib
import re
import shlex
import shutil
import sysconfig
from functools import wraps
from pathlib import Path

import pytest
import typer

from arm_harness.cli.main import COMMANDS, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RECORDING = ROOT / "test" / "released" / "0.2.0" / "episode"
LAUNCHER = re.compile(r"^\s*(?:\w+=\S+ )*(?:\./run|\S*arm-harness) (.*)", re.MULTILINE)
OF_THE_SCRIPT = ("test", "setup")
"""`./run` does these itself."""


def fenced(language):
    fence = re.compile(rf"^ *```{language}\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
    return [(page.name, block) for page in PAGES for block in fence.findall(page.read_text())]


def command_lines():
    lines = [line for _, block in fenced("sh") for line in LAUNCHER.findall(block.replace("\\\n", " "))]
    commands = [shlex.split(re.split(r" [|>&]", line)[0], comments=True) for line in lines]
    return [words for words in commands if words[0] not in OF_THE_SCRIPT]


def is_excerpt(source):
    """Its names come from elsewhere: it is a guest, or it acts and imports nothing, as a program does."""
    statements = ast.parse(source).body
    imports = any(isinstance(each, ast.Import | ast.ImportFrom) for each in statements)
    acts = any(isinstance(each, ast.Expr) for each in statements)
    return source.startswith("# guests/") or (acts and not imports)


EXAMPLES = [pytest.param(source, id=page) for page, source in fenced("python") if not is_excerpt(source)]


def test_the_examples_are_found():
    assert len(EXAMPLES) >= 3 and len(command_lines()) >= 10


@pytest.mark.parametrize("source", EXAMPLES)
def test_a_python_example_runs(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=":")
    for folder in set(re.findall(r'"(runs/episodes/[\w-]+)"', source)):
        shutil.copytree(RECORDING, folder)
    exec(source, {"__name__": "__main__"})


@pytest.mark.parametrize("words", command_lines(), ids=" ".join)
def test_a_command_line_parses(words, monkeypatch, capsys):
    """The real parser reads it. Only the command's own work is left out."""
    parsed = []

    def idle(function):
        return wraps(function)(lambda *_, **given: parsed.append(given))

    if words[0] in COMMANDS:
        module = importlib.import_module(f"arm_harness.cli.{words[0]}")
        command = getattr(module, words[0])
        if isinstance(command, typer.Typer):
            for each in filter(None, [command.registered_callback, *command.registered_commands]):
                monkeypatch.setattr(each, "callback", idle(each.callback))
        else:
            monkeypatch.setattr(module, words[0], idle(command))
    assert main(words) == 0, capsys.readouterr().err
    assert parsed or {"--help", "--version"} & set(words)


def public_names():
    """The rows of the table whose header is "module under `arm_harness`": modules, and names in them."""
    text = "\n".join(page.read_text() for page in PAGES)
    (table,) = re.findall(r"^\| module[^|\n]*`arm_harness`.*\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    return [[re.findall(r"`([\w.]+)`", cell) for cell in row.split("|")[1:3]] for row in table.splitlines()]


def test_each_public_name_imports():
    for paths, names in public_names():
        modules = [
            importlib.import_module(f"arm_harness.{path}".removesuffix(".arm_harness")) for path in paths
        ]
        assert modules
        assert [name for name in names if not any(hasattr(module, name) for module in modules)] == []
