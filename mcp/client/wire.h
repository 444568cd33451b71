/* How messages reach one server: over its stdio or by HTTP. A wire knows no handshake. Its calls
 * block, and may run on many threads at once. */
#ifndef HC_MCP_CLIENT_WIRE_H
#define HC_MCP_CLIENT_WIRE_H

#include <stdatomic.h>

#include "mcp/client/callers.h"
#include "mcp/client/server_config.h"
#include "mcp/jsonrpc.h"

typedef struct hc_wire hc_wire;

typedef struct hc_wire_request {
    const hc_value *message; /* its id is an integer that no other request on the wire has */
    /* The revision in use; NULL for initialize. */
    const char *version;
    /* For tools/call, the tool's inputSchema, which can mirror arguments into HTTP headers. */
    const hc_value *input_schema;
    hc_caller *caller; /* NULL unless a program's call is behind it */
} hc_wire_request;

typedef struct hc_wire_ops {
    /* Sends a request, at most once, and waits for its result or error, which the caller frees.
     * Requests from the server get hc_wire_answer meanwhile. Fails with:
     * - HC_ERR_TIMEOUT or HC_ERR_CANCELLED at the bound;
     * - HC_ERR_LIMIT or HC_ERR_INVALID for a response that is too large or cannot be read;
     * - HC_ERR_UNSUPPORTED if the server turned it away or could not be reached, and so did not
     *   act. A program may read this message, so it holds no secret and no log;
     * - HC_ERR_NOT_FOUND if the wire had ended, so that the server surely did not act on it;
     * - HC_ERR_BACKEND if the server is gone, and may have acted. */
    hc_status (*request)(hc_wire *wire, const hc_wire_request *request, hc_bound bound,
                         hc_rpc_message *response, hc_error **error);
    /* Sends a notification. It may drop notifications/cancelled where giving up said as much. */
    hc_status (*notify)(hc_wire *wire, const hc_wire_request *notification, hc_bound bound,
                        hc_error **error);
    /* Whether the process or session is over, so that later calls need a new wire. */
    bool (*has_ended)(hc_wire *wire);
    /* Quick, and leaves no thread or process. No other call is in progress. */
    void (*close)(hc_wire *wire);
    /* Reads a legacy server's own stream of messages until it ends. False if the server has none.
     * NULL where such messages arrive anyway. */
    bool (*listen)(hc_wire *wire, const char *version, hc_bound bound);
} hc_wire_ops;

/* The first member of an implementation's own struct. */
struct hc_wire {
    const hc_wire_ops *ops;
    _Atomic uint32_t tool_changes; /* how often the server's tools may have changed */
    atomic_bool has_listened;      /* `listen` has opened its stream, or failed to */
    atomic_bool lacks_credentials; /* the latest request was turned away for want of them */
    hc_callers callers;
};

/* `config` outlives the wire. */
hc_status hc_stdio_wire_open(const hc_server_config *config, hc_wire **wire, hc_error **error);
hc_status hc_http_wire_open(const hc_server_config *config, hc_wire **wire, hc_error **error);

/* Takes note of a notification from the server. */
void hc_wire_notice(hc_wire *wire, const hc_rpc_message *notification);
/* Gives the response to a request from a server, for the wire to send, or NULL if it will be sent
 * later through `notify`. `caller` is that of the request on whose own stream it came, or NULL. */
hc_status hc_wire_answer(hc_wire *wire, const hc_server_config *config,
                         const hc_rpc_message *request, hc_caller *caller, hc_value **response);

#endif
