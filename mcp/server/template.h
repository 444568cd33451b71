/* A template is a Python session that has run the setup program and nothing else. Each execution
 * without a workspace runs in a fork of it, and so does not wait for Python to start. A template
 * belongs to whoever has taken its sandbox. */
#ifndef HC_MCP_SERVER_TEMPLATE_H
#define HC_MCP_SERVER_TEMPLATE_H

#include <hostcall/session.h>

#include "mcp/server/server.h"

/* Start from {0}. */
typedef struct hc_template {
    hc_session *session;
    hc_session *fork; /* for one execution */
} hc_template;

/* Whether it has a fork, as far as is known without asking the sandbox. */
bool hc_template_is_ready(const hc_template *self);
/* It has a session and no fork. This fails if the session has expired or died. */
hc_status hc_template_fork(hc_template *self, hc_cancel *cancel, hc_error **error);
/* Makes the session, once the server's tools have loaded. It must be empty. */
hc_status hc_template_open(hc_template *self, hc_tenant *tenant, hc_sandbox *sandbox,
                           hc_cancel *cancel, hc_error **error);
void hc_template_close(hc_template *self);

/* Closes the session, if there is one, and sets it to NULL. A failure is logged. */
void hc_server_close_session(hc_session **session);

#endif
