/* The servers of a host that runs for long, where servers fail, come back and change their tools.
 *
 * A registry never changes once it is sealed. So a roster gives each server a thread that keeps its
 * list of tools, and makes a new registry whenever one of the lists differs. An execution takes the
 * latest and keeps it to its end. A server that does not work only adds no tools. */
#ifndef HC_MCP_CLIENT_ROSTER_H
#define HC_MCP_CLIENT_ROSTER_H

#include "mcp/client/server_config.h"

typedef struct hc_roster hc_roster;

/* ---- While the tools are loaded. The roster travels with the registry meanwhile. ---- */

/* Starts the server in the background. On success it has taken what `config` held. */
hc_status hc_roster_add(hc_registry *registry, hc_server_config *config, hc_error **error);
/* Logs and remembers why an entry was left out for good. */
hc_status hc_roster_leave_out(hc_registry *registry, const char *why, hc_error **error);

/* ---- Afterwards, on any thread ---- */

/* Seals `registry`, and takes it whatever it returns. One without servers gets an empty roster. */
hc_status hc_roster_open(hc_registry *registry, hc_roster **roster, hc_error **error);
/* Stops the servers, once the registries that it gave out have been freed too. */
void hc_roster_free(hc_roster *roster);

/* Has every changed list fetched. A first start or a fetch is waited for until `patience_ms` after
 * it began, or for much longer if `program` names the server. `program` may be NULL. */
void hc_roster_await(hc_roster *roster, int64_t patience_ms, const char *program,
                     hc_cancel *cancel);
/* A sealed registry with the tools of now, for the caller to free. It is the same one for as long
 * as they are the same. */
hc_status hc_roster_registry(hc_roster *roster, hc_registry **registry, hc_error **error);

/* For a model: a line for each server or entry that gives no tools, with the reason. With a
 * `program`, only for the servers that it names. */
void hc_roster_write_absences(hc_roster *roster, const char *program, hc_buffer *text);

#endif
