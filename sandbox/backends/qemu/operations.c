/* What a running machine does differently from bwrap: files travel as streams, and an ended machine
 * can say why. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "sandbox/backends/provider_error.h"
#include "sandbox/backends/qemu/machine.h"

static hc_status explain_end(const hc_machine *self, hc_status status, hc_error **error)
{
    char words[1024] = "";
    if (status != HC_ERR_SANDBOX_GONE || pread(self->last_words, words, sizeof words - 1, 0) <= 0)
        return status;
    hc_error_clear(error);
    return hc_fail_provider(error, status, "the virtual machine has ended (%s); open a new sandbox",
                            words);
}

static hc_status exec_tracked(void *self, const char *id, hc_exec *exec, hc_bound bound,
                              hc_error **error)
{
    return explain_end(self, hc_bwrap_exec_tracked(self, id, exec, bound, error), error);
}

static hc_status exec_plain(void *self, hc_exec *exec, hc_bound bound, hc_error **error)
{
    return exec_tracked(self, NULL, exec, bound, error);
}

static hc_status end_tracked(void *self, const char *id, hc_bound bound, size_t *killed,
                             hc_error **error)
{
    return explain_end(self, hc_bwrap_end_tracked(self, id, bound, killed, error), error);
}

static hc_status open_stream(void *self, const char *script, hc_bound bound, hc_stream *stream,
                             hc_error **error)
{
    return explain_end(self, hc_bwrap_open_stream(self, script, bound, stream, error), error);
}

static hc_status stat_file(void *self, const char *path, hc_bound bound, hc_file_info *info,
                           hc_error **error)
{
    return explain_end(self, hc_bwrap_stat(self, path, bound, info, error), error);
}

static hc_status copy(hc_machine *self, hc_init_operation operation, const char *path,
                      uint64_t offset, hc_capture *capture, hc_bound bound, hc_error **error)
{
    bool is_out = operation == HC_INIT_COPY_OUT;
    char range[HC_INIT_MAX_ID];
    snprintf(range, sizeof range, "%" PRIu64 " %zu", offset,
             is_out ? capture->max_out : capture->input_size);
    hc_bwrap_request request = {.operation = operation, .text = path, .id = range};
    hc_init_answer answer = {0};
    hc_status status = hc_bwrap_capture(&self->bwrap, request, capture, bound, &answer, error);
    if (status != HC_OK || !answer.error)
        return explain_end(self, status, error);
    return (is_out ? hc_bwrap_fail_read : hc_bwrap_fail_write)(error, path, answer.error);
}

static hc_status read_file(void *self, const char *path, uint64_t offset, size_t size,
                           hc_bound bound, hc_reply *bytes, hc_error **error)
{
    hc_capture capture = {.max_out = size};
    hc_status status = copy(self, HC_INIT_COPY_OUT, path, offset, &capture, bound, error);
    if (status == HC_OK &&
        (status = hc_reply_append(bytes, hc_buffer_text(&capture.out), capture.out.size)) != HC_OK)
        hc_fail(error, status, "no room for the bytes of a sandbox's file");
    hc_buffer_free(&capture.out);
    hc_buffer_free(&capture.err);
    return status;
}

static hc_status write_file(void *self, const char *path, const void *bytes, size_t size,
                            hc_bound bound, hc_error **error)
{
    hc_capture capture = {.input = bytes, .input_size = size};
    hc_status status = copy(self, HC_INIT_COPY_IN, path, 0, &capture, bound, error);
    hc_buffer_free(&capture.out);
    hc_buffer_free(&capture.err);
    return status;
}

static void dispose(void *self)
{
    hc_bwrap_end(self);
}

static void release(void *state)
{
    hc_machine *self = state;
    hc_bwrap_end(&self->bwrap);
    hc_descriptor_close(&self->bwrap.control);
    hc_descriptor_close(&self->last_words);
    free(self);
}

const hc_sandbox_ops hc_machine_ops = {
    .size = sizeof hc_machine_ops,
    .flags = HC_EXEC_STDIN | HC_EXEC_BINARY | HC_KEEPS_BOUNDS,
    .exec = exec_plain,
    .stat = stat_file,
    .read = read_file,
    .write = write_file,
    .open_stream = open_stream,
    .dispose = dispose,
    .release = release,
};

const hc_tracking_ops hc_machine_tracking = {
    .exec = exec_tracked,
    .end = end_tracked,
    .watch_limits = hc_bwrap_watch_limits,
    .remove_tree = hc_bwrap_remove_tree,
};
