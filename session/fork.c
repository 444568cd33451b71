/* Copying a session: its working directory, and its Python interpreter if it has one. */
#include <inttypes.h>

#include "base/object.h"
#include "session/session.h"

enum { COPY_SECONDS = 120, MAX_REASON_BYTES = 400 };

static hc_status fail_with_reason(hc_span reason, hc_error **error)
{
    hc_buffer quoted = {0};
    hc_buffer_append_printable(&quoted, reason.data, reason.size, MAX_REASON_BYTES);
    hc_fail(error, HC_ERR_GUEST, "the session cannot be forked: %s", hc_buffer_text(&quoted));
    hc_buffer_free(&quoted);
    return HC_ERR_GUEST;
}

static hc_status copy_files(const hc_session *from, const hc_session *to, hc_cancel *cancel,
                            hc_error **error)
{
    hc_buffer script = {0};
    hc_exec_result result = {0};
    hc_buffer_puts(&script, "cp -RPp ");
    hc_buffer_append_shell_word(&script, from->directory);
    hc_buffer_putc(&script, ' ');
    hc_buffer_append_shell_word(&script, to->directory);
    hc_status status =
        script.failed
            ? hc_fail_memory(error)
            : hc_sandbox_run(from->members->family.sandbox, script.data, NULL, 0,
                             HC_MAX_SCRIPT_BYTES, hc_within(COPY_SECONDS, cancel), &result, error);
    if (status == HC_OK && result.exit_code != 0)
        status = fail_with_reason((hc_span){hc_buffer_text(&result.err), result.err.size}, error);
    hc_exec_result_clear(&result);
    hc_buffer_free(&script);
    return status;
}

static hc_status read_answer(const hc_operation *operation, hc_error **error)
{
    if (!operation->done)
        return hc_fail(error, HC_ERR_GUEST, "the session cannot be forked, as it is lost: %s",
                       hc_error_message(operation->monitor->cause));
    hc_span reason = {0};
    reason.data = hc_value_string(hc_value_get(operation->done, "error"), &reason.size);
    return reason.data ? fail_with_reason(reason, error) : HC_OK;
}

static hc_status fork_interpreter(const hc_session *from, hc_session *to, uint64_t id,
                                  hc_error **error)
{
    const hc_interpreter *original = &from->interpreters[HC_PYTHON];
    const hc_member members[] = {{"as", hc_value_new_int((int64_t)id)},
                                 {"directory", hc_value_new_string(to->directory)}};
    hc_operation operation;
    hc_status status = hc_operation_init(&operation, original->monitor, "fork", original->id,
                                         hc_object_of(members, HC_COUNT(members)), error);
    if (status == HC_OK) {
        hc_operation_perform(&operation, NULL, NULL);
        to->interpreters[HC_PYTHON] = (hc_interpreter){
            .monitor = hc_monitor_retain(original->monitor), .id = id, .has_started = true};
        status = read_answer(&operation, error);
    }
    hc_operation_clear(&operation);
    return status;
}

static hc_status copy_session(hc_session *from, hc_cancel *cancel, hc_session **fork,
                              hc_error **error)
{
    for (unsigned language = 0; language < HC_LANGUAGE_COUNT; language++) {
        if (language != HC_PYTHON && from->interpreters[language].has_started)
            return hc_fail(error, HC_ERR_UNSUPPORTED,
                           "a session with a %s interpreter cannot be forked; only Python's can "
                           "be copied, so open a new session",
                           hc_language_name((hc_language)language));
    }
    uint64_t id = ++from->members->last_id;
    hc_session *to =
        hc_session_new(from->members, hc_format("%s/work.%" PRIu64, hc_session_home(from), id));
    if (!to)
        return hc_fail_memory(error);
    /* Until it is whole, the fork is in use and so cannot expire. */
    hc_caller caller;
    hc_status status = hc_session_enter(to, &caller, (hc_bound){INT64_MAX, NULL}, error);
    if (status == HC_OK) {
        to->is_set_up = from->is_set_up;
        to->execution_count = from->execution_count;
        status = from->interpreters[HC_PYTHON].has_started ? fork_interpreter(from, to, id, error)
                                                           : copy_files(from, to, cancel, error);
        hc_session_leave(to, &caller);
    }
    if (status == HC_OK)
        *fork = to;
    else
        hc_session_close(to, NULL);
    return status;
}

hc_status hc_session_fork(hc_session *session, hc_bound bound, hc_session **fork, hc_error **error)
{
    *fork = NULL;
    hc_caller caller;
    hc_status status = hc_session_enter(session, &caller, bound, error);
    if (status != HC_OK)
        return status;
    status = copy_session(session, bound.cancel, fork, error);
    hc_session_leave(session, &caller);
    return status;
}
