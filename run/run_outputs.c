/* A run's declared outputs, and what their fate does to its result. */
#include <string.h>

#include "launcher/retry.h"
#include "run/dispatch.h"
#include "run/outputs/collect.h"

/* The run's deadline may be all but spent, so collecting has a time of its own. */
enum { BASE_SECONDS = 60, SECONDS_PER_OUTPUT = 5, SECONDS_PER_PATTERN = 300 };
enum { QUOTED_PATH_BYTES = 300 };

typedef struct run_collector {
    hc_result *result;
    hc_retry retry;
} run_collector;

static void note_missing(const char *path, void *user)
{
    run_collector *collector = user;
    hc_notes_add(&collector->result->outcome.notes, "the program failed, and left no output \"%s\"",
                 path);
}

static void note_skipped(const char *pattern, const char *path, void *user)
{
    run_collector *collector = user;
    hc_buffer quoted = {0};
    hc_buffer_append_printable(&quoted, path, strlen(path), QUOTED_PATH_BYTES);
    hc_notes_add(&collector->result->outcome.notes,
                 "the output \"%s\" leaves out links and special files, such as \"%s\"", pattern,
                 hc_buffer_text(&quoted));
    hc_buffer_free(&quoted);
}

static bool try_again(hc_status status, hc_bound bound, void *user, hc_error **error)
{
    run_collector *collector = user;
    return hc_retry_again(&collector->retry, status, bound, error);
}

static hc_protected_files protected_files(const hc_dispatch *dispatch)
{
    return (hc_protected_files){.journal = dispatch->options->journal,
                                .registry = dispatch->registry};
}

hc_status hc_check_run_outputs(const hc_dispatch *dispatch, hc_error **error)
{
    return hc_outputs_check(dispatch->sandbox, &dispatch->options->outputs, dispatch->options->sink,
                            protected_files(dispatch), error);
}

static void note_held_back(hc_result *result)
{
    const hc_artifact *artifact;
    for (size_t i = 0; (artifact = hc_result_held_back(result, i)); i++)
        hc_notes_add(&result->outcome.notes,
                     "the program failed, so its output \"%s\" was held back and replaced nothing",
                     hc_artifact_name(artifact));
}

void hc_take_run_outputs(hc_sandbox *sandbox, bool may_have_started, const hc_dispatch *dispatch,
                         hc_result *result)
{
    const hc_run_options *options = dispatch->options;
    if (options->outputs.count == 0)
        return;
    if (result->outcome.status != HC_RUN_EXITED) {
        /* What a stopped program leaves may be half written, and must not replace a whole file. */
        if (may_have_started)
            hc_notes_add(&result->outcome.notes,
                         "no output was collected, as the program did not finish");
        return;
    }
    run_collector collector = {result, {.left = HC_RETRIES_BRIEF}};
    double seconds = BASE_SECONDS;
    for (size_t i = 0; i < options->outputs.count; i++)
        seconds += options->outputs.items[i].is_pattern ? SECONDS_PER_PATTERN : SECONDS_PER_OUTPUT;
    hc_collection collection = {
        .sandbox = sandbox,
        .directory = dispatch->layout->work_dir,
        .outputs = &options->outputs,
        .sink = options->sink,
        .bound =
            hc_within(seconds > options->timeout ? seconds : options->timeout, dispatch->cancel),
        .protected_files = protected_files(dispatch),
        .program_failed = result->outcome.exit_code != 0,
        /* A failed program's own diagnosis says more than the absence that follows from it. */
        .on_missing = result->outcome.exit_code == 0 ? NULL : note_missing,
        .on_skipped = note_skipped,
        .try_again = try_again,
        .user = &collector,
    };
    hc_status status = hc_collection_run(&collection, &result->artifacts, &result->outcome.error);
    if (status != HC_OK)
        result->outcome.status = status == HC_ERR_CANCELLED ? HC_RUN_CANCELLED : HC_RUN_ERROR;
    note_held_back(result);
}

const hc_artifact *hc_result_artifact(const hc_result *result, size_t index)
{
    return hc_artifacts_at(result->artifacts, index);
}

const hc_artifact *hc_result_held_back(const hc_result *result, size_t index)
{
    return hc_artifacts_held_back_at(result->artifacts, index);
}
