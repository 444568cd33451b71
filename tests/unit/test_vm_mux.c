/* The host takes no frame from a virtual machine on trust. */
#include <stdlib.h>

#include "sandbox/agent/vm/mux.h"
#include "tests/support/check.h"

enum { EXEC = 0, STAT = 2, LIMITS = 4 }; /* the channels of open_host */

static char zeros[MUX_MAX_DATA];

/* Returns how many bytes were taken. */
static size_t give(mux *host, frame_header header, const void *body, mux_event *event)
{
    static char frame[sizeof header + MUX_MAX_DATA];
    size_t size = header.size <= MUX_MAX_DATA ? header.size : 0;
    memcpy(frame, &header, sizeof header);
    memcpy(frame + sizeof header, body ? body : zeros, size);
    return mux_take(host, frame, sizeof header + size, event ? event : &(mux_event){0});
}

static mux_channel *open_request(mux *host, hc_init_operation operation)
{
    return mux_open(host, &(char){(char)operation}, 1);
}

/* Returns the exec's channel. */
static mux_channel *open_host(mux *host)
{
    mux_init(host, false);
    assert_true(give(host, (frame_header){.type = FRAME_READY}, NULL, NULL));
    mux_channel *exec = open_request(host, HC_INIT_EXEC);
    open_request(host, HC_INIT_STAT);
    open_request(host, HC_INIT_WATCH_LIMITS);
    return exec;
}

