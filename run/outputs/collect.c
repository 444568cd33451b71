#include "run/outputs/collect.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "run/outputs/patterns.h"
#include "sandbox/files/confine.h"

/* How much of the limits is spent. */
typedef struct transfer_tally {
    uint64_t files;
    uint64_t bytes;
} transfer_tally;

static hc_status fail_limit(hc_error **error, const char *path, const char *what, uint64_t limit)
{
    return hc_fail(error, HC_ERR_LIMIT, "the output \"%s\" breaks the limit of %" PRIu64 " %s",
                   path, limit, what);
}

static hc_status spend(const hc_outputs *outputs, transfer_tally *tally, const char *path,
                       uint64_t size, hc_error **error)
{
    uint64_t files = hc_outputs_limit(outputs, HC_TRANSFER_FILES);
    uint64_t each = hc_outputs_limit(outputs, HC_TRANSFER_FILE_BYTES);
    uint64_t total = hc_outputs_limit(outputs, HC_TRANSFER_TOTAL_BYTES);
    if (tally->files == files)
        return fail_limit(error, path, "on the number of files", files);
    if (size > each)
        return fail_limit(error, path, "bytes for one file", each);
    if (size > total - tally->bytes)
        return fail_limit(error, path, "bytes for all files", total);
    tally->files++;
    tally->bytes += size;
    return HC_OK;
}

hc_status hc_outputs_check(const hc_sandbox *sandbox, const hc_outputs *outputs,
                           const hc_sink *sink, hc_protected_files protected_files,
                           hc_error **error)
{
    transfer_tally required = {0};
    hc_status status = outputs->count
                           ? hc_sandbox_require(sandbox, HC_CAP_FILES_OUT, "collect outputs", error)
                           : HC_OK;
    for (size_t i = 0; status == HC_OK && i < outputs->count; i++) {
        const hc_declared_output *output = &outputs->items[i];
        bool lands = !(output->flags & HC_OUTPUT_CONSUME);
        if (lands && !sink)
            return hc_fail(error, HC_ERR_INVALID,
                           "the output \"%s\" has nowhere to land; give a sink, or consume it",
                           output->path);
        if (lands && sink->check)
            status = sink->check(sink, output->name, protected_files, error);
        if (status == HC_OK && !(output->flags & HC_OUTPUT_OPTIONAL))
            status = spend(outputs, &required, output->path, 0, error);
    }
    return status;
}

static hc_status judge_absence(const hc_collection *job, const hc_declared_output *output,
                               hc_error **error)
{
    if (output->flags & HC_OUTPUT_OPTIONAL)
        return HC_OK;
    if (!job->on_missing)
        return hc_fail(error, HC_ERR_OUTPUT_MISSING,
                       "the output \"%s\" is not in the working directory", output->path);
    job->on_missing(output->path, job->user);
    return HC_OK;
}

static hc_status inspect(const hc_collection *job, const hc_declared_output *output,
                         hc_confined *found, transfer_tally *tally, hc_error **error)
{
    hc_status status;
    do {
        hc_buffer_free(&found->path);
        status = hc_confine(job->sandbox, job->directory, output->path, job->bound, found, error);
    } while (hc_collection_try_again(job, status, error));
    if (status != HC_OK)
        return hc_error_context(error, status, "cannot collect the output \"%s\"", output->path);
    hc_file_type type = found->info.type;
    if (type == HC_FILE_ABSENT)
        return judge_absence(job, output, error);
    if (type != HC_FILE_REGULAR)
        return hc_fail(error, HC_ERR_GUEST,
                       "the output \"%s\" is a %s; only regular files are collected", output->path,
                       type == HC_FILE_LINK        ? "link"
                       : type == HC_FILE_DIRECTORY ? "folder"
                                                   : "special file");
    if (found->info.size < 0)
        return hc_fail(error, HC_ERR_SIZE_UNKNOWN,
                       "the sandbox cannot tell the size of the output \"%s\"", output->path);
    return spend(job->outputs, tally, output->path, (uint64_t)found->info.size, error);
}

