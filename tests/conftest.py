import os
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import COMMAND, Host  # noqa: E402
from website import website  # noqa: E402


@pytest.fixture
def host():
    if not os.access(COMMAND, os.X_OK):
        pytest.fail(f"{COMMAND} is missing: run scripts/test, or set HOSTCALL")
    # Not tmp_path, whose parents an ordinary user cannot enter.
    with tempfile.TemporaryDirectory(prefix="hostcall-test-") as folder:
        host = Host(Path(folder).resolve())
        yield host
        host.end_processes()


FALLBACK_CHANNELS = [
    pytest.param(name, marks=pytest.mark.fallback_channel) for name in ("exchange", "poll")
]


@pytest.fixture(params=["stream", *FALLBACK_CHANNELS])
def channel(request, host):
    """Repeats the test on each channel, which `host` then asks for."""
    host.flags += ["--channel", request.param]
    return request.param


@pytest.fixture
def no_upstream_proxy(monkeypatch):
    """Keeps the egress proxy from passing a test's requests on to the machine's own."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def listed():
    with website() as server:
        yield server


@pytest.fixture
def unlisted():
    with website() as server:
        yield server
