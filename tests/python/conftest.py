import os
import sys

import pytest
from harness import BUILD

# The sanitizer's runtime is for this interpreter and those that tests start, not for guests.
PRELOAD = os.environ.pop("LD_PRELOAD", "")
sys.path.insert(0, str(BUILD / "python"))

import hostcall  # noqa: E402


@pytest.fixture(scope="session")
def sandbox():
    with hostcall.open_sandbox() as opened:
        yield opened


@pytest.fixture
def python_env():
    """The environment in which another interpreter finds the package."""
    return {**os.environ, "PYTHONPATH": str(BUILD / "python"), "LD_PRELOAD": PRELOAD}
