/* A stdio server in a bwrap sandbox of its own. The sandbox is made as for a guest, so it has the
 * same system-call filter and first process, and dies with the host. It differs in what it is
 * shown, in running as the host's user, and in having no limit on memory or processes. */
#ifndef HC_MCP_CLIENT_CONFINED_H
#define HC_MCP_CLIENT_CONFINED_H

#include "mcp/client/server_config.h"

typedef struct hc_confined hc_confined;

/* `stdio` stays the caller's, and `config` outlives the server. */
hc_status hc_confined_start(const hc_server_config *config, const int stdio[3],
                            hc_confined **confined, hc_error **error);
/* Turns readable when the server has exited. Poll it; never read it. */
int hc_confined_exit_fd(const hc_confined *confined);
/* Ends all that is in the sandbox. A server that still runs gets SIGTERM, and has until `grace`.
 * Returns its exit code, or -1 if it had to be signalled. */
int hc_confined_stop(hc_confined *confined, hc_bound grace);
void hc_confined_free(hc_confined *confined);

/* To follow the words "it exited": what a confined server may have lacked. Empty for any other. */
const char *hc_confined_hint(const hc_server_config *config);

#endif
