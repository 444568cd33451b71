/* The router: a host's policy, a workload's needs and a backend's claims, checked against one
 * another before a sandbox is made. See docs/guides/router.md. */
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

/* It starts with closed egress, and requires HC_CAP_EXEC and HC_CAP_FILES_IN. */
HC_API hc_spec *hc_spec_new(const char *kind);
/* Sandboxes that were acquired with it stay valid. */
HC_API void hc_spec_free(hc_spec *spec);
/* What a backend makes the sandbox from, in its own terms. */
HC_API void hc_spec_set_image(hc_spec *spec, const char *image);
/* An absolute guest path. The built-in backends make it the sandbox's work root. */
HC_API void hc_spec_set_work_dir(hc_spec *spec, const char *path);
/* Raises the router's floor for this workload. It never lowers it. */
HC_API void hc_spec_set_min_isolation(hc_spec *spec, hc_isolation floor);
/* The backend must be able to enforce exactly this mode. */
HC_API void hc_spec_set_egress(hc_spec *spec, hc_egress egress);
/* Needs HC_EGRESS_ALLOWLIST. A built-in backend reads `host` as hc_sandbox_options_allow_host does.
 */
HC_API void hc_spec_allow_host(hc_spec *spec, const char *host);
/* Replaces the set of hc_capability flags that the workload cannot run without. */
HC_API void hc_spec_set_capabilities(hc_spec *spec, unsigned capabilities);
/* Refuses a backend that does not declare this family. */
HC_API void hc_spec_set_os_family(hc_spec *spec, hc_os_family family);
/* Adds an authority that the workload's host tools use. */
HC_API void hc_spec_add_identity(hc_spec *spec, hc_identity identity);

/* ---- What a backend reads of a spec ---- */

/* The name that the spec was made with. */
HC_API const char *hc_spec_kind(const hc_spec *spec);
/* NULL unless set. */
HC_API const char *hc_spec_image(const hc_spec *spec);
/* NULL unless set. */
HC_API const char *hc_spec_work_dir(const hc_spec *spec);
/* The mode that the sandbox must enforce. */
HC_API hc_egress hc_spec_egress(const hc_spec *spec);
/* NULL past the last. */
HC_API const char *hc_spec_allowed_host(const hc_spec *spec, size_t index);

/* ---- Backends: one of the built-in ones, or your own (see backend.h) ---- */

/* `name` and `options` are as for hc_sandbox_open, and are copied. The floor, egress and allowed
 * hosts of `options` are not used: the router and each spec give them. */
HC_API hc_status hc_backend_open(const char *name, const hc_sandbox_options *options,
                                 hc_backend **backend, hc_error **error);
/* For a backend that is not given to hc_router_add. */
HC_API void hc_backend_free(hc_backend *backend);

/* ---- Setting a router up. Do all of it before the router is shared between threads. ---- */

/* Fills in the key of the request that this thread is serving. The strings must last until
 * hc_router_call returns. */
typedef hc_status (*hc_caller_fn)(void *user, hc_key *key, hc_error **error);
/* Called on the thread of hc_router_call when `path` may be left where later calls can read it. It
 * may call hc_router_dispose. */
typedef void (*hc_reclaim_failure_fn)(const hc_key *key, const char *path, const hc_error *cause,
                                      void *user);

/* The floor starts as `microvm`. A fault is reported by hc_router_add. */
HC_API hc_router *hc_router_new(void);
/* Lets go of the warm sandboxes. Those that callers still hold stay usable. */
HC_API void hc_router_free(hc_router *router);
/* The weakest backend that hc_router_add accepts. */
HC_API void hc_router_set_min_isolation(hc_router *router, hc_isolation floor);
/* Adds to what the router refuses in a spec, and its sandboxes refuse in use. */
HC_API void hc_router_deny_capabilities(hc_router *router, unsigned capabilities);
/* Adds to the identities that the router refuses in a spec. */
HC_API void hc_router_deny_identity(hc_router *router, hc_identity identity);
/* A warm sandbox is ended, with its files, once nobody has held a handle on it for `idle_seconds`
 * (1800). While there are more than `max_sandboxes` (128), so are those that have been idle
 * longest. One that is in use is never ended. INFINITY and SIZE_MAX turn the limits off. */
HC_API void hc_router_set_warm_limits(hc_router *router, double idle_seconds, size_t max_sandboxes);
/* Tells hc_router_call whose sandbox to use. Borrows `user` until the router is freed. */
HC_API void hc_router_set_caller(hc_router *router, hc_caller_fn caller, void *user);
/* Without one, the failure is logged and the sandbox is disposed of. */
HC_API void hc_router_set_on_reclaim_failure(hc_router *router, hc_reclaim_failure_fn notify,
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
 * hc_sandbox_free; the sandbox stays warm, within the limits. HC_ERR_EXISTS if it was made for
 * another image, work directory, egress or allowed hosts. */
HC_API hc_status hc_router_acquire(hc_router *router, const hc_key *key, const hc_spec *spec,
                                   hc_bound bound, hc_sandbox **sandbox, hc_error **error);

/* Both are borrowed. `path` is under the work root and does not exist yet. */
typedef hc_status (*hc_guest_call_fn)(hc_sandbox *sandbox, const char *path, void *user,
                                      hc_error **error);
/* Acquires the caller's sandbox within `bound`, runs `body` with a guest path of its own, and then
 * removes that path. Returns what `body` did, even if the removal fails. */
HC_API hc_status hc_router_call(hc_router *router, const hc_spec *spec, hc_bound bound,
                                hc_guest_call_fn body, void *user, hc_error **error);

/* Ends the key's sandbox of every kind, in use or not, and returns how many. It never fails: what
 * goes wrong is logged. */
HC_API size_t hc_router_dispose(hc_router *router, const hc_key *key, hc_bound bound);
/* As hc_router_dispose, for every key with that scope and thread. */
HC_API size_t hc_router_dispose_scope(hc_router *router, const char *scope, const char *thread,
                                      hc_bound bound);
/* hc_router_dispose_scope within a minute, shaped as a hook for a host's delete path. */
HC_API size_t hc_router_purge(void *router, const char *scope, const char *thread);

/* The work of one scope. */
typedef hc_status (*hc_scope_fn)(void *user, hc_error **error);
/* Runs `body`, purges however it ends, and returns what it did. `disposed` may be NULL. */
HC_API hc_status hc_router_with_scope(hc_router *router, const char *scope, const char *thread,
                                      hc_scope_fn body, void *user, size_t *disposed,
                                      hc_error **error);

HC_END_DECLS

#endif
