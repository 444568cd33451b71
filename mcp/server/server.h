/* The MCP server gives a model two tools in place of many: search_tools to find the host's tools,
 * and execute_code to run a program that calls them. Each file uses only those below it:
 *
 *   serve.c, http/
 *                the stdio and HTTP wires, which alone read or write a descriptor
 *   protocol.c   takes a client's message, and answers it or starts a job
 *   describe.c, search.c, execute.c
 *                the work of a job: tools/list and the two tools
 *   approval.c   asks the client's user about a tool call
 *   job.c        a request that may block, on a worker of its own
 *   client.c     what belongs to one client, and sending to it
 *   tenant.c     what one tenant's clients share: workspaces and the cap on executions
 *   workspace.c  sessions that outlast an execution
 *   pool.c       a sandbox for each execution or workspace, and the spare ones
 *   pooled.c     opening and cleaning one of those sandboxes
 *   template.c   the session whose forks are clean interpreters
 *   server.c     what all clients share: the tools and the options
 *
 * One lock, the server's, guards the server, its clients and their jobs. Nothing blocks under it.
 */
#ifndef HC_MCP_SERVER_SERVER_H
#define HC_MCP_SERVER_SERVER_H

#include <hostcall/serve.h>
#include <pthread.h>

#include "base/lock.h"
#include "mcp/client/roster.h"
#include "run/options.h"

#define HC_SETUP_FAILED                                                                            \
    "the server's setup program did not run; it is tried again for each program, but if the "      \
    "fault is in its text, the user must mend it and restart hostcall"

/* Of a random token by which a client names a workspace or a question, with its NUL. */
enum { HC_HANDLE_SIZE = 33 };

/* The arguments of hc_mcp_serve that have these names. */
typedef struct hc_server_host {
    hc_load_tools_fn load_tools;
    hc_open_sandbox_fn open_sandbox;
    void *user;
    const hc_run_options *options;
} hc_server_host;

typedef struct hc_tenant hc_tenant;

/* The state of pool.c. */
typedef struct hc_pool {
    struct hc_pooled *spares; /* the most recently returned first */
    size_t opening;
    size_t closing;
} hc_pool;

typedef struct hc_server {
    hc_server_host host; /* its options are never NULL */
    hc_value *schemas;   /* of our own tools' arguments, by name */
    hc_cancel *stopping;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    size_t worker_count;
    hc_pool pool;
    char *packages;     /* the listing's line about them; set once, and NULL until then */
    bool tools_settled; /* the next two are then fixed, and may be read without the lock */
    hc_roster *roster;
    hc_error *tools_error;
} hc_server;

/* Returns while the tools still load, since a client gives a server
 * only seconds to answer its handshake. */
hc_status hc_server_start(hc_server_host host, hc_server **server, hc_error **error);
/* Interrupts the host's callbacks. Call it before freeing the last clients, whose jobs may be
 * waiting for those. */
void hc_server_stop(hc_server *server);
/* Stops it and waits for its workers. Its clients have been freed, and its pool drained. */
void hc_server_free(hc_server *server);

void hc_server_lock(hc_server *server);
/* Also wakes all who are in hc_server_wait, so that no change needs a signal of its own. */
void hc_server_unlock(hc_server *server);
/* Under the lock: waits for a change, or returns false if the bound has been reached. A cancel is
 * noticed at once only if it is requested under the lock. */
bool hc_server_wait(hc_server *server, hc_bound bound);

/* Under the lock. The server outlives `body`, whose last act is hc_server_worker_done. */
hc_status hc_server_spawn(hc_server *server, void (*body)(void *), void *argument,
                          hc_error **error);
void hc_server_worker_done(hc_server *server);

/* Completes and logs the error of a host's callback, which may have failed without a message. */
void hc_server_explain(hc_server *server, hc_status status, const char *what, hc_error **error);

/* The host's options for a program in that language, less those that the server does not use. They
 * borrow from the host's. */
hc_run_options hc_server_options(const hc_server *server, hc_language language);

/* After success the server's roster may be used. */
hc_status hc_server_await_tools(hc_server *server, hc_bound bound, hc_error **error);
/* The tools of now, for the caller to free: to run a program with, or to show to a model. Of the
 * servers that are slow to start, the first waits long only for those that `program` names. */
hc_status hc_server_tools_to_run(hc_server *server, const char *program, hc_cancel *cancel,
                                 hc_registry **registry, hc_error **error);
hc_status hc_server_tools_to_show(hc_server *server, hc_bound bound, hc_registry **registry,
                                  hc_error **error);

#endif
