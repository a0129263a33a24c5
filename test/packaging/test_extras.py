"""The default install lacks the extras, and says so before any work is done."""

import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from arm_harness.cli.main import main
from arm_harness.util.extras import MODULES

EXTRAS = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"][
    "optional-dependencies"
]


@pytest.mark.parametrize("extra", sorted(EXTRAS.keys() - {"test"}))
def test_every_library_of_an_extra_is_looked_for(extra):
    assert {Requirement(each).name for each in EXTRAS[extra]} <= set(MODULES[extra])


@pytest.mark.parametrize(
    ("arguments", "module", "extra"),
    [
        (["sim", "--video"], "av", "video"),
        (["bench", "--quick"], "matplotlib", "bench"),
        (["train", "--policy", "workspace"], "matplotlib", "bench"),
        (["train", "--task", "lift"], "jax", "train"),
        (["mcp"], "mcp", "mcp"),
    ],
)
def test_a_missing_extra_is_named_before_anything_runs(
    arguments, module, extra, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, module, None)
    assert main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert f"needs {module}; install this package with its [{extra}] extra" in line
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
