import shutil

import pytest

from arm_harness.cli.main import main
from evidence.recorded import EAGER, run


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    """Three real episodes that learn, with every event that a listener heard."""
    folder = tmp_path_factory.mktemp("runs é")
    return folder, run(folder, episodes=3, shadow=True, **EAGER)


@pytest.fixture
def episode(runs, tmp_path):
    """A copy of the last one's folder, to damage."""
    return shutil.copytree(runs[1][-1][-1].dir, tmp_path / "episode")


@pytest.fixture
def store(runs, tmp_path):
    return shutil.copytree(runs[0] / "store", tmp_path / "store")


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        capsys.readouterr()
        status = main(list(map(str, arguments)))
        return status, *capsys.readouterr()

    return call
