"""End-to-end tests, repeated on every row over the channels that are quick on an engine."""

# ruff: noqa: F401
import pytest
from test_calls import (
    test_a_later_call_overtakes_a_waiting_one,
    test_calls_past_the_cap_are_refused_and_refusals_count,
    test_calls_run_at_the_same_time,
    test_large_messages_cross_up_to_the_default_limit,
    test_request_files_written_by_hand_are_served_beside_the_shim,
    test_the_result_describes_a_plain_run,
    test_values_come_back_as_they_went,
)
from test_ending import test_death_by_a_signal_is_128_plus_its_number
from test_files import test_bytes_go_in_and_come_back_with_their_digest
from test_output import (
    test_long_output_keeps_its_head_and_tail,
    test_plain_output_is_the_programs_bytes_and_nothing_else,
)

pytestmark = [
    pytest.mark.usefixtures("python_guest", "channel"),
    pytest.mark.parametrize("channel", ["stream", "exchange"], indirect=True),
]
