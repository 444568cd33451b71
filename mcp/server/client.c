#include "mcp/server/client.h"

#include <stdlib.h>

#include "mcp/server/messages.h"

hc_client *hc_client_new(hc_tenant *tenant, hc_send_fn send, void *wire)
{
    static _Atomic uint64_t last_number;
    hc_client *client = malloc(sizeof *client);
    if (!client)
        return NULL;
    *client = (hc_client){.server = tenant->server,
                          .tenant = tenant,
                          .number = ++last_number,
                          .send = send,
                          .wire = wire};
    return client;
}

void hc_client_free(hc_client *client)
{
    if (!client)
        return;
    hc_server_lock(client->server);
    while (client->job_count)
        hc_server_wait(client->server, (hc_bound){INT64_MAX, NULL});
    assert(LIST_EMPTY(&client->jobs));
    hc_server_unlock(client->server);
    free(client);
}

bool hc_client_send(hc_client *client, hc_value *message)
{
    HC_ASSERT_LOCKED(&client->server->lock);
    if (client->batch)
        return hc_value_append(client->batch->responses, message) == HC_OK;
    bool sent = message && client->send(message, client->wire);
    hc_value_free(message);
    return sent;
}

void hc_client_reply(hc_client *client, const hc_value *id, bool modern, hc_value *result)
{
    if (modern && !hc_value_get(result, "resultType"))
        result = hc_with_text(result, "resultType", "complete");
    if (modern)
        result = hc_rpc_with(result, "_meta", hc_pair(HC_MCP_META("serverInfo"), hc_server_info()));
    /* An error is small, and may fit where the result did not. */
    if (!hc_client_send(client, hc_rpc_new_result(id, result)))
        hc_client_refuse(client, id, HC_RPC_INTERNAL_ERROR, "out of memory", NULL);
}

void hc_client_refuse(hc_client *client, const hc_value *id, int code, const char *message,
                      hc_value *data)
{
    if (!hc_client_send(client, hc_rpc_new_error(id, code, message, data)))
        hc_log(HC_LOG_WARNING, "out of memory; a request goes unanswered");
}

void hc_client_enter_batch(hc_client *client, hc_batch *batch)
{
    HC_ASSERT_LOCKED(&client->server->lock);
    assert(!client->batch);
    client->batch = batch;
}

void hc_client_leave_batch(hc_client *client)
{
    HC_ASSERT_LOCKED(&client->server->lock);
    hc_batch *batch = client->batch;
    client->batch = NULL;
    if (!batch || --batch->refcount > 0)
        return;
    size_t count = hc_value_count(batch->responses);
    if (count > 0 && !client->send(batch->responses, client->wire))
        for (size_t i = 0; i < count; i++)
            hc_client_refuse(client, hc_value_get(hc_value_at(batch->responses, i), "id"),
                             HC_RPC_INTERNAL_ERROR, "out of memory", NULL);
    hc_value_free(batch->responses);
    free(batch);
}
