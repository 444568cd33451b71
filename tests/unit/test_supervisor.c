#include <string.h>

#include "tests/support/check.h"
#include "transport/output.h"
#include "transport/supervisor.h"

#define assert_step(event, value, action)                                                          \
    assert_int_equal(hc_supervisor_step(&run, HC_EVENT_##event, value), HC_ACTION_##action)

static hc_supervisor serving(void)
{
    hc_supervisor run = {.deadline_ms = 1000, .max_calls = 2, .max_output = 50};
    assert_step(START, 0, LAUNCH);
    assert_step(LAUNCHED, 0, SERVE);
    return run;
}

TEST(a_repeated_request_or_response_passes_once)
{
    hc_supervisor run = serving();
    assert_step(RESPONSE, 7, NONE);
    assert_step(REQUEST, 7, SUBMIT);
    assert_step(REQUEST, 7, NONE);
    assert_step(RESPONSE, 7, DELIVER);
    assert_step(RESPONSE, 7, NONE);
    assert_step(REQUEST, 7, NONE);
    hc_supervisor_clear(&run);
}

TEST(a_marker_on_the_last_look_is_a_finished_run)
{
    hc_supervisor run = serving();
    assert_step(TIME, 999, NONE);
    assert_step(TIME, 1000, STOP);
    assert_step(REQUEST, 1, NONE);
    assert_step(EXIT, 3, NONE);
    assert_step(STOPPED, 0, REMOVE);
    assert_step(REMOVED, 0, FINISH);
    assert_int_equal(run.ending, HC_ENDING_EXIT);
    assert_int_equal(run.exit_code, 3);
}

TEST(floods_end_the_run)
{
    hc_supervisor run = serving();
    for (uint64_t number = 1; number <= hc_supervisor_flood_mark(&run); number++)
        assert_step(REQUEST, number, SUBMIT);
    assert_step(REQUEST, 99999, STOP);
    assert_int_equal(run.ending, HC_ENDING_CALL_FLOOD);
    hc_supervisor_clear(&run);

    run = serving();
    assert_step(OUTPUT_SIZE, 50, NONE);
    assert_step(EXIT, 0, STOP);
    assert_step(OUTPUT_SIZE, 51, NONE);
    assert_int_equal(run.ending, HC_ENDING_OUTPUT_FLOOD);
}

TEST(the_number_set_agrees_with_a_table)
{
    uint64_t seed = 1;
    bool table[200] = {0};
    hc_number_set set = {0};
    for (int i = 0; i < 4000; i++) {
        uint64_t number = test_random(&seed) % 200;
        assert_int_equal(hc_number_set_has(&set, number), table[number]);
        if (!table[number])
            table[number] = hc_number_set_add(&set, number);
    }
    assert_int_equal(set.count, 1);
    hc_number_set_clear(&set);
}

TEST(output_keeps_each_byte_once_and_counts_the_gap)
{
    hc_output output = {0};
    assert_int_equal(hc_output_add(&output, 0, (hc_span){"abc", 3}, 4, 4).size, 3);
    assert_int_equal(hc_output_add(&output, 9, (hc_span){"j", 1}, 4, 4).size, 0);
    assert_int_equal(hc_output_add(&output, 1, (hc_span){"bcde", 4}, 4, 4).size, 1);
    assert_int_equal(hc_output_add(&output, 22, (hc_span){"wxyz!", 5}, 4, 8).size, 4);
    assert_string_equal(output.kept.data, "abcdwxyz");
    assert_int_equal(hc_output_dropped(&output), 18);
    hc_buffer_free(&output.kept);
}

TEST(frames_are_found_among_noise_however_they_are_split)
{
    const char text[] =
        "banner\nmore noiseM size stdout 3\r\nM output stdout 0\na\nM\n\nM end\nM over\n";
    for (size_t step = 1; step < sizeof text; step++) {
        hc_frame_reader reader = {.mark = "M", .max_blob = 8};
        hc_buffer seen = {0};
        for (size_t at = 0; at < strlen(text); at += step) {
            hc_buffer_append(&reader.input, text + at, strnlen(text + at, step));
            for (hc_frame frame; hc_frame_next(&reader, &frame) == HC_FRAME_READY;) {
                hc_buffer_printf(&seen, "[%.*s|", (int)frame.words.size, frame.words.data);
                hc_buffer_append(&seen, frame.blob.data, frame.blob.size);
            }
        }
        assert_string_equal(seen.data, "[stdout 3|[stdout 0|a\nM\n[|");
        hc_buffer_free(&seen);
        hc_buffer_free(&reader.input);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_repeated_request_or_response_passes_once),
        cmocka_unit_test(a_marker_on_the_last_look_is_a_finished_run),
        cmocka_unit_test(floods_end_the_run),
        cmocka_unit_test(the_number_set_agrees_with_a_table),
        cmocka_unit_test(output_keeps_each_byte_once_and_counts_the_gap),
        cmocka_unit_test(frames_are_found_among_noise_however_they_are_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
