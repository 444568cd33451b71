#include "run/dispatch.h"

#include <math.h>
#include <string.h>

#include "base/bound.h"
#include "base/guest_path.h"
#include "launcher/retry.h"
#include "registry/journal/journal.h"
#include "run/outputs/collect.h"
#include "sandbox/files/tree.h"
#include "shim/shim.h"
#include "transport/channel.h"

enum {
    UNFINISHED_AFTER_MS = 10000,
    REMOVE_SECONDS = 30,
    /* A backend that failed the stop is not given long to fail again. */
    DOUBTFUL_REMOVE_SECONDS = 3
};

static void on_alarm(void *owner)
{
    hc_session *session = owner;
    int64_t now = hc_now_ms();
    hc_session_tell_time(session, now);
    if (!hc_session_is_serving(session))
        return;
    hc_lease_cover(&session->lease, &session->launch,
                   session->supervisor.deadline_ms - session->first_deadline_ms);
    hc_loop_wake_at(&session->loop, hc_ledger_expire(session->ledger, now));
    hc_loop_wake_at(&session->loop, session->supervisor.deadline_ms);
}

static void on_cancel(void *owner)
{
    hc_session_step(owner, HC_EVENT_CANCEL, 0);
}

static void on_no_memory(void *owner)
{
    hc_session_fail_memory(owner);
}

static void note_weaker_promises(hc_session *session)
{
    static const struct {
        unsigned needs;
        const char *consequence;
    } promises[] = {
        {HC_HAS_SETSID, "the program has no process group of its own"},
        {HC_HAS_PROC | HC_HAS_GREP, "processes that leave the program's group are not found"},
        {HC_HAS_SLEEP, "nothing stops the program if the host dies"},
        {HC_HAS_FIFO | HC_HAS_CAT, "writing to /dev/stdout or /dev/stderr truncates that output"},
    };
    for (size_t i = 0; i < HC_COUNT(promises); i++) {
        hc_buffer names = {0};
        if (hc_launch_lacks(&session->launch, promises[i].needs, &names))
            hc_result_add_note(session->result, "the guest lacks %s, so %s", hc_buffer_text(&names),
                               promises[i].consequence);
        hc_buffer_free(&names);
    }
}

static hc_status prepare(hc_session *session, const hc_dispatch *dispatch, hc_bound bound,
                         hc_error **error)
{
    hc_guest_file files[HC_MAX_LAUNCH_FILES];
    size_t count = 0;
    for (; count < dispatch->file_count && count < HC_COUNT(files); count++)
        files[count] = dispatch->files[count];
    const hc_shim_companion *extra;
    for (size_t i = 0; (extra = hc_shim_companion_at(dispatch->layout->language, i)); i++) {
        if (count == HC_COUNT(files))
            return hc_fail(error, HC_ERR_INVALID, "too many files for one launch");
        files[count++] = (hc_guest_file){extra->path, extra->text, strlen(extra->text)};
    }
    return hc_launch_prepare(&session->launch, files, count, bound, error);
}

static hc_action launch(hc_session *session, const hc_dispatch *dispatch)
{
    hc_error *cause = NULL;
    hc_bound bound = hc_session_bound(session);
    int64_t began = hc_now_ms();
    if (prepare(session, dispatch, bound, &cause) != HC_OK ||
        hc_inputs_upload(&dispatch->options->inputs, session->launch.sandbox,
                         dispatch->layout->work_dir, bound, &cause) != HC_OK ||
        hc_bound_check(bound, &cause) != HC_OK) {
        hc_session_fail(session, cause);
        return HC_ACTION_STOP;
    }
    session->launch_ms = hc_now_ms() - began;
    note_weaker_promises(session);
    return hc_session_step(session, HC_EVENT_LAUNCHED, 0);
}

static hc_action serve(hc_session *session)
{
    hc_error *cause = NULL;
    if (hc_channel_open(session, &cause) != HC_OK)
        hc_session_fail(session, cause);
    hc_loop_wake_at(&session->loop, session->supervisor.deadline_ms);
    hc_loop_run(&session->loop);
    hc_lease_close(&session->lease);
    if (session->channel_state)
        session->channel->close(session->channel_state);
    return HC_ACTION_STOP;
}

