#include "run/options.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "shim/program.h"

#define MIB(count) ((uint64_t)(count) << 20)

static const double max_timeout = 365.0 * 24 * 3600;

static const hc_run_options defaults = {
    .timeout = 120,
    .approval_timeout = 600,
    .idle_timeout = 1800,
    .limits =
        {
            [HC_LIMIT_CALLS] = 10000,
            [HC_LIMIT_PARALLEL] = 16,
            [HC_LIMIT_MESSAGE_BYTES] = MIB(8),
            [HC_LIMIT_RESPONSE_BYTES] = MIB(256),
            [HC_LIMIT_NESTING] = HC_DEFAULT_NESTING,
            [HC_LIMIT_OUTPUT_KEPT] = MIB(1),
            [HC_LIMIT_OUTPUT_STOP] = MIB(256),
        },
};

/* Sizes that guest shells compute with stay within 32 bits, which is all that mksh has. */
static const struct {
    const char *name;
    uint64_t most;
} limit_rules[HC_LIMIT_KINDS] = {
    [HC_LIMIT_CALLS] = {"calls", 1000000000000},
    [HC_LIMIT_PARALLEL] = {"calls at once", 1000000},
    [HC_LIMIT_MESSAGE_BYTES] = {"the size of a message", MIB(1024)},
    [HC_LIMIT_RESPONSE_BYTES] = {"the size of all responses", MIB(1) * MIB(1024)},
    [HC_LIMIT_NESTING] = {"nesting", HC_MAX_NESTING - 1},
    [HC_LIMIT_OUTPUT_KEPT] = {"output kept", MIB(1024)},
    [HC_LIMIT_OUTPUT_STOP] = {"output", MIB(2047)},
};

hc_run_options *hc_run_options_new(void)
{
    hc_run_options *options = malloc(sizeof *options);
    if (options)
        *options = defaults;
    return options;
}

void hc_run_options_free(hc_run_options *options)
{
    if (!options)
        return;
    hc_error_free(options->fault);
    hc_user_data_free(options->approver_data);
    hc_user_data_free(options->context_data);
    free(options->interpreter);
    free(options->setup);
    hc_value_free(options->environment);
    hc_inputs_clear(&options->inputs);
    hc_outputs_clear(&options->outputs);
    free(options);
}

hc_status hc_run_options_resolve(const hc_run_options **options, hc_error **error)
{
    if (!*options)
        *options = &defaults;
    const hc_error *fault = (*options)->fault;
    return fault ? hc_fail(error, hc_error_status(fault), "%s", hc_error_message(fault)) : HC_OK;
}

static void inherit_callbacks(const hc_run_options *inherited, hc_run_options *merged)
{
    if (!merged->approver) {
        merged->approver = inherited->approver;
        merged->approver_user = inherited->approver_user;
        merged->approver_data = inherited->approver_data;
    }
    if (!merged->context) {
        merged->context = inherited->context;
        merged->context_data = inherited->context_data;
    }
    if (!merged->on_output) {
        merged->on_output = inherited->on_output;
        merged->output_user = inherited->output_user;
    }
    if (!merged->sink)
        merged->sink = inherited->sink;
    if (!merged->journal)
        merged->journal = inherited->journal;
    if (!merged->tenant)
        merged->tenant = inherited->tenant;
}

void hc_run_options_inherit(const hc_run_options *inherited, const hc_run_options *own,
                            hc_run_options *merged)
{
    *merged = *own;
    if (!own->given.language)
        merged->language = inherited->language;
    if (!own->given.timeout)
        merged->timeout = inherited->timeout;
    if (!own->given.approval_timeout)
        merged->approval_timeout = inherited->approval_timeout;
    for (size_t i = 0; i < HC_LIMIT_KINDS; i++)
        if (!own->given.limits[i])
            merged->limits[i] = inherited->limits[i];
    for (size_t i = 0; i < HC_COUNT(own->outputs.limits.of); i++)
        if (!own->outputs.limits.of[i])
            merged->outputs.limits.of[i] = inherited->outputs.limits.of[i];
    if (!own->interpreter && hc_languages_share_interpreter(merged->language, inherited->language))
        merged->interpreter = inherited->interpreter;
    if (!own->environment)
        merged->environment = inherited->environment;
    if (own->channel == HC_CHANNEL_AUTO)
        merged->channel = inherited->channel;
    inherit_callbacks(inherited, merged);
}

hc_status hc_run_options_prepare_program(hc_run_options *borrowed, hc_buffer *program,
                                         hc_error **error)
{
    hc_language_choice choice = {.language = borrowed->language,
                                 .is_named = borrowed->given.language,
                                 .has_interpreter = borrowed->interpreter != NULL};
    hc_status status = hc_program_prepare(program, &choice, error);
    if (!hc_languages_share_interpreter(choice.language, borrowed->language))
        borrowed->interpreter = NULL;
    borrowed->language = choice.language;
    borrowed->given.language = true;
    return status;
}

