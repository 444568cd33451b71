/* What a request asks of a bubblewrap sandbox, checked. */
#ifndef HC_SANDBOX_BACKENDS_BWRAP_CONFIG_H
#define HC_SANDBOX_BACKENDS_BWRAP_CONFIG_H

#include "base/buffer.h"
#include "sandbox/backends/builtin.h"
#include "sandbox/needs.h"

typedef struct hc_bwrap_config {
    bool network;        /* the host's */
    hc_gateway *gateway; /* or NULL */
    uint64_t workspace_bytes;
    uint64_t processes;
    uint64_t memory_bytes;
    uint64_t cpu_seconds; /* 0: no limit */
    hc_buffer work_root;
    hc_buffer shares; /* absolute paths, each with its NUL */
    hc_needs needs;   /* of the interpreters */
    bool keeps_user;  /* run as the host's user even if that is root */
    hc_argv mounts;   /* more options of bwrap, from mounts.h */
} hc_bwrap_config;

/* Clear `config` afterwards, whatever the status. `own_keys` is NULL, or lists up to a NULL the
 * further settings that the caller reads. */
hc_status hc_bwrap_config_read(const hc_backend_request *request, const char *const *own_keys,
                               hc_bwrap_config *config, hc_error **error);
void hc_bwrap_config_clear(hc_bwrap_config *config);

#endif
