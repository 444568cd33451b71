/* The router: a host's policy, a workload's needs and a backend's claims, checked against one
 * another before a sandbox is made. See docs/router.md. */
#ifndef HOSTCALL_ROUTER_H
#define HOSTCALL_ROUTER_H

#include <hostcall/registry.h>
#include <hostcall/sandbox.h>

HC_BEGIN_DECLS

typedef struct hc_spec hc_spec;
typedef struct hc_backend hc_backend;
typedef struct hc_router hc_router;

/* Whose sandbox it is. Take it from the host's request, never from a model. `scope` and `thread`
 * are not empty; a NULL `agent_dir` means "". */
typedef struct hc_key {
    const char *scope;
    const char *thread;
    const char *agent_dir;
} hc_key;

/* A guest's path grammar and quoting, and nothing about what it has installed. */
typedef enum hc_os_family { HC_OS_POSIX = 1, HC_OS_WINDOWS = 2 } hc_os_family;

/* ---- What a kind of workload needs ---- */

/* It starts with closed egress, and requires HC_CAP_EXEC and HC_CAP_FILES_IN. The caller owns the
 * result. Setters copy; a bad setting or a lack of memory is reported where the spec is used. */
HC_API hc_spec *hc_spec_new(const char *kind);
HC_API void hc_spec_free(hc_spec *spec);
HC_API void hc_spec_set_image(hc_spec *spec, const char *image);
/* An absolute guest path. The built-in backends make it the sandbox's work root. */
HC_API void hc_spec_set_work_dir(hc_spec *spec, const char *path);
/* Raises the router's floor for this workload. It never lowers it. */
HC_API void hc_spec_set_min_isolation(hc_spec *spec, hc_isolation floor);
HC_API void hc_spec_set_egress(hc_spec *spec, hc_egress egress);
/* Needs HC_EGRESS_ALLOWLIST. */
HC_API void hc_spec_allow_host(hc_spec *spec, const char *host);
/* Replaces the set of hc_capability flags that the workload cannot run without. */
HC_API void hc_spec_set_capabilities(hc_spec *spec, unsigned capabilities);
HC_API void hc_spec_set_os_family(hc_spec *spec, hc_os_family family);
/* Adds an authority that the workload's host tools use. */
HC_API void hc_spec_add_identity(hc_spec *spec, hc_identity identity);

/* For backends. The image and the work directory are NULL unless set. */
HC_API const char *hc_spec_kind(const hc_spec *spec);
HC_API const char *hc_spec_image(const hc_spec *spec);
HC_API const char *hc_spec_work_dir(const hc_spec *spec);
HC_API hc_egress hc_spec_egress(const hc_spec *spec);
/* NULL past the last. */
HC_API const char *hc_spec_allowed_host(const hc_spec *spec, size_t index);

/* ---- Backends: one of the built-in ones, or your own (see backend.h) ---- */

/* `name` and `options` are as for hc_sandbox_open, and are copied. The floor and egress of
 * `options` are not used: the router and each spec give them. */
HC_API hc_status hc_backend_open(const char *name, const hc_sandbox_options *options,
                                 hc_backend **backend, hc_error **error);
HC_API void hc_backend_free(hc_backend *backend);

/* ---- Setting a router up. Do all of it before the router is shared between threads. ---- */

/* Fills in the key of the request that this thread is serving. The strings must last until
 * hc_router_call returns. */
typedef hc_status (*hc_caller_fn)(void *user, hc_key *key, hc_error **error);
/* Called on the thread of hc_router_call when `path` may be left where later calls can read it. It
 * may call hc_router_dispose. */
typedef void (*hc_reclaim_failure_fn)(void *user, const hc_key *key, const char *path,
                                      const hc_error *cause);

/* The floor starts as `microvm`. The caller owns the result. A bad setting or a lack of memory is
 * reported by hc_router_add. */
HC_API hc_router *hc_router_new(void);
/* Lets go of the warm sandboxes. Those that callers still hold stay usable. */
HC_API void hc_router_free(hc_router *router);
HC_API void hc_router_set_min_isolation(hc_router *router, hc_isolation floor);
/* Each adds to what the router refuses in a spec, and its sandboxes refuse in use. */
HC_API void hc_router_deny_capabilities(hc_router *router, unsigned capabilities);
HC_API void hc_router_deny_identity(hc_router *router, hc_identity identity);
HC_API void hc_router_set_caller(hc_router *router, hc_caller_fn caller, void *user);
/* Without one, the failure is logged and the sandbox is disposed of. */
HC_API void hc_router_on_reclaim_failure(hc_router *router, hc_reclaim_failure_fn notify,
                                         void *user);
/* Takes `backend` whatever it returns, and refuses one below the floor. The first backend serves
 * every spec, with no fallback; disposal reaches them all. */
HC_API hc_status hc_router_add(hc_router *router, hc_backend *backend, hc_error **error);

/* ---- Using it, from any thread ---- */

/* Makes no sandbox. Refuses with HC_ERR_CAPABILITY_DENIED, HC_ERR_IDENTITY_DENIED,
 * HC_ERR_ISOLATION, HC_ERR_CAPABILITY, HC_ERR_EGRESS or HC_ERR_OS_FAMILY, in that order. */
HC_API hc_status hc_router_ensure_can_serve(const hc_router *router, const hc_spec *spec,
                                            hc_error **error);
/* After the same checks, gets or creates the sandbox of this key and kind. Free the handle with
 * hc_sandbox_free; the sandbox stays warm. HC_ERR_EXISTS if it was made for another image, work
 * directory or egress. */
HC_API hc_status hc_router_acquire(hc_router *router, const hc_key *key, const hc_spec *spec,
                                   hc_bound bound, hc_sandbox **sandbox, hc_error **error);

/* Both are borrowed. `path` is under the work root and does not exist yet. */
typedef hc_status (*hc_guest_call_fn)(void *user, hc_sandbox *sandbox, const char *path,
                                      hc_error **error);
/* Acquires the caller's sandbox within `bound`, runs `body` with a guest path of its own, and then
 * removes that path. Returns what `body` did, even if the removal fails. */
HC_API hc_status hc_router_call(hc_router *router, const hc_spec *spec, hc_bound bound,
                                hc_guest_call_fn body, void *user, hc_error **error);

/* These end every kind's sandbox, in use or not, and return how many. They never fail: what goes
 * wrong is logged. */
HC_API size_t hc_router_dispose(hc_router *router, const hc_key *key, hc_bound bound);
HC_API size_t hc_router_dispose_scope(hc_router *router, const char *scope, const char *thread,
                                      hc_bound bound);
/* hc_router_dispose_scope within a minute, shaped as a hook for a host's delete path. */
HC_API size_t hc_router_purge(void *router, const char *scope, const char *thread);
/* Runs `body`, purges however it ends, and returns what it did. `disposed` may be NULL. */
HC_API hc_status hc_router_with_scope(hc_router *router, const char *scope, const char *thread,
                                      hc_status (*body)(void *user, hc_error **error), void *user,
                                      size_t *disposed, hc_error **error);

HC_END_DECLS

#endif
