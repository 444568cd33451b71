/* The seam between hostcall and a provider of sandboxes. Providers differ in what they offer,
 * and some offer nothing but exec. This folder turns whatever a backend has into one set of
 * primitives (exec, files, streams), each of which returns soon after its deadline, so no layer
 * above knows the provider.
 *
 * This header has what those layers need beyond the public primitives. Nothing here confines its
 * path (see files/confine.h) or tries again. */
#ifndef HC_SANDBOX_SANDBOX_H
#define HC_SANDBOX_SANDBOX_H

#include <hostcall/backend.h>

#include "base/buffer.h"

/* The longest script that is sure to fit in one argument. */
enum { HC_MAX_SCRIPT_BYTES = 100 * 1024 };

struct hc_exec_result {
    int exit_code;
    hc_buffer out;
    hc_buffer err;
};

/* The backend's own table: a derived primitive is NULL here. */
const hc_sandbox_ops *hc_sandbox_backend_ops(const hc_sandbox *sandbox);

/* HC_ERR_CAPABILITY, as "cannot ACTION: ...", unless the sandbox has all of `capabilities`. */
hc_status hc_sandbox_require(const hc_sandbox *sandbox, unsigned capabilities, const char *action,
                             hc_error **error);

/* Whether a run may serve tools that use `identities`: a bit, 1 << hc_identity, for each. */
hc_status hc_sandbox_admit_tools(const hc_sandbox *sandbox, unsigned identities, hc_error **error);

/* Copies a table that starts with its own size. Members that the caller's table lacks are zero, and
 * those that this release lacks are ignored. */
void hc_copy_table(void *copy, size_t size, const void *table);

/* `input` needs HC_EXEC_STDIN. Stdout past `max_out` is HC_ERR_LIMIT. Clear `result` afterwards,
 * whatever the status. */
hc_status hc_sandbox_run(hc_sandbox *sandbox, const char *script, const void *input,
                         size_t input_size, size_t max_out, hc_bound bound, hc_exec_result *result,
                         hc_error **error);
void hc_exec_result_clear(hc_exec_result *result);

hc_status hc_sandbox_stat_raw(hc_sandbox *sandbox, const char *path, hc_bound bound,
                              hc_file_info *info, hc_error **error);
/* Appends up to `size` bytes from `offset`; fewer only at the end of the file. */
hc_status hc_sandbox_read_raw(hc_sandbox *sandbox, const char *path, uint64_t offset, size_t size,
                              hc_bound bound, hc_buffer *bytes, hc_error **error);
hc_status hc_sandbox_write_raw(hc_sandbox *sandbox, const char *path, const void *bytes,
                               size_t size, hc_bound bound, hc_error **error);
hc_status hc_sandbox_remove_raw(hc_sandbox *sandbox, const char *path, bool recursive,
                                hc_bound bound, hc_error **error);

/* HC_ERR_UNSUPPORTED without the backend's open_stream. The descriptors come non-blocking. */
hc_status hc_sandbox_open_stream(hc_sandbox *sandbox, const char *script, hc_bound bound,
                                 hc_stream *stream, hc_error **error);
void hc_stream_close(hc_stream *stream);

/* For built-in backends whose guests share the host's kernel. The opener keeps its bound, and gives
 * a non-blocking descriptor of a guest's FIFO, open both ways, or -1. */
typedef int (*hc_fifo_opener)(void *self, const char *path, hc_bound bound);
void hc_sandbox_set_fifo_opener(hc_sandbox *sandbox, hc_fifo_opener opener);
int hc_sandbox_open_fifo(hc_sandbox *sandbox, const char *path, hc_bound bound);

/* Ends a sandbox that is hostcall's to end, and says whether it was one. Later calls on it fail
 * with HC_ERR_SANDBOX_GONE. */
bool hc_sandbox_dispose(hc_sandbox *sandbox);

/* Whether it was disposed of, or a callback has reported it gone. Asks the backend nothing. */
bool hc_sandbox_is_known_gone(const hc_sandbox *sandbox);

/* Another reference to the same handle, to be dropped with hc_sandbox_free. Accepts NULL. */
hc_sandbox *hc_sandbox_retain(hc_sandbox *sandbox);

/* A handle on the same sandbox that counts the backend callbacks made through it. Free it with
 * hc_sandbox_free. NULL means no memory. */
hc_sandbox *hc_sandbox_meter(hc_sandbox *sandbox);
uint64_t hc_sandbox_op_count(const hc_sandbox *meter);

#endif
