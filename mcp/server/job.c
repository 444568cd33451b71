#include "mcp/server/job.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mcp/server/messages.h"

enum { MAX_JOBS = 128, MAX_TENANT_JOBS = 512, RESULT_KEPT_SECONDS = 600 };

void hc_job_detach(hc_job *job)
{
    HC_ASSERT_LOCKED(&job->server->lock);
    hc_value_free(job->id);
    hc_value_free(job->progress_token);
    job->id = job->progress_token = NULL;
}

bool hc_job_attach(hc_job *job, const hc_incoming *request)
{
    HC_ASSERT_LOCKED(&job->server->lock);
    assert(!job->id && !job->progress_token);
    const hc_value *token = hc_value_get(hc_value_get(request->params, "_meta"), "progressToken");
    job->id = hc_value_copy(request->id);
    job->lost_stream = false;
    if (job->id && (hc_value_type(token) == HC_STRING || hc_value_type(token) == HC_INT))
        job->progress_token = hc_value_copy(token);
    return job->id != NULL;
}

bool hc_is_same_id(const hc_value *own, const hc_value *other)
{
    int64_t numbers[2];
    size_t sizes[2];
    if (hc_value_int(own, &numbers[0]))
        return hc_value_int(other, &numbers[1]) && numbers[0] == numbers[1];
    if (hc_value_big_int(own))
        return hc_value_big_int(other) && !strcmp(hc_value_big_int(own), hc_value_big_int(other));
    const char *texts[] = {hc_value_string(own, &sizes[0]), hc_value_string(other, &sizes[1])};
    return texts[0] && texts[1] && sizes[0] == sizes[1] && !memcmp(texts[0], texts[1], sizes[0]);
}

hc_job *hc_job_find(hc_client *client, const hc_value *id)
{
    HC_ASSERT_LOCKED(&client->server->lock);
    hc_job *job = LIST_FIRST(&client->jobs);
    while (job && !hc_is_same_id(job->id, id))
        job = LIST_NEXT(job, in_client);
    return job;
}

bool hc_job_send(hc_job *job, hc_value *message)
{
    job->client->related_id = job->id;
    bool sent = hc_client_send(job->client, message);
    job->client->related_id = NULL;
    return sent;
}

void hc_job_report_progress(hc_job *job)
{
    HC_ASSERT_LOCKED(&job->server->lock);
    if (!job->progress_token)
        return;
    char message[64];
    (void)snprintf(message, sizeof message, "tool calls answered: %" PRIu64,
                   atomic_load(&job->calls_answered));
    hc_value *params = hc_pair("progressToken", hc_value_copy(job->progress_token));
    params = hc_rpc_with(params, "progress", hc_value_new_int(++job->progress));
    params = hc_with_text(params, "message", message);
    hc_job_send(job, hc_rpc_new_notification("notifications/progress", params));
}

void hc_jobs_report_progress(hc_client *client)
{
    hc_server_lock(client->server);
    for (hc_job *job = LIST_FIRST(&client->jobs); job; job = LIST_NEXT(job, in_client))
        hc_job_report_progress(job);
    hc_server_unlock(client->server);
}

void hc_jobs_cancel(hc_client *client)
{
    hc_server_lock(client->server);
    for (hc_job *job = LIST_FIRST(&client->jobs); job; job = LIST_NEXT(job, in_client))
        hc_cancel_request(job->cancel);
    hc_server_unlock(client->server);
}

static void free_job(hc_job *job)
{
    assert(!job->answered);
    hc_value_free(job->id);
    hc_value_free(job->progress_token);
    hc_value_free(job->arguments);
    hc_cancel_free(job->cancel);
    free(job);
}

static void run_job(void *argument)
{
    hc_job *job = argument;
    hc_client *client = job->client;
    hc_server *server = job->server;
    hc_value *result = job->work(job);
    hc_server_lock(server);
    /* A program may end while its client still holds a question. The retry gets the result. */
    hc_bound kept = hc_within(RESULT_KEPT_SECONDS, job->cancel);
    while (!job->id && hc_server_wait(server, kept))
        continue;
    hc_client_enter_batch(client, job->batch);
    if (job->id)
        hc_client_reply(client, job->id, job->modern, result);
    else
        hc_value_free(result);
    hc_client_leave_batch(client);
    LIST_REMOVE(job, in_client);
    client->job_count--;
    client->tenant->job_count--;
    hc_server_unlock(server);
    /* From here on the client may have been freed. */
    free_job(job);
    hc_server_worker_done(server);
}

static hc_status start(hc_client *client, const hc_incoming *request, hc_job_fn work,
                       hc_error **error)
{
    if (client->job_count == MAX_JOBS || client->tenant->job_count == MAX_TENANT_JOBS)
        return hc_fail(error, HC_ERR_LIMIT, "%zu requests are in progress; wait for one to end",
                       client->tenant->job_count);
    hc_job *job = malloc(sizeof *job);
    if (!job)
        return hc_fail_memory(error);
    const hc_value *arguments = hc_value_get(request->params, "arguments");
    *job = (hc_job){
        .client = client,
        .server = client->server,
        .work = work,
        .arguments = hc_value_count(arguments) ? hc_value_copy(arguments) : hc_value_new_object(),
        .cancel = hc_cancel_new(),
        .modern = request->modern,
        .elicitation_modes = request->elicitation_modes,
    };
    hc_status status = job->arguments && job->cancel && hc_job_attach(job, request)
                           ? hc_server_spawn(client->server, run_job, job, error)
                           : hc_fail_exhausted(error);
    if (status != HC_OK) {
        free_job(job);
        return status;
    }
    job->batch = client->batch;
    if (job->batch)
        job->batch->refcount++;
    LIST_INSERT_HEAD(&client->jobs, job, in_client);
    client->job_count++;
    client->tenant->job_count++;
    return HC_OK;
}

void hc_job_start(hc_client *client, const hc_incoming *request, hc_job_fn work)
{
    hc_error *cause = NULL;
    if (start(client, request, work, &cause) != HC_OK)
        hc_client_refuse(client, request->id, HC_RPC_INTERNAL_ERROR, hc_error_message(cause), NULL);
    hc_error_free(cause);
}