TEST(each_kind_of_bad_frame_is_a_fault_that_lasts)
{
    const uint32_t answer = sizeof(hc_init_answer);
    const struct {
        frame_header header;
        const void *body;
        const char *fault;
    } cases[] = {
        {{EXEC, 0, FRAME_NONE, 0}, NULL, "unknown type"},
        {{EXEC, 0, FRAME_CLOSE + 1, 0}, NULL, "unknown type"},
        {{EXEC, 1, FRAME_DATA, LANE_COUNT}, NULL, "unknown lane"},
        {{EXEC, UINT32_MAX, FRAME_DATA, LANE_OUTPUT}, NULL, "wrong size"},
        {{EXEC, 0, FRAME_DATA, LANE_OUTPUT}, NULL, "wrong size"},
        {{EXEC, 3, FRAME_CREDIT, LANE_INPUT}, NULL, "wrong size"},
        {{1, 1, FRAME_OPEN, 0}, NULL, "wrong size"},
        {{0, 0, FRAME_READY, 0}, NULL, "second greeting"},
        {{6, 0, FRAME_OPEN, 0}, NULL, "wrong number"},
        {{3, 0, FRAME_OPEN, 0}, NULL, "wrong number"},
        {{6, 1, FRAME_DATA, LANE_OUTPUT}, NULL, "never opened"},
        {{1, 1, FRAME_DATA, LANE_OUTPUT}, NULL, "never opened"},
        {{EXEC, 0, FRAME_CLOSE, 0}, NULL, "only the host"},
        {{EXEC, 1, FRAME_DATA, LANE_INPUT}, NULL, "wrong lane"},
        {{EXEC, 1, FRAME_DATA, LANE_ANSWERS}, NULL, "wrong lane"},
        {{STAT, 1, FRAME_DATA, LANE_OUTPUT}, NULL, "wrong lane"},
        {{EXEC, answer, FRAME_ANSWER, LANE_OUTPUT}, NULL, "wrong lane"},
        {{EXEC, 0, FRAME_REFUSE, LANE_OUTPUT}, NULL, "wrong lane"},
        {{EXEC, 4, FRAME_CREDIT, LANE_INPUT}, &(uint32_t){1}, "never sent"},
        {{EXEC, answer - 1, FRAME_ANSWER, 0}, NULL, "malformed answer"},
        {{EXEC, answer, FRAME_ANSWER, 0}, &(hc_init_answer){.exit_code = -1}, "malformed answer"},
        {{EXEC, answer, FRAME_ANSWER, 0}, &(hc_init_answer){.error = 4096}, "malformed answer"},
        {{STAT, answer, FRAME_ANSWER, 0}, &(hc_init_answer){.size = -1}, "malformed answer"},
        {{LIMITS, 4, FRAME_ANSWER, 0}, "\033[2J", "malformed answer"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mux host;
        mux_event event;
        open_host(&host);
        assert_int_equal(give(&host, cases[i].header, cases[i].body, &event), 0);
        assert_int_equal(event.type, FRAME_NONE);
        assert_contains(host.fault, cases[i].fault);
        assert_false(give(&host, (frame_header){EXEC, 1, FRAME_DATA, LANE_OUTPUT}, NULL, NULL));
        mux_clear(&host);
    }
}

TEST(a_guest_gets_one_window_ahead_of_the_reader_and_no_further)
{
    const frame_header data = {EXEC, MUX_MAX_DATA, FRAME_DATA, LANE_OUTPUT};
    mux host;
    mux_channel *exec = open_host(&host);
    for (size_t sent = 0; sent < MUX_WINDOW; sent += MUX_MAX_DATA)
        assert_true(give(&host, data, NULL, NULL));
    mux_pass_on(&host, exec, LANE_OUTPUT, MUX_MAX_DATA);
    assert_true(give(&host, data, NULL, NULL));
    assert_false(give(&host, (frame_header){EXEC, 1, FRAME_DATA, LANE_OUTPUT}, NULL, NULL));
    assert_contains(host.fault, "credit");
    assert_int_equal(exec->lanes[LANE_OUTPUT].queue.size, MUX_WINDOW);
    mux_clear(&host);
}

TEST(an_exec_has_one_answer)
{
    const frame_header answer = {EXEC, sizeof(hc_init_answer), FRAME_ANSWER, LANE_ANSWERS};
    mux host;
    open_host(&host);
    assert_true(give(&host, answer, NULL, NULL));
    assert_false(give(&host, answer, NULL, NULL));
    assert_contains(host.fault, "after the end");
    mux_clear(&host);
}

TEST(frames_that_cross_a_close_are_ignored)
{
    mux host;
    mux_event event;
    mux_forget(&host, open_host(&host));
    assert_true(give(&host, (frame_header){EXEC, 9, FRAME_DATA, LANE_OUTPUT}, NULL, &event));
    assert_int_equal(event.type, FRAME_NONE);
    mux_clear(&host);
}

TEST(a_guest_that_opens_without_end_and_never_reads_is_bounded)
{
    mux host;
    open_host(&host);
    uint64_t id = 1;
    while (id < MUX_MAX_OUTBOX && give(&host, (frame_header){id, 0, FRAME_OPEN, 0}, NULL, NULL))
        id += 2;
    assert_int_equal(host.count[MUX_CONNECTIONS], MUX_MAX_CONNECTIONS);
    assert_contains(host.fault, "without reading");
    mux_clear(&host);
}

/* Moves the first `size` bytes of one side's outbox, as far as they are whole frames. */
static void carry(mux *from, mux *to, size_t size)
{
    mux_event event;
    for (size_t taken; (taken = mux_take(to, from->outbox.data, size, &event)); size -= taken)
        byte_queue_drop(&from->outbox, taken);
    assert_null(to->fault);
}

static size_t up_to(uint64_t *seed, size_t most)
{
    return test_random(seed) % (most + 1);
}

TEST(bytes_arrive_in_order_whatever_the_pace_of_each_side)
{
    enum { TOTAL = 8 * MUX_WINDOW, MOST_STEPS = 100000 };
    static char content[TOTAL];
    uint64_t seed = 1;
    for (size_t i = 0; i < TOTAL; i++)
        content[i] = (char)test_random(&seed);
    mux host;
    mux guest;
    mux_channel *exec = open_host(&host);
    mux_init(&guest, true);
    guest.is_ready = true;
    carry(&host, &guest, host.outbox.size);
    mux_channel *sender = TAILQ_FIRST(&guest.channels);
    const byte_queue *queue = &exec->lanes[LANE_OUTPUT].queue;
    size_t sent = 0;
    size_t received = 0;
    for (int step = 0; step < MOST_STEPS && received < TOTAL; step++) {
        size_t size = up_to(&seed, MUX_MAX_DATA);
        if (size && size <= sender->lanes[LANE_OUTPUT].credit && sent < TOTAL) {
            size = size < TOTAL - sent ? size : TOTAL - sent;
            mux_send(&guest, FRAME_DATA, sender, LANE_OUTPUT, content + sent, size);
            sent += size;
        }
        carry(&guest, &host, up_to(&seed, 1) ? guest.outbox.size : up_to(&seed, guest.outbox.size));
        size = up_to(&seed, 7) ? up_to(&seed, queue->size / 8) : queue->size;
        assert_true(!size || memcmp(queue->data, content + received, size) == 0);
        mux_pass_on(&host, exec, LANE_OUTPUT, size);
        received += size;
        carry(&host, &guest, up_to(&seed, host.outbox.size));
    }
    assert_int_equal(received, TOTAL);
    mux_clear(&host);
    mux_clear(&guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_bad_frame_is_a_fault_that_lasts),
        cmocka_unit_test(a_guest_gets_one_window_ahead_of_the_reader_and_no_further),
        cmocka_unit_test(an_exec_has_one_answer),
        cmocka_unit_test(frames_that_cross_a_close_are_ignored),
        cmocka_unit_test(a_guest_that_opens_without_end_and_never_reads_is_bounded),
        cmocka_unit_test(bytes_arrive_in_order_whatever_the_pace_of_each_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
