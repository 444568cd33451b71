/* The launch's stdout, its stderr and the stop's stdout, with a form feed after each. No report
 * names init or a pid out of range, and none is believed that the guest did not make. */
#include <hostcall/backend.h>
#include <stdio.h>

#include "launcher/retry.h"
#include "launcher/stop.h"
#include "tests/fuzz/support/fuzz.h"

typedef struct printed {
    hc_span out;
    hc_span err;
} printed;

/* Nothing runs the scripts, and quoting them would take most of the time. One that is not ASCII is
 * written as it is. */
#define UNQUOTED_SCRIPT "# \x80\n"

void write_launcher(hc_buffer *script, const hc_layout *layout, const hc_launch_settings *settings)
    STANDS_IN_FOR(hc_script_launcher);
void write_prelude(hc_buffer *script, const hc_layout *layout) STANDS_IN_FOR(hc_script_prelude);
bool never_retry(hc_retry *retry, hc_status status, hc_bound bound, hc_error **error)
    STANDS_IN_FOR(hc_retry_again);

void write_launcher(hc_buffer *script, const hc_layout *layout, const hc_launch_settings *settings)
{
    (void)settings;
    write_prelude(script, layout);
}

void write_prelude(hc_buffer *script, const hc_layout *layout)
{
    (void)layout;
    hc_buffer_puts(script, UNQUOTED_SCRIPT);
}

bool never_retry(hc_retry *retry, hc_status status, hc_bound bound, hc_error **error)
{
    (void)retry, (void)status, (void)bound, (void)error;
    return false;
}

static hc_status replay(void *self, hc_exec *exec, hc_bound bound, hc_error **error)
{
    (void)bound, (void)error;
    const printed *guest = self;
    hc_reply_append(exec->out, guest->out.data, guest->out.size);
    hc_reply_append(exec->err, guest->err.data, guest->err.size);
    exec->exit_code = 0;
    return HC_OK;
}

static hc_status discard(void *self, const char *path, const void *bytes, size_t size,
                         hc_bound bound, hc_error **error)
{
    (void)self, (void)path, (void)bytes, (void)size, (void)bound, (void)error;
    return HC_OK;
}

static bool may_be_signalled(uint64_t pid)
{
    return pid == 0 || (pid > 1 && pid <= INT32_MAX);
}

static bool says(const printed *guest, const char *words)
{
    return memmem(guest->out.data, guest->out.size, words, strlen(words)) != NULL;
}

static void check_stop(const hc_launch *launch, const printed *guest)
{
    hc_stop_report report;
    hc_frame_reader reply;
    hc_error *error = NULL;
    hc_status status =
        hc_launch_stop(launch, (uint64_t[2]){0}, fuzz_bound(), &report, &reply, &error);
    if (!fuzz_succeeded(status, &error))
        REQUIRE(report.signal == HC_SIGNAL_UNKNOWN && !report.confirmed);
    REQUIRE(!report.confirmed || (says(guest, "MARK stopped") && says(guest, " yes")));
    REQUIRE((report.signal == HC_SIGNAL_SENT) == (report.reach != HC_REACH_NOTHING));
    hc_buffer_free(&reply.input);
}

void fuzz_one(hc_span input)
{
    static const hc_sandbox_ops ops = {
        .size = sizeof ops, .flags = HC_KEEPS_BOUNDS, .exec = replay, .write = discard};
    printed guest;
    guest.out = fuzz_cut(&input, '\f');
    guest.err = fuzz_cut(&input, '\f');
    hc_layout *layout = NULL;
    REQUIRE(hc_guest_run_layout("/work", HC_PYTHON, NULL, &layout, NULL) == HC_OK);
    snprintf(layout->mark, sizeof layout->mark, "MARK");
    hc_launch launch = {.layout = layout, .settings = {.timeout = 1, .output_kept = 1 << 20}};
    REQUIRE(hc_sandbox_new(&ops, &guest, "/work", &launch.sandbox, NULL) == HC_OK);

    hc_error *error = NULL;
    if (fuzz_succeeded(hc_launch_prepare(&launch, NULL, 0, fuzz_bound(), &error), &error))
        REQUIRE(says(&guest, "MARK launched"));
    REQUIRE(may_be_signalled(launch.pid) && may_be_signalled(launch.group) &&
            may_be_signalled(launch.launcher_pid));
    guest.out = input;
    check_stop(&launch, &guest);
    hc_sandbox_free(launch.sandbox);
    hc_layout_free(layout);
}
