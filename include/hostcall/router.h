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

HC_END_DECLS

#endif
