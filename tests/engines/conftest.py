"""Fixtures for the engines that scripts/with-engines has started. The table is in rows.py."""

import contextlib
from pathlib import Path

import pytest

pytest.register_assert_rewrite("rows")

from rows import PYTHON, ROWS, require  # noqa: E402

# Without --full, the other rows and engines get only the tests that are marked `smoke`.
ALWAYS_TESTED = {"docker", "ssh"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if not item.path.is_relative_to(Path(__file__).parent):
            continue
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        target = parameters["row"].name if "row" in parameters else parameters.get("engine")
        if target and target not in ALWAYS_TESTED and not item.get_closest_marker("smoke"):
            item.add_marker(pytest.mark.full)


@pytest.fixture(params=ROWS, ids=lambda row: row.name)
def row(request):
    require(request.param.engine)
    return request.param


@pytest.fixture(params=["docker", "podman"])
def engine(request):
    require(request.param)
    return request.param


@pytest.fixture
def enter(host, row):
    """enter(IMAGE) makes `host` run its programs in that image, on each row in turn."""
    with contextlib.ExitStack() as stack:
        yield lambda image: host.flags.extend(stack.enter_context(row.flags(image)))


@pytest.fixture
def python_guest(enter):
    enter(PYTHON)
