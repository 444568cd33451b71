#include "launcher/stop.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "launcher/exit_file.h"
#include "launcher/retry.h"
#include "sandbox/tracking.h"

enum { END_TRACKED_SECONDS = 10, LAUNCHER_LOOKS = 20, LOOK_PAUSE_NS = 100000 };

bool hc_stop_carries_output(const hc_launch *launch)
{
    /* A sandbox that tracks reads a file faster than it starts a process. */
    return !hc_sandbox_tracks_processes(launch->sandbox) && hc_launch_encoding(launch) &&
           !hc_sandbox_backend_ops(launch->sandbox)->max_exec_output &&
           !hc_launch_lacks(launch, HC_HAS_SLICING, NULL);
}

static void write_script(const hc_launch *launch, const uint64_t have[2], hc_buffer *script)
{
    hc_script_prelude(script, launch->layout);
    hc_buffer_printf(script, "attempt=%u tracked=%d\n%sfinish ", launch->attempt,
                     hc_sandbox_tracks_processes(launch->sandbox), hc_embedded_finish_sh);
    hc_buffer_append_shell_word(script, launch->layout->run_dir);
    hc_buffer_printf(script, " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", launch->pid,
                     launch->group, launch->started, launch->group ? launch->launcher_pid : 0);
    for (int i = HC_STDOUT; i <= HC_STDERR && hc_stop_carries_output(launch); i++)
        hc_buffer_printf(script, "encoding=%s; send_rest %s %" PRIu64 " %zu %zu\n",
                         hc_launch_encoding(launch), i == HC_STDOUT ? "stdout" : "stderr", have[i],
                         hc_launch_head_bytes(launch), launch->settings.output_kept);
    hc_buffer_puts(script, "say over\n");
}

static hc_stop_report parse_report(const hc_launch *launch, hc_span words)
{
    hc_span signal = hc_span_word(&words);
    hc_span reach = hc_span_word(&words);
    hc_stop_report report = {.confirmed = hc_span_is(words, "yes")};
    if (hc_span_is(signal, "sent")) {
        report.signal = HC_SIGNAL_SENT;
        report.reach = hc_span_is(reach, "run")     ? HC_REACH_RUN
                       : hc_span_is(reach, "group") ? HC_REACH_GROUP
                                                    : HC_REACH_PROGRAM;
    } else if (!hc_span_is(signal, "none")) {
        report.signal = HC_SIGNAL_REFUSED;
    } else if (!launch->pid && !hc_span_is(reach, "run")) {
        report.signal = HC_SIGNAL_UNRECORDED;
        report.confirmed = false;
    }
    return report;
}

static hc_status stop_by_script(const hc_launch *launch, const uint64_t have[2], hc_bound bound,
                                hc_stop_report *report, hc_frame_reader *reply, hc_error **error)
{
    size_t kept = launch->settings.output_kept;
    *report = (hc_stop_report){.signal = HC_SIGNAL_UNKNOWN};
    *reply = (hc_frame_reader){.mark = launch->layout->mark, .max_blob = kept};

    hc_buffer script = {0};
    write_script(launch, have, &script);
    hc_retry retry = {.left = HC_RETRIES_BRIEF, .awaits_descriptors = true};
    hc_status status;
    do
        status = hc_script_run(launch->sandbox, &script, 3 * kept, bound, reply, error);
    while (hc_retry_again(&retry, status, bound, error));
    hc_buffer_free(&script);
    if (status != HC_OK)
        return status;

    hc_frame frame;
    if (hc_frame_next(reply, &frame) != HC_FRAME_READY || !hc_span_is(frame.kind, "stopped"))
        return hc_fail(error, HC_ERR_GUEST, "the stop gave no report");
    *report = parse_report(launch, frame.words);
    /* The try whose reply was lost may have sent one. */
    if (retry.failures && report->signal == HC_SIGNAL_NOT_NEEDED)
        report->signal = HC_SIGNAL_UNKNOWN;
    return HC_OK;
}

/* The host hears of an exit a moment before the launcher, which waits for its pumps, has gone. */
static bool await_launcher(const hc_launch *launch, hc_bound bound)
{
    char *path = hc_format("/proc/%" PRIu64, launch->launcher_pid);
    hc_file_info info = {.type = HC_FILE_REGULAR};
    for (int look = 0; path && look < LAUNCHER_LOOKS && info.type != HC_FILE_ABSENT; look++) {
        if (look)
            nanosleep(&(struct timespec){.tv_nsec = LOOK_PAUSE_NS}, NULL);
        if (hc_sandbox_stat_raw(launch->sandbox, path, bound, &info, NULL) != HC_OK) {
            free(path);
            return false;
        }
    }
    free(path);
    return info.type == HC_FILE_ABSENT;
}

/* Whether the program exited and its output is all saved. If so, `reply` is what the script would
 * have said. A program that forges this loses only its own output. */
static bool has_drained(const hc_launch *launch, hc_bound bound, hc_frame_reader *reply)
{
    if (!launch->launcher_pid || !await_launcher(launch, bound))
        return false;
    char *path = hc_format("%s/.drained", launch->layout->tools_dir);
    hc_buffer line = {0};
    int code = 0;
    bool drained = path &&
                   hc_sandbox_read_raw(launch->sandbox, path, 0, HC_EXIT_FILE_BYTES, bound, &line,
                                       NULL) == HC_OK &&
                   hc_exit_file_parse(&line, &code);
    hc_buffer_free(&line);
    free(path);
    *reply = (hc_frame_reader){.mark = launch->layout->mark};
    if (drained)
        hc_buffer_printf(&reply->input, "%s exit %d\n", reply->mark, code);
    return drained && !reply->input.failed;
}

/* The program has ended, or was ended gently enough for its output to drain. This ends what hid,
 * and only this can prove that nothing is left. */
static void end_tracked(const hc_launch *launch, hc_stop_report *report)
{
    size_t killed = 0;
    hc_error *cause = NULL;
    hc_bound bound = hc_within(END_TRACKED_SECONDS, NULL);
    hc_retry retry = {.left = HC_RETRIES_BRIEF, .awaits_descriptors = true};
    hc_status status;
    do
        status =
            hc_sandbox_end_tracked(launch->sandbox, launch->layout->id, bound, &killed, &cause);
    while (hc_retry_again(&retry, status, bound, &cause));
    report->confirmed = status == HC_OK;
    if (!report->confirmed)
        hc_log(HC_LOG_DEBUG, "%s", hc_error_message(cause));
    else if (killed || report->signal == HC_SIGNAL_SENT)
        *report = (hc_stop_report){HC_SIGNAL_SENT, HC_REACH_RUN, true};
    hc_error_free(cause);
}

hc_status hc_launch_stop(const hc_launch *launch, const uint64_t have[2], hc_bound bound,
                         hc_stop_report *report, hc_frame_reader *reply, hc_error **error)
{
    bool tracked = hc_sandbox_tracks_processes(launch->sandbox);
    hc_status status = HC_OK;
    if (tracked && has_drained(launch, bound, reply))
        *report = (hc_stop_report){.signal = HC_SIGNAL_NOT_NEEDED};
    else
        status = stop_by_script(launch, have, bound, report, reply, error);
    if (tracked)
        end_tracked(launch, report);
    return status;
}
