/* One execution in a session, from its options to its result. */
#include <inttypes.h>
#include <string.h>

#include "base/bound.h"
#include "base/object.h"
#include "base/utf8.h"
#include "run/dispatch.h"
#include "session/session.h"
#include "shim/shim.h"

enum { QUOTED_STDERR_BYTES = 1000, START_SECONDS = 30 };

typedef struct program {
    hc_session *session;
    hc_run_options *options; /* a shallow copy, whose language the program may change */
    hc_buffer code;
    bool final;
    hc_cancel *cancel;
    hc_layout layout; /* the family's, with this session's directory and this execution's id */
    hc_dispatch dispatch;
    bool is_setup;
} program;

static hc_interpreter *interpreter_of(const program *self)
{
    return &self->session->interpreters[hc_language_base(self->options->language)];
}

static bool keeps_only_files(hc_language language)
{
    return !hc_shim_session_files(language);
}

/* ---- Results ---- */

static void set_state(hc_outcome *outcome, hc_state state)
{
    outcome->state = state;
    if (state == HC_STATE_ROLLED_BACK)
        hc_notes_add(
            &outcome->notes,
            "the interpreter was taken back to before this execution, so its variables are "
            "as they were then, and its threads and connections are gone; files that the "
            "program changed and tool calls that it made are not undone");
    else if (state == HC_STATE_LOST)
        hc_notes_add(
            &outcome->notes,
            "the interpreter was lost, with all its variables and imports; files that were "
            "changed and tool calls that were made are not undone");
}

/* The result of a program that did not start. Takes `cause`. */
static hc_status report_not_run(hc_error *cause, hc_state state, hc_result **result,
                                hc_error **error)
{
    *result = hc_result_new();
    if (!*result) {
        hc_error_free(cause);
        return hc_fail_memory(error);
    }
    hc_outcome *outcome = &(*result)->outcome;
    hc_status status = hc_error_status(cause);
    (*result)->never_started = true;
    outcome->error = cause;
    outcome->status = status == HC_ERR_CANCELLED ? HC_RUN_CANCELLED
                      : status == HC_ERR_TIMEOUT ? HC_RUN_TIMEOUT
                                                 : HC_RUN_ERROR;
    set_state(outcome, state);
    return HC_OK;
}

static hc_error *lost_before(const char *why)
{
    hc_error *cause = NULL;
    hc_fail(&cause, HC_ERR_GUEST,
            "the program was not run, as the interpreter had died since the last one%s%s; the "
            "next program starts a new interpreter",
            *why ? ": " : "", why);
    return cause;
}

static hc_state state_of(const hc_value *done)
{
    const char *state = hc_value_string(hc_value_get(done, "state"), NULL);
    return !state                              ? HC_STATE_LOST
           : strcmp(state, "kept") == 0        ? HC_STATE_KEPT
           : strcmp(state, "rolled_back") == 0 ? HC_STATE_ROLLED_BACK
                                               : HC_STATE_LOST;
}

static void read_done(const hc_value *done, hc_execution *execution)
{
    hc_outcome *outcome = execution->outcome;
    if (outcome->status == HC_RUN_EXITED)
        hc_outcome_take_value(outcome, done, &execution->config.ledger);
    if (hc_value_bool(hc_value_get(done, "not_run"))) {
        hc_error_free(outcome->error);
        outcome->error = lost_before("");
        outcome->status = HC_RUN_ERROR;
        outcome->exit_code = -1;
    }
    if (hc_value_bool(hc_value_get(done, "restored")))
        hc_notes_add(&outcome->notes,
                     "the interpreter had died since the last execution, and a copy took over with "
                     "the same variables, but without its threads and connections");
    int64_t unseen;
    if (hc_value_int(hc_value_get(done, "unseen_output"), &unseen) && unseen > 0)
        hc_notes_add(&outcome->notes,
                     "%" PRId64 " bytes that were printed between executions were discarded",
                     unseen);
}

