"""Fixtures for the engines that scripts/with-engines has started. The table is in rows.py."""

import contextlib

import pytest

pytest.register_assert_rewrite("rows")

from rows import PYTHON, ROWS, require  # noqa: E402


@pytest.fixture(params=ROWS, ids=lambda row: row.name)
def row(request):
    require(request.param.engine)
    return request.param


@pytest.fixture
def enter(host, row):
    """enter(IMAGE) makes `host` run its programs in that image, on each row in turn."""
    with contextlib.ExitStack() as stack:
        yield lambda image: host.flags.extend(stack.enter_context(row.flags(image)))


@pytest.fixture
def python_guest(enter):
    enter(PYTHON)
