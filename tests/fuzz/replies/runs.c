/* A run from the go-ahead to the removal. On the stream channel the replies are the relay's, up to
 * an empty one, which closes the stream. */
#include <fcntl.h>
#include <hostcall/kind.h>
#include <stdio.h>
#include <unistd.h>

#include "base/process.h"
#include "run/dispatch.h"
#include "tests/fuzz/replies/replies.h"

enum { MAX_CALLS = 8, MESSAGE_BYTES = 3500, KEPT_BYTES = 64, FLOOD_BYTES = 5000, GUEST_PID = 40 };

static int relay_input = -1;
static int relay_output = -1;

hc_status skip_launch(hc_launch *launch, const hc_guest_file *files, size_t count, hc_bound bound,
                      hc_error **error) STANDS_IN_FOR(hc_launch_prepare);
void start_distant_timer(uv_timer_t *timer, uv_timer_cb callback, int64_t delay_ms)
    STANDS_IN_FOR(hc_loop_start_timer);
void run_step_by_step(hc_loop *loop) STANDS_IN_FOR(hc_loop_run);

hc_status skip_launch(hc_launch *launch, const hc_guest_file *files, size_t count, hc_bound bound,
                      hc_error **error)
{
    (void)files, (void)count, (void)bound, (void)error;
    launch->has = ~0U;
    launch->pid = GUEST_PID;
    return HC_OK;
}

void start_distant_timer(uv_timer_t *timer, uv_timer_cb callback, int64_t delay_ms)
{
    (void)delay_ms;
    uv_timer_start(timer, callback, INT32_MAX, 0);
}

static void fire_timer(uv_handle_t *handle, void *alarm)
{
    uv_timer_t *timer = (uv_timer_t *)handle;
    if (handle->type == UV_TIMER && timer != alarm && uv_is_active(handle))
        uv_timer_start(timer, timer->timer_cb, 0, 0);
}

static void speak_for_relay(void)
{
    char commands[4096];
    while (read(relay_input, commands, sizeof commands) > 0)
        continue;
    reply next;
    if (next_reply(&next, NULL) == HC_OK && next.out.size)
        REQUIRE(write(relay_output, next.out.data, next.out.size) == (ssize_t)next.out.size);
    else
        hc_descriptor_close(&relay_output);
}

/* Time passes only when there is nothing else to do. */
void run_step_by_step(hc_loop *loop)
{
    while (!loop->stopped) {
        if (relay_output >= 0)
            speak_for_relay();
        do
            uv_run(&loop->uv, UV_RUN_NOWAIT);
        while (fuzz_do_work());
        uv_walk(&loop->uv, fire_timer, &loop->alarm);
        uv_run(&loop->uv, UV_RUN_NOWAIT);
    }
    fuzz_do_work();
}

static void close_relay(void *state)
{
    (void)state;
    hc_descriptor_close(&relay_input);
    hc_descriptor_close(&relay_output);
}

static hc_status open_relay(void *self, const char *script, hc_bound bound, hc_stream *stream,
                            hc_error **error)
{
    (void)self, (void)script, (void)bound, (void)error;
    int commands[2];
    int frames[2];
    REQUIRE(pipe2(commands, O_NONBLOCK) == 0 && pipe2(frames, O_NONBLOCK) == 0);
    relay_input = commands[0];
    relay_output = frames[1];
    *stream = (hc_stream){.to_guest = commands[1], .from_guest = frames[0], .close = close_relay};
    return HC_OK;
}

static void note_answer(const hc_call *call, void *answered)
{
    REQUIRE(!hc_number_set_has(answered, hc_call_number(call)));
    hc_number_set_add(answered, hc_call_number(call));
}

static void check_result(const hc_result *result)
{
    const hc_error *error = hc_result_error(result);
    REQUIRE((hc_result_status(result) == HC_RUN_EXITED) == !error);
    if (error)
        fuzz_require_printable(hc_error_message(error));
    else
        REQUIRE(hc_result_exit_code(result) >= 0 && hc_result_exit_code(result) <= UINT8_MAX);
    for (size_t i = 0; hc_result_note(result, i); i++)
        fuzz_require_printable(hc_result_note(result, i));
    REQUIRE(result->outcome.output[HC_STDOUT].kept.size <= KEPT_BYTES);
    REQUIRE(result->outcome.output[HC_STDERR].kept.size <= KEPT_BYTES);
    REQUIRE(result->outcome.calls.total - result->outcome.calls.refused <= MAX_CALLS &&
            !result->outcome.calls.unfinished);
}

static void check_run(hc_channel channel, unsigned variant)
{
    hc_sandbox *sandbox = replying_sandbox((hc_sandbox_ops){.open_stream = open_relay}, variant);
    hc_registry *registry = fuzz_registry();
    hc_number_set answered = {0};
    hc_run_options *options = hc_run_options_new();
    hc_run_options_set_channel(options, channel);
    hc_run_options_set_limit(options, HC_LIMIT_CALLS, MAX_CALLS);
    hc_run_options_set_limit(options, HC_LIMIT_MESSAGE_BYTES, MESSAGE_BYTES);
    hc_run_options_set_limit(options, HC_LIMIT_OUTPUT_KEPT, KEPT_BYTES);
    hc_run_options_set_limit(options, HC_LIMIT_OUTPUT_STOP, FLOOD_BYTES);
    options->watcher = note_answer;
    options->watcher_user = &answered;
    hc_layout *layout = NULL;
    REQUIRE(hc_guest_run_layout("/work", HC_SH, NULL, &layout, NULL) == HC_OK);
    snprintf(layout->mark, sizeof layout->mark, "MARK");

    hc_result *result = NULL;
    REQUIRE(hc_dispatch_over_exec(sandbox, registry, layout, options, NULL, &result, NULL) ==
            HC_OK);
    check_result(result);
    hc_result_free(result);
    hc_layout_free(layout);
    hc_run_options_free(options);
    hc_number_set_clear(&answered);
    hc_registry_free(registry);
    hc_sandbox_free(sandbox);
}

void check_exchange(unsigned variant)
{
    check_run(HC_CHANNEL_EXCHANGE, variant);
}

void check_stream(unsigned variant)
{
    check_run(HC_CHANNEL_STREAM, variant);
}
