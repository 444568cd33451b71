/* A sandbox behind an engine's own client: any command to which `sh -c SCRIPT` can be appended,
 * such as `docker exec` or `ssh`. The client already knows the user's contexts and credentials,
 * so hostcall speaks no engine's API. The price is that the client's own output and exit code
 * mix with the guest's; the files in client/ set them apart. */
#ifndef HC_SANDBOX_BACKENDS_CLIENT_H
#define HC_SANDBOX_BACKENDS_CLIENT_H

#include <hostcall/backend.h>

#include "base/argv.h"

typedef struct hc_client {
    hc_argv prefix;        /* such as: docker exec -i NAME */
    const char *work_root; /* NULL: /tmp, where each run makes a private directory */
    bool requotes;         /* the client joins its words for a shell to split again, as ssh does */
    /* Spend one exec on finding out whether stdin arrives and bytes survive, and fail if the guest
     * cannot be reached. Otherwise both are assumed, and opening costs no exec. */
    bool probes;
    bool never_streams;
    size_t max_output; /* with `probes`: where the client cuts stdout; 0 to find that out */

    /* The hooks are optional, and may be called on many threads at once. */
    void *state;
    /* Called when the client has failed, with what it said. If trying again cannot help, fails with
     * HC_ERR_SANDBOX_GONE and the cause. After any other result the exec is HC_ERR_BACKEND. */
    hc_status (*diagnose)(void *state, const char *complaint, hc_bound bound, hc_error **error);
    void (*dispose)(void *state); /* as in hc_sandbox_ops */
    void (*release)(void *state);
} hc_client;

/* Takes the prefix, which may have `failed` set, and the state, whatever it returns. */
hc_status hc_client_open(hc_client *client, hc_bound bound, hc_sandbox **sandbox, hc_error **error);

/* Runs a management command, such as `docker inspect`, with `input` (or NULL) as its stdin. `argv`
 * may have `failed` set. Appends its stdout to `out` unless that is NULL. A non-zero exit is
 * HC_ERR_BACKEND, as "PROGRAM failed with code N: ITS STDERR"; a missing program is
 * HC_ERR_NOT_FOUND, and says what to install. */
hc_status hc_client_manage(const hc_argv *argv, const char *input, hc_bound bound, hc_buffer *out,
                           hc_error **error);

#endif
