/* For backend authors: make a sandbox out of what a provider offers. An exec callback is enough,
 * since hostcall derives the file operations from it. conformance.h checks the result. */
#ifndef HOSTCALL_BACKEND_H
#define HOSTCALL_BACKEND_H

#include <hostcall/router.h>

HC_BEGIN_DECLS

/* Bytes that a callback hands back. */
typedef struct hc_reply hc_reply;

/* Returns HC_ERR_LIMIT once the reply is full, having kept what fits: stop reading then. */
HC_API hc_status hc_reply_append(hc_reply *reply, const void *bytes, size_t size);
/* Adds one entry to the reply of `list`, and skips "." and "..". Returns as hc_reply_append. */
HC_API hc_status hc_reply_add_entry(hc_reply *reply, const char *name, hc_file_type type);

/* One exec. The library allocates it, so later releases may add members at the end. */
typedef struct hc_exec {
    const char *script; /* run it as `sh -c SCRIPT` */
    const void *input;  /* its stdin; empty unless the backend has HC_EXEC_STDIN */
    size_t input_size;
    hc_reply *out;
    hc_reply *err;
    int exit_code; /* set by the backend; 128+N for signal N */
} hc_exec;

/* A running exec. The library reads and writes the descriptors, makes them non-blocking and closes
 * them, and then calls `close`, which ends the provider's side promptly. The library
 * allocates it, so later releases may add members at the end. */
typedef struct hc_stream {
    int to_guest;
    int from_guest;
    void (*close)(void *state);
    void *state;
} hc_stream;

enum {
    HC_EXEC_STDIN = 1,   /* exec passes `input` on */
    HC_EXEC_BINARY = 2,  /* exec carries any bytes, not only text */
    HC_KEEPS_BOUNDS = 4, /* every callback returns by its bound, so none needs a watching thread */
    HC_SERIAL_RUN_CODE = 8 /* the library queues calls of run_code, and makes one at a time */
};

/* Callbacks block, and are called on many threads at once. Only `exec` or `run_code` is required:
 * the file primitives that are NULL are derived from it.
 *
 * Fail with HC_ERR_BACKEND when trying again may help, HC_ERR_SANDBOX_GONE when it cannot,
 * HC_ERR_BACKEND_TIMEOUT for a time limit of the provider's own, and HC_ERR_TIMEOUT or
 * HC_ERR_CANCELLED at the bound. */
typedef struct hc_sandbox_ops {
    size_t size; /* sizeof(hc_sandbox_ops) */
    unsigned flags;
    size_t max_exec_output; /* where the provider cuts an exec's stdout; 0 if it does not */

    /* Returns when the shell exits, and leaves the shell's background children running. */
    hc_status (*exec)(void *self, hc_exec *exec, hc_bound bound, hc_error **error);
    /* Describes a link at `path`, never its target. An absent file is a result. Here and below a
     * path is absolute and clean, and the library has done the confining. */
    hc_status (*stat)(void *self, const char *path, hc_bound bound, hc_file_info *info,
                      hc_error **error);
    /* Appends `size` bytes from `offset` of a regular file, or fewer at its end. Fails with
     * HC_ERR_NOT_FOUND if it is absent, and HC_ERR_GUEST if the guest has made it unreadable.
     * After HC_ERR_UNSUPPORTED, as for a range that the provider cannot serve, exec is used. */
    hc_status (*read)(void *self, const char *path, uint64_t offset, size_t size, hc_bound bound,
                      hc_reply *bytes, hc_error **error);
    /* Creates or replaces a file, and makes its parents. It need not be atomic. */
    hc_status (*write)(void *self, const char *path, const void *bytes, size_t size, hc_bound bound,
                       hc_error **error);
    /* Starts `sh -c SCRIPT` with its stdin and stdout left open. Enables the stream channel. */
    hc_status (*open_stream)(void *self, const char *script, hc_bound bound, hc_stream *stream,
                             hc_error **error);
    /* Ends the sandbox and all in it. Give it only for a sandbox that is hostcall's to end: it is
     * called, at most once, when a run cannot be confirmed stopped and reclaimed. */
    void (*dispose)(void *self);
    /* Called once, after the last callback has returned. */
    void (*release)(void *self);
    /* Calls hc_reply_add_entry for each entry of a directory, in any order, following no link. */
    hc_status (*list)(void *self, const char *path, hc_bound bound, hc_reply *entries,
                      hc_error **error);
    /* Removes `path`, a directory only if `recursive`, and follows no link at or below it. An
     * absent path is a success. */
    hc_status (*remove)(void *self, const char *path, bool recursive, hc_bound bound,
                        hc_error **error);
    /* As exec, but `script` is a program for the sandbox's own runtime. A provider with a queue of
     * its own fails with HC_ERR_QUEUED_TIMEOUT if the bound came before the program started. */
    hc_status (*run_code)(void *self, hc_exec *program, hc_bound bound, hc_error **error);
} hc_sandbox_ops;

/* Copies `ops`. Takes `self` whatever it returns. `work_root` is the absolute guest directory
 * under which runs are made. */
HC_API hc_status hc_sandbox_new(const hc_sandbox_ops *ops, void *self, const char *work_root,
                                hc_sandbox **sandbox, hc_error **error);

/* A provider of sandboxes, for a router. The router believes its declarations. Callbacks block,
 * are called on many threads at once, and must return by their bound. */
typedef struct hc_backend_ops {
    size_t size; /* sizeof(hc_backend_ops) */
    const char *name;
    hc_isolation isolation;
    unsigned egress_modes; /* each hc_egress that it can enforce; with none it serves nothing */
    unsigned capabilities; /* 0 means HC_CAP_EXEC and HC_CAP_FILES_IN */
    unsigned os_families;  /* with none, it serves only specs that ask for none */

    /* Makes a sandbox with hc_sandbox_new, or finds the one that the provider has for this key and
     * kind. The library keeps it warm, and calls again only when it is gone. */
    hc_status (*acquire)(void *self, const hc_key *key, const hc_spec *spec, hc_bound bound,
                         hc_sandbox **sandbox, hc_error **error);
    /* These two end what the provider lists, whichever process made it, and add each to *count.
     * Leave both NULL only if a sandbox cannot outlive the process that made it. */
    hc_status (*dispose)(void *self, const hc_key *key, hc_bound bound, size_t *count,
                         hc_error **error);
    hc_status (*dispose_scope)(void *self, const char *scope, const char *thread, hc_bound bound,
                               size_t *count, hc_error **error);
    /* Called once. Sandboxes that callers still hold outlive it. */
    void (*release)(void *self);
} hc_backend_ops;

/* Copies `ops` and its name. Takes `self` whatever it returns. */
HC_API hc_status hc_backend_new(const hc_backend_ops *ops, void *self, hc_backend **backend,
                                hc_error **error);

HC_END_DECLS

#endif