/* ---- In an interpreter ---- */

/* The shim in the guest has the wrappers of the family's registry. The table of another goes with
 * every program, since an interpreter may have been taken back or replaced since the last. */
static hc_value *other_wrappers(const program *self)
{
    if (!self->session->registry)
        return hc_value_new_null();
    hc_buffer json = {0};
    hc_value *table = hc_shim_table(self->session->registry,
                                    hc_language_base(self->options->language), &json, NULL) == HC_OK
                          ? hc_value_new_string(hc_buffer_text(&json))
                          : NULL;
    hc_buffer_free(&json);
    return table;
}

static hc_value *command_of(const program *self)
{
    const uint64_t *limits = self->options->limits;
    /* The value shares a message with other events, and its JSON is quoted there. */
    uint64_t room = self->session->members->family.message_bytes / 3;
    uint64_t value_bytes =
        limits[HC_LIMIT_MESSAGE_BYTES] < room ? limits[HC_LIMIT_MESSAGE_BYTES] : room;
    const hc_member members[] = {
        {"code", hc_value_new_string_n(hc_buffer_text(&self->code), self->code.size)},
        {"language", hc_value_new_string(hc_language_name(self->options->language))},
        {"tools", other_wrappers(self)},
        {"number",
         hc_value_new_int(self->is_setup ? 0 : (int64_t)++self->session->execution_count)},
        {"directory", hc_value_new_string(self->session->directory)},
        {"start", hc_value_new_bool(!interpreter_of(self)->has_started)},
        {"final", hc_value_new_bool(self->final)},
        {"output_kept", hc_value_new_int((int64_t)limits[HC_LIMIT_OUTPUT_KEPT])},
        {"output_stop", hc_value_new_int((int64_t)limits[HC_LIMIT_OUTPUT_STOP])},
        {"message_bytes", hc_value_new_int((int64_t)value_bytes)},
    };
    return hc_object_of(members, HC_COUNT(members));
}

static void perform(program *self, hc_operation *operation, hc_result *result)
{
    hc_execution *execution = operation->execution;
    hc_sandbox *sandbox = self->dispatch.sandbox;
    hc_error *cause = NULL;
    hc_bound bound = hc_execution_bound(execution);
    hc_execution_step(execution, HC_EVENT_START, 0);
    bool starts = hc_inputs_upload(&self->options->inputs, sandbox, self->session->directory, bound,
                                   &cause) == HC_OK &&
                  hc_bound_check(bound, &cause) == HC_OK;
    if (starts) {
        hc_execution_step(execution, HC_EVENT_LAUNCHED, 0);
        interpreter_of(self)->has_started = true;
        hc_operation_perform(operation, self->options->on_output, self->options->output_user);
    } else {
        operation->is_over = true;
        hc_execution_fail(execution, cause);
    }
    if (hc_value_bool(hc_value_get(operation->done, "output_lost"))) {
        result->outcome.output_lost = true;
        hc_execution_step(execution, HC_EVENT_OUTPUT_LOST, 0);
    }
    hc_execution_conclude(execution, (hc_bound){hc_now_ms() + HC_UNFINISHED_AFTER_MS, NULL});
    read_done(operation->done, execution);
    result->never_started = hc_value_bool(hc_value_get(operation->done, "not_run"));
    if (!self->final)
        set_state(&result->outcome, starts ? state_of(operation->done) : HC_STATE_KEPT);
    hc_take_run_outputs(sandbox, starts, &self->dispatch, result);
    hc_execution_record_end(execution);
}

