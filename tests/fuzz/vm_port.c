/* Whatever a virtual machine sends, the host's side keeps its bounds, passes on only sound answers,
 * and sends back only frames that a guest's side takes. */
#include "sandbox/agent/vm/mux.h"
#include "tests/fuzz/support/fuzz.h"

static void check_answer(const mux_event *event)
{
    hc_init_answer answer;
    if (event->channel->operation == HC_INIT_WATCH_LIMITS) {
        char *message = strndup(event->bytes, event->size);
        fuzz_require_printable(message);
        free(message);
        return;
    }
    REQUIRE(event->size == sizeof answer);
    memcpy(&answer, event->bytes, sizeof answer);
    REQUIRE(answer.error >= 0 && answer.exit_code == (answer.exit_code & 255) && answer.size >= 0);
}

/* The frame also decides what the host does next. */
static void act_on(mux *host, const mux_event *event)
{
    mux_lane *lane = &event->channel->lanes[event->lane];
    REQUIRE(lane->credit + lane->queue.size <= MUX_WINDOW);
    REQUIRE(event->type == FRAME_OPEN ? mux_is_connection(event->channel) : lane->exists);
    REQUIRE(event->type != FRAME_CLOSE);
    if (event->type == FRAME_ANSWER)
        check_answer(event);
    if (event->type == FRAME_DATA)
        REQUIRE(event->lane == LANE_OUTPUT || event->lane == LANE_ERRORS);
    if (event->type == FRAME_DATA && event->size % 2)
        mux_pass_on(host, event->channel, event->lane, lane->queue.size / 2);
    if (event->type == FRAME_END && event->lane == LANE_OUTPUT) {
        mux_send(host, FRAME_CLOSE, event->channel, 0, NULL, 0);
        mux_forget(host, event->channel);
    }
}

static void check_replies(const mux *host)
{
    mux guest;
    mux_event event;
    mux_init(&guest, true);
    guest.is_ready = true;
    for (size_t i = 0; i < host->next_id[MUX_CONNECTIONS] / 2; i++)
        mux_open(&guest, NULL, 0);
    size_t at = 0;
    for (size_t taken;
         (taken = mux_take(&guest, host->outbox.data + at, host->outbox.size - at, &event));)
        at += taken;
    REQUIRE(at == host->outbox.size);
    mux_clear(&guest);
}

void fuzz_one(hc_span input)
{
    static const char requests[] = {HC_INIT_EXEC, HC_INIT_STREAM, HC_INIT_STAT,
                                    HC_INIT_WATCH_LIMITS};
    mux host;
    mux_init(&host, false);
    for (size_t i = 0; i < sizeof requests; i++) {
        mux_channel *channel = mux_open(&host, &requests[i], 1);
        if (channel->lanes[LANE_INPUT].exists)
            mux_send(&host, FRAME_DATA, channel, LANE_INPUT, "input", 5);
    }
    mux_event event;
    for (size_t taken; (taken = mux_take(&host, input.data, input.size, &event));) {
        REQUIRE(taken <= input.size && !host.fault);
        if (event.channel)
            act_on(&host, &event);
        input = (hc_span){input.data + taken, input.size - taken};
    }
    REQUIRE(event.type == FRAME_NONE);
    check_replies(&host);
    mux_clear(&host);
}