void hc_run_options_set_language(hc_run_options *options, hc_language language)
{
    options->given.language = true;
    if (hc_language_lookup(language))
        options->language = language;
    else
        hc_fail(&options->fault, HC_ERR_INVALID, "%d is not a language", (int)language);
}

void hc_run_options_set_interpreter(hc_run_options *options, const char *interpreter)
{
    if (!interpreter || !*interpreter || (*interpreter != '/' && strchr(interpreter, '/'))) {
        hc_fail(&options->fault, HC_ERR_INVALID,
                "the interpreter \"%s\" must be a name on the guest's PATH or an absolute path",
                interpreter ? interpreter : "");
        return;
    }
    free(options->interpreter);
    options->interpreter = strdup(interpreter);
    if (!options->interpreter)
        hc_fail_memory(&options->fault);
}

static bool is_variable_name(const char *name)
{
    static const char allowed[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz";
    return name && *name > '9' && name[strspn(name, allowed)] == '\0';
}

void hc_run_options_set_env(hc_run_options *options, const char *name, const char *value)
{
    if (!is_variable_name(name) || !value) {
        hc_fail(&options->fault, HC_ERR_INVALID,
                "the variable \"%s\" needs a value, and a name of letters, digits and underscores",
                name ? name : "");
        return;
    }
    if (strncmp(name, "hc_", 3) == 0 || strcmp(name, "HOSTCALL_RUN") == 0 ||
        strcmp(name, "HOSTCALL_HELPER") == 0) {
        hc_fail(&options->fault, HC_ERR_INVALID,
                "the variable \"%s\" is the launcher's own; choose another name", name);
        return;
    }
    if (!options->environment)
        options->environment = hc_value_new_object();
    if (hc_value_set(options->environment, name, hc_value_new_bytes(value, strlen(value) + 1)))
        hc_fail_memory(&options->fault);
}

static void set_seconds(hc_run_options *options, double *setting, const char *name, double seconds)
{
    if (seconds > 0 && seconds <= max_timeout)
        *setting = seconds;
    else
        hc_fail(&options->fault, HC_ERR_INVALID,
                "the %s must be above zero and at most %.0f seconds, not %g", name, max_timeout,
                seconds);
}

void hc_run_options_set_timeout(hc_run_options *options, double seconds)
{
    options->given.timeout = true;
    set_seconds(options, &options->timeout, "timeout", seconds);
}

void hc_run_options_set_approval_timeout(hc_run_options *options, double seconds)
{
    options->given.approval_timeout = true;
    set_seconds(options, &options->approval_timeout, "approval timeout", seconds);
}

void hc_run_options_set_idle_timeout(hc_run_options *options, double seconds)
{
    set_seconds(options, &options->idle_timeout, "idle timeout", seconds);
}

void hc_run_options_set_approver(hc_run_options *options, hc_question_fn approver, void *user,
                                 hc_release_fn release)
{
    hc_user_data_free(options->approver_data);
    (void)hc_user_data_new(user, release, &options->approver_data, &options->fault);
    options->approver = approver;
    options->approver_user = user;
}

void hc_run_options_set_context(hc_run_options *options, void *context, hc_release_fn release)
{
    hc_user_data_free(options->context_data);
    (void)hc_user_data_new(context, release, &options->context_data, &options->fault);
    options->context = context;
}

void hc_run_options_set_limit(hc_run_options *options, hc_run_limit limit, uint64_t value)
{
    if ((size_t)limit >= HC_LIMIT_KINDS)
        hc_fail(&options->fault, HC_ERR_INVALID, "%d is not a limit", (int)limit);
    else if (value < 1 || value > limit_rules[limit].most)
        hc_fail(&options->fault, HC_ERR_INVALID,
                "the limit on %s must be from 1 to %" PRIu64 ", not %" PRIu64,
                limit_rules[limit].name, limit_rules[limit].most, value);
    else {
        options->limits[limit] = value;
        options->given.limits[limit] = true;
    }
}

void hc_run_options_set_channel(hc_run_options *options, hc_channel channel)
{
    if ((size_t)channel <= HC_CHANNEL_POLL)
        options->channel = channel;
    else
        hc_fail(&options->fault, HC_ERR_INVALID, "%d is not a channel", (int)channel);
}

void hc_run_options_set_on_output(hc_run_options *options, hc_output_fn on_output, void *user)
{
    options->on_output = on_output;
    options->output_user = user;
}

hc_status hc_run_options_add_output(hc_run_options *options, const char *path, const char *name,
                                    const char *media_type, unsigned flags, hc_error **error)
{
    return hc_outputs_add(&options->outputs, path, name, media_type, flags, error);
}

void hc_run_options_set_transfer_limit(hc_run_options *options, hc_transfer_limit limit,
                                       uint64_t value)
{
    hc_outputs_set_limit(&options->outputs, limit, value, &options->fault);
}

void hc_run_options_set_journal(hc_run_options *options, hc_journal *journal)
{
    if (options)
        options->journal = journal;
}

void hc_run_options_set_sink(hc_run_options *options, const hc_sink *sink)
{
    options->sink = sink;
}