static hc_status record_and_perform(program *self, hc_operation *operation, hc_result *result,
                                    hc_error **error)
{
    hc_guest *guest = &operation->monitor->guest;
    memcpy(self->layout.id, operation->token, sizeof self->layout.id);
    hc_execution_config config = hc_execution_config_of(&self->dispatch);
    config.on_output = config.on_output ? hc_operation_keep_output : NULL;
    config.output_user = operation;
    hc_execution execution;
    hc_status status = hc_execution_init(&execution, &config, hc_operation_hooks(operation), guest,
                                         &result->outcome, error);
    if (status == HC_OK)
        status = hc_execution_record_start(&execution, error);
    if (status == HC_OK) {
        uint64_t ops_before = hc_sandbox_op_count(guest->launch.sandbox);
        operation->execution = &execution;
        perform(self, operation, result);
        operation->execution = NULL;
        result->outcome.backend_ops = hc_sandbox_op_count(guest->launch.sandbox) - ops_before;
    }
    hc_execution_clear(&execution);
    return status;
}

static hc_status run_in_interpreter(program *self, hc_result **result, hc_error **error)
{
    const hc_interpreter *interpreter = interpreter_of(self);
    *result = hc_result_new();
    if (!*result)
        return hc_fail_memory(error);
    hc_operation operation;
    hc_status status = hc_operation_init(&operation, interpreter->monitor, "execute",
                                         interpreter->id, command_of(self), error);
    if (status == HC_OK)
        status = record_and_perform(self, &operation, *result, error);
    hc_operation_clear(&operation);
    if (status != HC_OK) {
        hc_result_free(*result);
        *result = NULL;
    }
    return status;
}

static hc_status run_among_files(const program *self, hc_result **result, hc_error **error)
{
    hc_run_options options = *self->options;
    options.work_dir = self->session->directory;
    hc_status status =
        hc_run_code(self->dispatch.sandbox, self->dispatch.registry, hc_buffer_text(&self->code),
                    self->code.size, &options, self->cancel, result, error);
    if (status == HC_OK && !self->final)
        (*result)->outcome.state =
            hc_sandbox_is_known_gone(self->dispatch.sandbox) ? HC_STATE_LOST : HC_STATE_KEPT;
    return status;
}

/* ---- A program ---- */

static hc_status check_text(const program *self, hc_error **error)
{
    size_t line = 1;
    int32_t character = 0;
    for (size_t at = 0; at < self->code.size && character >= 0; line += character == '\n')
        at += hc_utf8_decode(self->code.data + at, self->code.size - at, &character);
    if (character >= 0 || keeps_only_files(self->options->language))
        return HC_OK;
    return hc_fail(error, HC_ERR_INVALID, "line %zu of the program is not UTF-8; save it as UTF-8",
                   line);
}

static hc_status check_limits(const program *self, hc_error **error)
{
    const hc_family *family = &self->session->members->family;
    const uint64_t *limits = self->options->limits;
    if (limits[HC_LIMIT_MESSAGE_BYTES] <= family->message_bytes &&
        limits[HC_LIMIT_NESTING] <= family->nesting)
        return HC_OK;
    return hc_fail(error, HC_ERR_INVALID,
                   "an execution of this session may allow messages of %zu bytes, nested %u deep; "
                   "for more, set the limit when the session is opened",
                   family->message_bytes, family->nesting);
}

/* Set the first two, `final` and `cancel`. Free `code` whatever the status. */
static hc_status prepare(program *self, const char *code, size_t size, hc_error **error)
{
    const hc_family *family = &self->session->members->family;
    self->layout = *family->home;
    self->layout.work_dir = self->session->directory;
    self->dispatch = (hc_dispatch){.sandbox = family->sandbox,
                                   .registry = self->session->registry ? self->session->registry
                                                                       : family->registry,
                                   .layout = &self->layout,
                                   .options = self->options,
                                   .cancel = self->cancel};
    hc_buffer_append(&self->code, code ? code : "", size);
    hc_status status = hc_run_options_prepare_program(self->options, &self->code, error);
    if (status == HC_OK)
        status = check_text(self, error);
    if (status == HC_OK)
        status = check_limits(self, error);
    return status == HC_OK ? hc_dispatch_admit(&self->dispatch, error) : status;
}

