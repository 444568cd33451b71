/* One client of the server: its requests in progress and the way back to it. No
 * client can name another's request or question, since each is looked up here.
 *
 * A wire makes a client, passes its messages to hc_client_receive (protocol.h), and calls
 * hc_jobs_report_progress (job.h) once a second. At the end it calls hc_jobs_cancel and frees it.
 */
#ifndef HC_MCP_SERVER_CLIENT_H
#define HC_MCP_SERVER_CLIENT_H

#include <sys/queue.h>

#include "mcp/server/tenant.h"

/* Queues a message for the client, whole or not at all; false means no memory. It is called on any
 * thread, under the server's lock, so it must neither block nor call the server. */
typedef bool (*hc_send_fn)(const hc_value *message, void *wire);

/* The responses to a batch, which go out as one array when the last is in. Under the server's lock.
 */
typedef struct hc_batch {
    hc_value *responses;
    size_t refcount; /* one while its members are read, and one for each job that they started */
} hc_batch;

typedef struct hc_client {
    hc_server *server;
    hc_tenant *tenant;
    uint64_t number; /* that no other client of this process has had */
    hc_send_fn send;
    void *wire;

    /* Under the server's lock. */
    LIST_HEAD(, hc_job) jobs;
    size_t job_count;
    const hc_value *related_id; /* during a send: the request that it concerns, or NULL */
    unsigned elicitation_modes; /* as `initialize` declared; a modern request says so itself */
    bool may_batch;             /* `initialize` chose the revision that has batches */
    hc_batch *batch; /* while set, what is sent joins it; NULL whenever the lock is free */
} hc_client;

/* NULL means no memory. */
hc_client *hc_client_new(hc_tenant *tenant, hc_send_fn send, void *wire);
/* Waits for its jobs, which may still send. */
void hc_client_free(hc_client *client);

/* These need the lock. They take the values that are not const, and treat a NULL message or result
 * as a want of memory, which is also what false means. */
bool hc_client_send(hc_client *client, hc_value *message);
void hc_client_reply(hc_client *client, const hc_value *id, bool modern, hc_value *result);
/* `id` and `data` may be NULL. */
void hc_client_refuse(hc_client *client, const hc_value *id, int code, const char *message,
                      hc_value *data);

/* These need the lock too. Between the two, what is sent to the client joins `batch`, which may be
 * NULL. Leaving drops a reference, and the last one sends the batch and frees it. */
void hc_client_enter_batch(hc_client *client, hc_batch *batch);
void hc_client_leave_batch(hc_client *client);

#endif
