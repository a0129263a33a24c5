import json
import os
from pathlib import Path

import pytest

from arm_harness.cli.main import main


@pytest.fixture(scope="module", autouse=True)
def fresh_cache(tmp_path_factory):
    """These tests are a first use: they install the real Meta-World and clone their own students."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UV_CACHE_DIR", os.environ.get("UV_CACHE_DIR", str(usual / "uv")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
        yield


@pytest.fixture
def sim(tmp_path, monkeypatch, capfd):
    """Runs `arm-harness sim`, and gives its exit status, its episodes and its last line."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **settings):
        assignments = [f"--set={key.replace('__', '.')}={value}" for key, value in settings.items()]
        status = main(["sim", "--json", *arguments, *assignments])
        out, err = capfd.readouterr()
        return status, [json.loads(line) for line in out.splitlines()], err.splitlines()[-1]

    return run
