import os

import pytest


@pytest.fixture(scope="session")
def lerobot_python():
    python = os.environ.get("LEROBOT_PYTHON")
    if not python:
        pytest.skip("set LEROBOT_PYTHON to a Python with lerobot[training] 0.6, which is too large for CI")
    return python
