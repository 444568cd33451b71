"""A few end-to-end tests over poll, where each look costs an exec."""

# ruff: noqa: F401
import pytest
from test_calls import test_the_result_describes_a_plain_run
from test_output import test_plain_output_is_the_programs_bytes_and_nothing_else

pytestmark = [
    pytest.mark.usefixtures("python_guest", "channel"),
    pytest.mark.parametrize("channel", ["poll"], indirect=True),
]
