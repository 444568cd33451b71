/* A request that may block becomes a job on a worker of its own, so that the client's other
 * messages, a cancellation among them, are still read.
 *
 * A job can outlive the request that started it. To ask a modern client for approval it must answer
 * that request, and it is then detached until the client's retry attaches a new one. */
#ifndef HC_MCP_SERVER_JOB_H
#define HC_MCP_SERVER_JOB_H

#include <stdatomic.h>

#include "mcp/server/client.h"

/* A request, borrowed from its message. */
typedef struct hc_incoming {
    const hc_value *id;
    const hc_value *params;
    bool modern; /* it names its protocol version, as each does from 2026-07-28 */
    unsigned elicitation_modes;
} hc_incoming;

typedef struct hc_job hc_job;

/* Runs without the lock. Returns the request's result, or NULL for want of memory. */
typedef hc_value *(*hc_job_fn)(hc_job *job);

/* Its worker owns it, and frees it after taking it off the client's list. */
struct hc_job {
    hc_client *client;
    hc_server *server; /* the client's */
    hc_job_fn work;
    hc_value *arguments;
    hc_cancel *cancel;
    bool modern;
    unsigned elicitation_modes;
    _Atomic uint64_t calls_answered;

    /* Under the server's lock. */
    hc_value *id;    /* NULL while detached, and once the client has cancelled it */
    hc_batch *batch; /* that its request came in, or NULL */
    hc_value *progress_token;
    int64_t progress;
    bool lost_stream;                 /* on which a question would have to be put */
    char question_id[HC_HANDLE_SIZE]; /* by which the client answers a question; else empty */
    hc_cancel *answered;              /* while someone waits for the answer */
    hc_value *answer;                 /* the client's result, until the asker takes it */
    LIST_ENTRY(hc_job) in_client;
};

/* These need the lock. */

/* Refuses the request if it cannot start. */
void hc_job_start(hc_client *client, const hc_incoming *request, hc_job_fn work);
/* Makes `request` the one that the job's progress and result go to. False means no memory. */
bool hc_job_attach(hc_job *job, const hc_incoming *request);
void hc_job_detach(hc_job *job);
hc_job *hc_job_find(hc_client *client, const hc_value *id);
/* As hc_client_send, for a message that concerns the job's request. */
bool hc_job_send(hc_job *job, hc_value *message);
bool hc_is_same_id(const hc_value *own, const hc_value *other);
/* Does nothing unless the request asked for progress. */
void hc_job_report_progress(hc_job *job);

/* These take the lock, and apply to each of the client's jobs. */

/* Progress keeps a client from giving up on a long execution. */
void hc_jobs_report_progress(hc_client *client);
void hc_jobs_cancel(hc_client *client);

#endif
