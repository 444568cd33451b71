/* The backends that come with hostcall, which hc_backend_open makes by name. Each is a row in
 * one table, which states the isolation and egress that it gives, so the router can judge it
 * before it is opened. `bwrap`, `qemu` and `local` start processes on this machine (host.h). The
 * others go through an engine's own command-line client (client.h). */
#ifndef HC_SANDBOX_BACKENDS_BUILTIN_H
#define HC_SANDBOX_BACKENDS_BUILTIN_H

#include "sandbox/gateway.h"

typedef struct hc_backend_setting {
    char *key;
    char *value;
} hc_backend_setting;

typedef struct hc_backend_request {
    const char *backend;   /* the name of the row */
    const char *argument;  /* after the colon in the name, or NULL */
    const char *work_root; /* or NULL */
    hc_egress egress;
    hc_gateway *gateway; /* for a row that has HC_EGRESS_ALLOWLIST and is asked for it; or NULL */
    const hc_backend_setting *settings;
    size_t setting_count;
    const hc_key *key; /* with the kind, what a provider labels its sandbox with */
    const char *kind;
    const char *image; /* with `takes_image`: the spec's, or else the argument */
} hc_backend_request;

struct hc_gc_state;

/* The random part of a container's or a pod's name, with its NUL. */
enum { HC_NAME_TOKEN_SIZE = 33 };

enum { HC_DECLARED_ISOLATION = 1, HC_DECLARED_EGRESS = 2 };

/* A row of the table in builtin.c. Outside `open`, a request has only the argument, the
 * settings and, for disposal, the key. */
typedef struct hc_builtin {
    const char *name;
    hc_isolation isolation;
    unsigned egress_modes;
    /* What hostcall cannot verify. The operator's word replaces the member above; without it the
     * sandbox has the row's isolation, and unrestricted egress. */
    unsigned declared;
    bool takes_image;
    bool has_only_proxy; /* so it gets a gateway for unrestricted egress too */
    hc_status (*open)(const hc_backend_request *request, hc_bound bound, hc_sandbox **sandbox,
                      hc_error **error);
    /* Optional. Called as the backend opens, with `isolation` set from the row. */
    hc_status (*find_isolation)(const hc_backend_request *request, hc_bound bound,
                                hc_isolation *isolation, hc_error **error);
    /* For sandboxes that outlive their process: ends those labelled with the key, where a NULL
     * `agent_dir` stands for all of them, and adds each to *count. */
    hc_status (*dispose)(const hc_backend_request *request, hc_bound bound, size_t *count,
                         hc_error **error);
    /* For the same sandboxes: calls hc_gc_offer for all that has HC_OWNER_LABEL, whatever its
     * image. The request may have no argument. */
    hc_status (*gc)(const hc_backend_request *request, struct hc_gc_state *gc, hc_bound bound,
                    hc_error **error);
} hc_builtin;

extern const hc_builtin hc_qemu_builtin;
extern const hc_builtin hc_docker_builtin;
extern const hc_builtin hc_docker_attach_builtin;
extern const hc_builtin hc_podman_builtin;
extern const hc_builtin hc_podman_attach_builtin;
extern const hc_builtin hc_k8s_builtin;
extern const hc_builtin hc_k8s_attach_builtin;
extern const hc_builtin hc_exec_builtin;
extern const hc_builtin hc_ssh_builtin;

hc_status hc_local_open(const hc_backend_request *request, hc_bound bound, hc_sandbox **sandbox,
                        hc_error **error);
hc_status hc_bwrap_open(const hc_backend_request *request, hc_bound bound, hc_sandbox **sandbox,
                        hc_error **error);

#endif
