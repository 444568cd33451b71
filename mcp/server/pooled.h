/* One of the pool's sandboxes, with the sessions that the server keeps in it. These functions
 * block, and are for whoever has taken it from the pool. */
#ifndef HC_MCP_SERVER_POOLED_H
#define HC_MCP_SERVER_POOLED_H

#include "mcp/server/template.h"

typedef struct hc_pooled {
    hc_server *server;
    hc_tenant *tenant;
    hc_sandbox *sandbox;
    bool is_private; /* see hc_scratch_is_private */
    hc_template template;
    bool wants_template;   /* so one is made ahead of the next execution */
    bool setup_left_files; /* outside the template's directory, where programs would share them */
    hc_buffer template_files; /* as they were listed when it was made */
    hc_session *workspace;

    /* The pool's own. Under the server's lock, while it is a spare. */
    bool preparing; /* a worker is opening or cleaning its sandbox */
    bool awaited;   /* a caller will take it once it is prepared */
    bool was_used;
    struct hc_pooled *next;
} hc_pooled;

/* It has no sandbox yet. NULL means no memory. */
hc_pooled *hc_pooled_new(hc_tenant *tenant);
/* Ends its sessions and its sandbox. */
void hc_pooled_free(hc_pooled *pooled);

/* Opens a sandbox if it has none, or one that is known to be gone. With `probes`, one that cannot
 * run a command is replaced too. */
hc_status hc_pooled_open(hc_pooled *pooled, bool probes, hc_cancel *cancel, hc_error **error);
/* Makes it ready for its next user: open, clean, and with a new fork if it wants a template. After
 * a failure, that user tries again. */
void hc_pooled_prepare(hc_pooled *pooled);
/* Ends the template, with all that its setup left, and checks or replaces the sandbox. */
hc_status hc_pooled_reset(hc_pooled *pooled, hc_cancel *cancel, hc_error **error);
/* It has a sandbox, and no template. */
hc_status hc_pooled_open_template(hc_pooled *pooled, hc_cancel *cancel, hc_error **error);
/* Gives it a `workspace` session, in place of its template. */
hc_status hc_pooled_open_workspace(hc_pooled *pooled, hc_cancel *cancel, hc_error **error);

#endif