/* Asks for one byte more than was counted, to notice a file that has grown past the limits. */
static hc_status fetch(const hc_collection *job, const hc_declared_output *output,
                       const hc_confined *found, hc_artifacts *artifacts, hc_error **error)
{
    size_t size = (size_t)found->info.size;
    hc_buffer content = {0};
    hc_status status;
    do
        status = hc_sandbox_read_raw(job->sandbox, found->path.data, 0, size + 1, job->bound,
                                     &content, error);
    while (hc_collection_try_again(job, status, error));
    if (status == HC_OK && content.size != size)
        status = hc_fail(error, HC_ERR_GUEST, "its size changed while it was read");
    if (status != HC_OK) {
        hc_buffer_free(&content);
        return hc_error_context(error, status, "cannot collect the output \"%s\"", output->path);
    }
    char *bytes = hc_buffer_take(&content, NULL);
    return bytes ? hc_artifacts_add(artifacts, output, bytes, size, error) : hc_fail_memory(error);
}

static hc_status inspect_and_fetch(const hc_collection *job, hc_artifacts *artifacts,
                                   hc_error **error)
{
    const hc_outputs *outputs = job->outputs;
    hc_confined *found = calloc(outputs->count + 1, sizeof *found);
    if (!found)
        return hc_fail_memory(error);
    transfer_tally tally = {0};
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < outputs->count; i++)
        status = inspect(job, &outputs->items[i], &found[i], &tally, error);
    for (size_t i = 0; i < outputs->count; i++) {
        if (status == HC_OK && found[i].info.type == HC_FILE_REGULAR)
            status = fetch(job, &outputs->items[i], &found[i], artifacts, error);
        else if (status == HC_OK && (outputs->items[i].flags & HC_OUTPUT_OPTIONAL))
            hc_buffer_append(&artifacts->absent, outputs->items[i].path,
                             strlen(outputs->items[i].path) + 1);
        hc_buffer_free(&found[i].path);
    }
    free(found);
    return status == HC_OK && artifacts->absent.failed ? hc_fail_memory(error) : status;
}

static hc_status collect_files(const hc_collection *collection, hc_artifacts **artifacts,
                               hc_error **error)
{
    const hc_sink *sink = collection->sink;
    hc_status status = hc_outputs_check(collection->sandbox, collection->outputs, sink,
                                        collection->protected_files, error);
    if (status != HC_OK)
        return status;
    if (sodium_init() < 0)
        return hc_fail(error, HC_ERR_SYSTEM, "libsodium cannot start");
    hc_artifacts *fetched = hc_artifacts_new(collection->outputs->count);
    if (!fetched)
        return hc_fail_memory(error);
    status = inspect_and_fetch(collection, fetched, error);
    if (status != HC_OK) {
        hc_artifacts_free(fetched);
        return status;
    }
    const hc_landing landing = {
        .sink = sink,
        .bound = collection->bound,
        .protected_files = collection->protected_files,
        .program_failed = collection->program_failed,
    };
    if (sink)
        status = sink->land(&landing, fetched, error);
    hc_artifacts_settle(fetched);
    *artifacts = fetched;
    return status;
}

hc_status hc_collection_run(const hc_collection *collection, hc_artifacts **artifacts,
                            hc_error **error)
{
    *artifacts = NULL;
    hc_outputs files = {0};
    hc_collection expanded = *collection;
    expanded.outputs = &files;
    hc_status status = hc_outputs_check(collection->sandbox, collection->outputs, collection->sink,
                                        collection->protected_files, error);
    if (status == HC_OK)
        status = hc_expand_patterns(collection, &files, error);
    if (status == HC_OK)
        status = collect_files(&expanded, artifacts, error);
    hc_outputs_clear(&files);
    return status;
}
