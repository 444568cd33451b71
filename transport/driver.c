/* The end of a run: its stop, the rest of its output, and the verdict. */
#include <inttypes.h>

#include "launcher/retry.h"
#include "run/dispatch.h"
#include "transport/run_files.h"

enum { STOP_SECONDS = 10 };

static hc_status read_range(hc_session *session, hc_run_files files, hc_output_stream stream,
                            uint64_t from, uint64_t to)
{
    if (to <= from)
        return HC_OK;
    hc_buffer bytes = {0};
    hc_status status =
        hc_run_files_read(files, hc_output_file(stream), from, (size_t)(to - from), &bytes);
    hc_session_output(session, stream, from, (hc_span){hc_buffer_text(&bytes), bytes.size});
    hc_buffer_free(&bytes);
    return status;
}

static hc_status read_rest(hc_session *session, hc_run_files files, hc_output_stream stream)
{
    hc_file_info info;
    hc_status status = hc_run_files_stat(files, hc_output_file(stream), &info);
    if (status != HC_OK || info.type != HC_FILE_REGULAR)
        return status;
    uint64_t kept = hc_session_limit(session, HC_LIMIT_OUTPUT_KEPT);
    uint64_t head = hc_launch_head_bytes(&session->launch);
    uint64_t have = session->result->output[stream].next;
    if (info.size < 0)
        return read_range(session, files, stream, have, kept);
    uint64_t size = (uint64_t)info.size;
    hc_session_output_size(session, stream, size);
    if (size <= kept)
        return read_range(session, files, stream, have, size);
    status = read_range(session, files, stream, have, head);
    return status == HC_OK ? read_range(session, files, stream, size - kept + head, size) : status;
}

static void take_last_look(hc_session *session, hc_frame_reader *reply, hc_bound bound)
{
    bool cut = false;
    hc_frame frame;
    while (hc_frame_next(reply, &frame) == HC_FRAME_READY) {
        cut |= hc_span_is(frame.kind, "cut");
        hc_session_frame(session, frame);
    }
    hc_error *cause = NULL;
    hc_run_files files = {session, bound, HC_RETRIES_BRIEF, &cause};
    if (!hc_stop_carries_output(&session->launch) &&
        (read_rest(session, files, HC_STDOUT) != HC_OK ||
         read_rest(session, files, HC_STDERR) != HC_OK))
        hc_result_add_note(session->result, "the end of the output could not be read: %s",
                           hc_error_message(cause));
    else if (cut && session->supervisor.ending != HC_ENDING_OUTPUT_FLOOD)
        hc_result_add_note(session->result, "some output was lost, as the sandbox's disk was full");
    hc_error_free(cause);
}

void hc_session_stop(hc_session *session)
{
    hc_result *result = session->result;
    const uint64_t have[] = {result->output[HC_STDOUT].next, result->output[HC_STDERR].next};
    hc_frame_reader reply;
    hc_error *cause = NULL;
    hc_status status = hc_launch_stop(&session->launch, have, hc_within(STOP_SECONDS, NULL),
                                      &result->stop, &reply, &cause);
    if (!session->may_have_started) {
        result->stop = (hc_stop_report){HC_SIGNAL_ABSENT, HC_REACH_NOTHING, status == HC_OK};
    } else if (status != HC_OK) {
        hc_result_add_note(result,
                           "the program may still be running, and its output may be incomplete, as "
                           "the stop failed: %s",
                           hc_error_message(cause));
    } else {
        take_last_look(session, &reply, hc_within(STOP_SECONDS, NULL));
        if (!result->stop.confirmed)
            hc_result_add_note(result, "some of the run's processes may still be running");
    }
    hc_error_free(cause);
    hc_buffer_free(&reply.input);
}

static hc_run_status explain(hc_session *session, hc_error **error)
{
    const hc_supervisor *supervisor = &session->supervisor;
    switch (supervisor->ending) {
    case HC_ENDING_EXIT:
        return HC_RUN_EXITED;
    case HC_ENDING_TIMEOUT:
        hc_fail(error, HC_ERR_TIMEOUT, "the %s within the timeout of %g s",
                session->may_have_started ? "program did not end" : "launch did not finish",
                session->launch.options->timeout);
        return HC_RUN_TIMEOUT;
    case HC_ENDING_CANCEL:
        hc_fail(error, HC_ERR_CANCELLED, "the run was cancelled");
        return HC_RUN_CANCELLED;
    case HC_ENDING_CALL_FLOOD:
        hc_fail(error, HC_ERR_LIMIT,
                "the program was stopped for calling on and on past its cap of %" PRIu64 " calls",
                supervisor->max_calls);
        return HC_RUN_LIMIT;
    case HC_ENDING_OUTPUT_FLOOD:
        hc_fail(error, HC_ERR_LIMIT, "the program wrote more than %" PRIu64 " bytes of output",
                supervisor->max_output);
        return HC_RUN_LIMIT;
    case HC_ENDING_LAUNCHER_GONE:
        hc_fail(error, HC_ERR_GUEST,
                "the launcher is gone and left no exit code: it was killed, its files were "
                "removed, or the sandbox's disk is full");
        return HC_RUN_ERROR;
    case HC_ENDING_FAILURE:
        hc_error_pass(error, session->failure);
        session->failure = NULL;
        return HC_RUN_ERROR;
    default:
        hc_fail_memory(error);
        return HC_RUN_ERROR;
    }
}

void hc_session_conclude(hc_session *session)
{
    hc_result *result = session->result;
    if (result->output[HC_STDOUT].kept.failed || result->output[HC_STDERR].kept.failed)
        session->supervisor.ending = HC_ENDING_NO_MEMORY;
    result->status = explain(session, &result->error);
    if (result->status == HC_RUN_EXITED)
        result->exit_code = session->supervisor.exit_code;
}
