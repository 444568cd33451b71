/* Where a client's messages enter the server. A wire has cut them apart, and knows nothing more of
 * them. Neither function waits for a job; what they answer goes to the client's `send`. */
#ifndef HC_MCP_SERVER_PROTOCOL_H
#define HC_MCP_SERVER_PROTOCOL_H

#include "mcp/server/client.h"

enum { HC_CLIENT_MAX_MESSAGE_BYTES = 16 << 20 };

/* `text` is one message or a batch, and may be anything. A batch is answered by one array, or
 * not at all if it holds no request or all of them are cancelled. */
void hc_client_receive(hc_client *client, const char *text, size_t size);
/* Answers a message that the wire could not keep: HC_ERR_LIMIT or HC_ERR_NO_MEMORY. */
void hc_client_receive_failure(hc_client *client, hc_status status);

#endif