static hc_action stop(hc_session *session)
{
    hc_bound patience = {hc_now_ms() + UNFINISHED_AFTER_MS, NULL};
    hc_loop_close(&session->loop);
    hc_channel_free(session);
    hc_session_stop(session);
    session->result->calls = hc_ledger_drain(session->ledger, patience);
    hc_session_conclude(session);
    hc_session_collect(session);
    return hc_session_step(session, HC_EVENT_STOPPED, 0);
}

hc_status hc_remove_run_tree(hc_sandbox *sandbox, const char *path, hc_bound bound,
                             hc_error **error)
{
    hc_retry retry = {.left = HC_RETRIES_BRIEF};
    hc_status status;
    do
        status = hc_sandbox_remove_tree(sandbox, path, bound, error);
    while (hc_retry_again(&retry, status, bound, error));
    return status;
}

static hc_action remove_files(hc_session *session, const char *path)
{
    hc_result *result = session->result;
    hc_error *cause = NULL;
    bool doubtful = result->stop.signal == HC_SIGNAL_UNKNOWN && !result->stop.confirmed;
    hc_bound bound = hc_within(doubtful ? DOUBTFUL_REMOVE_SECONDS : REMOVE_SECONDS, NULL);
    result->reclaimed = hc_remove_run_tree(session->launch.sandbox, path, bound, &cause) == HC_OK;
    if (!result->reclaimed)
        hc_result_add_note(result, "the run's files may be left in the sandbox: %s",
                           hc_error_message(cause));
    hc_error_free(cause);
    if (!(result->reclaimed && result->stop.confirmed) &&
        hc_sandbox_dispose(session->launch.sandbox))
        hc_result_add_note(result, "the sandbox was disposed of, since the run could not be "
                                   "confirmed stopped and reclaimed");
    return hc_session_step(session, HC_EVENT_REMOVED, 0);
}

static void follow_supervisor(hc_session *session, const hc_dispatch *dispatch)
{
    hc_action action = hc_session_step(session, HC_EVENT_START, 0);
    while (action != HC_ACTION_FINISH) {
        if (action == HC_ACTION_LAUNCH)
            action = launch(session, dispatch);
        else if (action == HC_ACTION_SERVE)
            action = serve(session);
        else if (action == HC_ACTION_STOP)
            action = stop(session);
        else
            action = remove_files(session, dispatch->remove);
    }
    session->result->backend_ops = hc_sandbox_op_count(session->launch.sandbox);
}

static void record_end(hc_session *session)
{
    hc_result *result = session->result;
    hc_error *cause = NULL;
    if (hc_journal_end_run(session->ledger, hc_result_status_name(result), result->exit_code,
                           &cause) != HC_OK)
        hc_result_add_note(result, "the run's end was not recorded: %s", hc_error_message(cause));
    hc_error_free(cause);
}

static int64_t approval_allowance_ms(const hc_dispatch *dispatch)
{
    bool may_ask = dispatch->options->approver && dispatch->registry &&
                   hc_aggregate_requires_approval(hc_registry_aggregate(dispatch->registry));
    return may_ask ? (int64_t)ceil(dispatch->options->approval_timeout * 1000) : 0;
}