static void drop_interpreter(const program *self)
{
    hc_language language = hc_language_base(self->options->language);
    hc_session_drop_interpreter(self->session, language, false);
    if (language == hc_language_base(self->session->members->family.options->language))
        self->session->is_set_up = false;
}

static hc_status run(program *self, hc_result **result, hc_error **error)
{
    if (keeps_only_files(self->options->language))
        return run_among_files(self, result, error);
    hc_status status = run_in_interpreter(self, result, error);
    if (*result && (*result)->outcome.state == HC_STATE_LOST)
        drop_interpreter(self);
    return status;
}

/* ---- Starting an interpreter ---- */

static hc_status judge_setup(const hc_result *result, hc_error **error)
{
    const hc_outcome *outcome = &result->outcome;
    if (outcome->error)
        return hc_fail(error, hc_error_status(outcome->error), "the session did not start: %s",
                       hc_error_message(outcome->error));
    if (outcome->exit_code == 0 && outcome->state == HC_STATE_KEPT)
        return HC_OK;
    const hc_buffer *printed = &outcome->output[HC_STDERR].kept;
    size_t size = printed->size < QUOTED_STDERR_BYTES ? printed->size : QUOTED_STDERR_BYTES;
    hc_buffer quoted = {0};
    for (const char *line = hc_buffer_text(printed) + printed->size - size; size;) {
        const char *end = memchr(line, '\n', size);
        size_t length = end ? (size_t)(end - line) : size;
        hc_buffer_putc(&quoted, '\n');
        hc_buffer_append_printable(&quoted, line, length, length);
        line += length + !!end;
        size -= length + !!end;
    }
    hc_fail(error, HC_ERR_GUEST, "the session's setup exited with %d%s%s", outcome->exit_code,
            quoted.size ? ":" : "", hc_buffer_text(&quoted));
    hc_buffer_free(&quoted);
    return HC_ERR_GUEST;
}

/* An empty one only starts the interpreter, so it leaves no record. Its calls are made for whoever
 * gave `callers`, since after a loss the one who opened the session may be long gone. */
static hc_status run_setup(hc_session *session, const hc_run_options *callers, hc_cancel *cancel,
                           hc_error **error)
{
    const hc_buffer *code = &session->members->setup;
    hc_run_options options = *session->members->family.options;
    options.given.language = true;
    options.inputs = (hc_inputs){0};
    options.context = callers->context;
    options.context_data = callers->context_data;
    options.elicitor = callers->elicitor;
    options.approver = callers->approver;
    options.approver_user = callers->approver_user;
    options.approver_data = callers->approver_data;
    if (!code->size) {
        options.journal = NULL;
        options.timeout = options.timeout > START_SECONDS ? options.timeout : START_SECONDS;
    }
    program setup = {.session = session, .options = &options, .cancel = cancel, .is_setup = true};
    hc_result *result = NULL;
    hc_status status = prepare(&setup, code->data, code->size, error);
    if (status == HC_OK)
        status = run(&setup, &result, error);
    if (status == HC_OK)
        status = judge_setup(result, error);
    if (status == HC_OK)
        session->is_set_up = true;
    else
        drop_interpreter(&setup);
    hc_result_free(result);
    hc_buffer_free(&setup.code);
    return status;
}

/* Makes sure of a monitor for the caller's language, and that the setup has run if it is in that
 * language. With `eager`, the interpreter starts now even if there is no setup. */
