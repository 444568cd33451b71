/* A sandbox as a host uses it: open one, run scripts in it, and move files in and out. These
 * calls work the same on every backend. To connect a provider of your own, see backend.h. */
#ifndef HOSTCALL_SANDBOX_H
#define HOSTCALL_SANDBOX_H

#include <hostcall/base.h>

HC_BEGIN_DECLS

typedef struct hc_sandbox hc_sandbox;
typedef struct hc_sandbox_options hc_sandbox_options;
typedef struct hc_exec_result hc_exec_result;

/* Weakest first. */
typedef enum hc_isolation {
    HC_ISOLATION_NONE,
    HC_ISOLATION_RUNTIME,
    HC_ISOLATION_OS_PROCESS,
    HC_ISOLATION_CONTAINER,
    HC_ISOLATION_HARDENED_CONTAINER,
    HC_ISOLATION_MICROVM,
    HC_ISOLATION_VM
} hc_isolation;

typedef enum hc_egress {
    HC_EGRESS_CLOSED = 1,
    HC_EGRESS_ALLOWLIST = 2,
    HC_EGRESS_UNRESTRICTED = 4
} hc_egress;

typedef enum hc_capability {
    HC_CAP_EXEC = 1,
    HC_CAP_RUN_CODE = 2,
    HC_CAP_HOST_TOOLS = 4,
    HC_CAP_FILES_IN = 8,
    HC_CAP_FILES_OUT = 16,
    HC_CAP_FILES_LIST = 32,
    HC_CAP_FILES_DELETE = 64,
    HC_CAP_SNAPSHOT = 128,
    HC_CAP_ATTACHED_IDENTITY = 256
} hc_capability;

/* Of one flag, such as "files_in". */
HC_API const char *hc_capability_name(hc_capability capability);
/* Such as "hardened_container". */
HC_API const char *hc_isolation_name(hc_isolation isolation);
/* The reverse of hc_isolation_name; HC_ERR_INVALID for any other name. */
HC_API hc_status hc_isolation_parse(const char *name, hc_isolation *isolation, hc_error **error);
/* "closed", "allowlist" or "unrestricted". */
HC_API const char *hc_egress_name(hc_egress egress);
/* The reverse of hc_egress_name; HC_ERR_INVALID for any other name. */
HC_API hc_status hc_egress_parse(const char *name, hc_egress *egress, hc_error **error);

/* ---- Opening one of the built-in sandboxes ---- */

/* The floor starts as `container` and egress as `closed`. A fault is reported by hc_sandbox_open.
 */
HC_API hc_sandbox_options *hc_sandbox_options_new(void);
/* Sandboxes that were opened with the options stay valid. */
HC_API void hc_sandbox_options_free(hc_sandbox_options *options);
/* A weaker sandbox is refused with HC_ERR_ISOLATION. */
HC_API void hc_sandbox_options_set_min_isolation(hc_sandbox_options *options, hc_isolation floor);
/* A sandbox that cannot enforce exactly this mode is refused with HC_ERR_EGRESS. */
HC_API void hc_sandbox_options_set_egress(hc_sandbox_options *options, hc_egress egress);
/* Lets the guest reach HOST[:PORT] through hostcall's proxy, and needs HC_EGRESS_ALLOWLIST. Calls
 * add up. HOST is a name, an address or "*.example.com"; without a port, 80 and 443 are open. */
HC_API void hc_sandbox_options_allow_host(hc_sandbox_options *options, const char *host);
/* The operator's word for what hostcall cannot verify, as behind `exec:` and `ssh:`. Without it
 * such a sandbox has no isolation and unrestricted egress. Where hostcall does know, it is refused.
 */
HC_API void hc_sandbox_options_declare_isolation(hc_sandbox_options *options,
                                                 hc_isolation isolation);
/* As hc_sandbox_options_declare_isolation. */
HC_API void hc_sandbox_options_declare_egress(hc_sandbox_options *options, hc_egress egress);
/* The guest directory under which runs are made. */
HC_API void hc_sandbox_options_set_work_root(hc_sandbox_options *options, const char *path);
/* A setting of the chosen backend. One that it does not know is refused. For runs to use an
 * interpreter of a venv or conda environment in bwrap or qemu, set "interpreter" to its path. */
HC_API void hc_sandbox_options_set(hc_sandbox_options *options, const char *key, const char *value);

/* `name` is as for the command's --sandbox; `options` may be NULL. A sandbox stays warm until it
 * is freed, and takes several runs at once. */
HC_API hc_status hc_sandbox_open(const char *name, const hc_sandbox_options *options,
                                 hc_bound bound, hc_sandbox **sandbox, hc_error **error);
/* Lets go of the sandbox. One that hc_sandbox_open made is disposed of with its last user. */
HC_API void hc_sandbox_free(hc_sandbox *sandbox);
/* The absolute guest directory under which runs are made. */
HC_API const char *hc_sandbox_work_root(const hc_sandbox *sandbox);