static hc_status open_session(hc_session *session, const hc_dispatch *dispatch, hc_error **error)
{
    const uint64_t *limits = dispatch->options->limits;
    int64_t deadline = hc_within(dispatch->options->timeout, NULL).deadline_ms;
    int64_t approval_ms = approval_allowance_ms(dispatch);
    *session = (hc_session){
        .launch = {.sandbox = hc_sandbox_meter(dispatch->sandbox),
                   .layout = dispatch->layout,
                   .options = dispatch->options},
        .supervisor = {.deadline_ms = deadline,
                       .max_calls = limits[HC_LIMIT_CALLS],
                       .max_output = limits[HC_LIMIT_OUTPUT_STOP]},
        .first_deadline_ms = deadline,
        .latest_deadline_ms = deadline + approval_ms,
        .cancel = dispatch->cancel,
        .result = hc_result_new(),
    };
    if (!session->launch.sandbox || !session->result)
        return hc_fail_memory(error);
    hc_ledger_config door = {
        .calls = limits[HC_LIMIT_CALLS],
        .parallel = limits[HC_LIMIT_PARALLEL],
        .message_bytes = limits[HC_LIMIT_MESSAGE_BYTES],
        .response_bytes = limits[HC_LIMIT_RESPONSE_BYTES],
        .nesting = (unsigned)limits[HC_LIMIT_NESTING],
        .deadline_ms = deadline,
        .approval_ms = approval_ms,
        .approver = dispatch->options->approver,
        .approver_user = dispatch->options->approver_user,
        .approver_data = dispatch->options->approver_data,
        .context = dispatch->options->context,
        .context_data = dispatch->options->context_data,
        .watcher = dispatch->options->watcher,
        .watcher_user = dispatch->options->watcher_user,
    };
    hc_status status = hc_ledger_new(dispatch->registry, dispatch->layout->id, door,
                                     hc_session_respond, session, &session->ledger, error);
    if (status != HC_OK)
        return status;
    return hc_loop_open(&session->loop, (hc_loop_callbacks){on_alarm, on_cancel, on_no_memory},
                        session, dispatch->cancel, error);
}

static unsigned identities_of(hc_registry *registry)
{
    const hc_aggregate *aggregate = registry ? hc_registry_aggregate(registry) : NULL;
    unsigned identities = 0;
    for (unsigned identity = HC_IDENTITY_APP; aggregate && identity <= HC_IDENTITY_USER; identity++)
        if (hc_aggregate_has_identity(aggregate, (hc_identity)identity))
            identities |= 1U << identity;
    return identities;
}

hc_status hc_dispatch_run(const hc_dispatch *dispatch, hc_result **result, hc_error **error)
{
    *result = NULL;
    const char *root = hc_sandbox_work_root(dispatch->sandbox);
    if (!hc_guest_path_is_below(dispatch->layout->run_dir, root))
        return hc_fail(error, HC_ERR_INVALID,
                       "the run %s could not be reclaimed, as it is not under the work root %s",
                       dispatch->layout->run_dir, root);
    hc_status status =
        hc_sandbox_admit_tools(dispatch->sandbox, identities_of(dispatch->registry), error);
    if (status == HC_OK)
        status = hc_outputs_check(dispatch->sandbox, &dispatch->options->outputs,
                                  dispatch->options->sink, error);
    if (status != HC_OK)
        return status;
    hc_session session;
    status = open_session(&session, dispatch, error);
    if (status == HC_OK)
        status = hc_journal_start_run(dispatch->options->journal, session.ledger, error);
    if (status == HC_OK) {
        follow_supervisor(&session, dispatch);
        record_end(&session);
        *result = session.result;
    } else {
        hc_loop_close(&session.loop);
        hc_result_free(session.result);
    }
    hc_ledger_free(session.ledger);
    hc_error_free(session.failure);
    hc_buffer_free(&session.attachment);
    hc_supervisor_clear(&session.supervisor);
    hc_sandbox_free(session.launch.sandbox);
    return status;
}

hc_status hc_dispatch_over_exec(hc_sandbox *sandbox, hc_registry *registry, const hc_layout *layout,
                                const hc_run_options *options, hc_cancel *cancel,
                                hc_result **result, hc_error **error)
{
    *result = NULL;
    hc_status status = hc_run_options_resolve(&options, error);
    if (status != HC_OK)
        return status;
    hc_dispatch dispatch = {sandbox, registry, layout,
                            options, cancel,   .remove = layout->tools_dir};
    return hc_dispatch_run(&dispatch, result, error);
}

hc_status hc_reclaim_run(hc_sandbox *sandbox, const hc_layout *layout, hc_bound bound,
                         hc_error **error)
{
    return hc_remove_run_tree(sandbox, layout->run_dir, bound, error);
}