static hc_status get_ready(hc_session *session, const hc_run_options *callers, bool eager,
                           hc_cancel *cancel, hc_error **error)
{
    hc_members *members = session->members;
    const hc_run_options *options = members->family.options;
    hc_language language = hc_language_base(callers->language);
    hc_interpreter *interpreter = &session->interpreters[language];
    bool has_monitor = !keeps_only_files(language);
    if (has_monitor && !interpreter->monitor) {
        double seconds = options->timeout > START_SECONDS ? options->timeout : START_SECONDS;
        interpreter->id = ++members->last_id;
        hc_status status = hc_family_monitor(&members->family, language, hc_within(seconds, cancel),
                                             &interpreter->monitor, error);
        if (status != HC_OK)
            return status;
    }
    bool has_work = members->setup.size || (eager && has_monitor);
    if (language != hc_language_base(options->language) || session->is_set_up || !has_work)
        return HC_OK;
    return run_setup(session, callers, cancel, error);
}

static hc_status run_when_ready(program *self, hc_result **result, hc_error **error)
{
    const hc_monitor *monitor = interpreter_of(self)->monitor;
    hc_error *cause = NULL;
    if (monitor && monitor->has_ended) {
        cause = lost_before(hc_error_message(monitor->cause));
        drop_interpreter(self);
    } else if (get_ready(self->session, self->options, false, self->cancel, &cause) == HC_OK) {
        return run(self, result, error);
    }
    return report_not_run(cause, self->final ? HC_STATE_NONE : HC_STATE_LOST, result, error);
}

/* ---- The interface ---- */

hc_status hc_session_execute(hc_session *session, const char *code, size_t size,
                             const hc_run_options *options, hc_registry *registry, bool final,
                             hc_cancel *cancel, hc_result **result, hc_error **error)
{
    *result = NULL;
    hc_caller caller;
    hc_error *cause = NULL;
    hc_status status = hc_session_enter(session, &caller, (hc_bound){INT64_MAX, cancel}, &cause);
    if (status == HC_ERR_INVALID)
        return hc_error_pass(error, cause);
    if (status != HC_OK)
        return report_not_run(cause, status == HC_ERR_CANCELLED ? HC_STATE_KEPT : HC_STATE_LOST,
                              result, error);
    session->registry = registry == session->members->family.registry ? NULL : registry;
    hc_run_options settled = *options;
    program self = {.session = session, .options = &settled, .final = final, .cancel = cancel};
    status = prepare(&self, code, size, error);
    if (status == HC_OK)
        status = run_when_ready(&self, result, error);
    hc_buffer_free(&self.code);
    session->registry = NULL;
    hc_session_leave(session, &caller);
    return status;
}

hc_status hc_session_run(hc_session *session, const char *code, size_t size,
                         const hc_run_options *options, hc_cancel *cancel, hc_result **result,
                         hc_error **error)
{
    *result = NULL;
    const hc_run_options *sessions = session->members->family.options;
    const hc_run_options *own = options == sessions ? NULL : options;
    hc_status status = hc_run_options_resolve(&own, error);
    if (status != HC_OK)
        return status;
    if (own->interpreter || own->environment || own->channel != HC_CHANNEL_AUTO)
        return hc_fail(error, HC_ERR_INVALID,
                       "the interpreter, the environment and the channel last as long as the "
                       "session; set them when it is opened");
    hc_run_options merged;
    hc_run_options_inherit(sessions, own, &merged);
    return hc_session_execute(session, code, size, &merged, NULL, false, cancel, result, error);
}

hc_status hc_session_open(hc_sandbox *sandbox, hc_registry *registry, const char *setup,
                          size_t setup_size, const hc_run_options *options, hc_cancel *cancel,
                          hc_session **session, hc_error **error)
{
    hc_status status = hc_session_open_lazily(sandbox, registry, setup, setup_size, options, cancel,
                                              session, error);
    if (status != HC_OK)
        return status;
    hc_caller caller;
    status = hc_session_enter(*session, &caller, (hc_bound){INT64_MAX, cancel}, error);
    if (status == HC_OK) {
        status = get_ready(*session, (*session)->members->family.options, true, cancel, error);
        hc_session_leave(*session, &caller);
    }
    if (status != HC_OK) {
        hc_session_close(*session, NULL);
        *session = NULL;
    }
    return status;
}