/* What the sandbox's backend claims. One straight from hc_sandbox_new has every hc_capability that
 * its callbacks give, directly or through exec, with no isolation and unrestricted egress. */
HC_API unsigned hc_sandbox_capabilities(const hc_sandbox *sandbox);
/* The isolation level that its backend claims. */
HC_API hc_isolation hc_sandbox_isolation(const hc_sandbox *sandbox);
/* The mode that its backend claims to enforce. */
HC_API hc_egress hc_sandbox_egress(const hc_sandbox *sandbox);

/* ---- Primitives ----
 * Each returns soon after its bound, with HC_ERR_TIMEOUT or HC_ERR_CANCELLED, even if the backend
 * does not. */

typedef enum hc_output_stream { HC_STDOUT, HC_STDERR } hc_output_stream;

typedef enum hc_file_type {
    HC_FILE_ABSENT,
    HC_FILE_REGULAR,
    HC_FILE_DIRECTORY,
    HC_FILE_LINK,
    HC_FILE_OTHER
} hc_file_type;

typedef struct hc_file_info {
    hc_file_type type;
    int64_t size; /* of a regular file; -1 if the backend cannot tell */
} hc_file_info;

/* Runs `script` with the guest's sh. A non-zero exit is a result, not an error. */
HC_API hc_status hc_sandbox_exec(hc_sandbox *sandbox, const char *script, hc_bound bound,
                                 hc_exec_result **result, hc_error **error);
/* Runs `code` in the sandbox's own runtime; needs HC_CAP_RUN_CODE. The bound includes time in the
 * queue: after HC_ERR_QUEUED_TIMEOUT the program never started, and may be sent again. */
HC_API hc_status hc_sandbox_evaluate(hc_sandbox *sandbox, const char *code, hc_bound bound,
                                     hc_exec_result **result, hc_error **error);
/* 128+N for signal N. */
HC_API int hc_exec_result_exit_code(const hc_exec_result *result);
/* NUL-terminated raw bytes. `size` may be NULL. */
HC_API const char *hc_exec_result_output(const hc_exec_result *result, hc_output_stream stream,
                                         size_t *size);
/* Frees a result and its output. */
HC_API void hc_exec_result_free(hc_exec_result *result);

/* ---- Files ----
 * A path is taken from the work root unless it is absolute. One that lies outside the work root or
 * has a ".." segment fails with HC_ERR_NOT_CONFINED. A link at the work root, or between it and the
 * last name, fails with HC_ERR_LINK. */

/* Describes a link at `path`, never its target. An absent file is a result, not an error. */
HC_API hc_status hc_sandbox_stat(hc_sandbox *sandbox, const char *path, hc_bound bound,
                                 hc_file_info *info, hc_error **error);
/* Reads a regular file whole, or fails with HC_ERR_LIMIT. A link is HC_ERR_LINK, an absent file
 * HC_ERR_NOT_FOUND and any other type HC_ERR_GUEST. Free `bytes` with hc_free. */
HC_API hc_status hc_sandbox_read(hc_sandbox *sandbox, const char *path, size_t max_size,
                                 hc_bound bound, char **bytes, size_t *size, hc_error **error);
/* Creates or replaces a file, and makes its parents. A link is HC_ERR_LINK, and the work root
 * itself HC_ERR_INVALID. */
HC_API hc_status hc_sandbox_write(hc_sandbox *sandbox, const char *path, const void *bytes,
                                  size_t size, hc_bound bound, hc_error **error);
/* Removes a link, never its target. An absent path is a success. The work root itself, and a
 * directory without `recursive`, are HC_ERR_INVALID. */
HC_API hc_status hc_sandbox_remove(hc_sandbox *sandbox, const char *path, bool recursive,
                                   hc_bound bound, hc_error **error);

/* The entries of one directory without "." and "..", in the byte order of their names. */
typedef struct hc_listing hc_listing;

/* Fails as hc_sandbox_read does, with HC_ERR_LIMIT for more than `max_entries`. */
HC_API hc_status hc_sandbox_list(hc_sandbox *sandbox, const char *path, size_t max_entries,
                                 hc_bound bound, hc_listing **listing, hc_error **error);
/* The number of entries. */
HC_API size_t hc_listing_count(const hc_listing *listing);
/* NULL past the last. The guest chose it, so escape it before you print it. */
HC_API const char *hc_listing_name(const hc_listing *listing, size_t index);
/* HC_FILE_ABSENT past the last. */
HC_API hc_file_type hc_listing_type(const hc_listing *listing, size_t index);
/* Frees a listing and its names. */
HC_API void hc_listing_free(hc_listing *listing);

HC_END_DECLS

#endif
