/* A request that runs on a worker, from its start to its result. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bound.h"
#include "mcp/server/messages.h"

enum { MAX_JOBS = 128, RESULT_KEPT_SECONDS = 600 };

void hc_job_detach(hc_job *job)
{
    hc_value_free(job->id);
    hc_value_free(job->progress_token);
    job->id = job->progress_token = NULL;
}

bool hc_job_attach(hc_job *job, const hc_incoming *request)
{
    const hc_value *token = hc_value_get(hc_value_get(request->params, "_meta"), "progressToken");
    job->id = hc_value_copy(request->id);
    job->can_elicit = request->can_elicit;
    if (job->id && (hc_value_type(token) == HC_STRING || hc_value_type(token) == HC_INT))
        job->progress_token = hc_value_copy(token);
    return job->id != NULL;
}

static bool is_same_id(const hc_value *own, const hc_value *other)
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

hc_job *hc_job_find(hc_server *server, const hc_value *id)
{
    hc_job *job = LIST_FIRST(&server->jobs);
    while (job && !is_same_id(job->id, id))
        job = LIST_NEXT(job, in_server);
    return job;
}

void hc_job_report_progress(hc_job *job)
{
    if (!job->progress_token)
        return;
    char message[64];
    (void)snprintf(message, sizeof message, "tool calls answered: %" PRIu64,
                   atomic_load(&job->calls_answered));
    hc_value *params = hc_pair("progressToken", hc_value_copy(job->progress_token));
    params = hc_rpc_with(params, "progress", hc_value_new_int(++job->progress));
    params = hc_with_text(params, "message", message);
    hc_server_post(job->server, hc_rpc_new_notification("notifications/progress", params));
}

bool hc_job_wait(hc_job *job, int64_t deadline_ms)
{
    if (hc_bound_check((hc_bound){deadline_ms, job->cancel}, NULL) != HC_OK)
        return false;
    pthread_cond_wait(&job->server->changed, &job->server->lock);
    return true;
}

static void free_job(hc_job *job)
{
    hc_job_detach(job);
    hc_value_free(job->arguments);
    hc_cancel_free(job->cancel);
    free(job);
}

static void run_job(void *argument)
{
    hc_job *job = argument;
    hc_server *server = job->server;
    hc_value *result = job->work(job);
    hc_server_lock(server);
    /* A program may end while its client still holds a question. The retry gets the result. */
    int64_t deadline = hc_within(RESULT_KEPT_SECONDS, NULL).deadline_ms;
    while (!job->id && hc_job_wait(job, deadline))
        continue;
    if (job->id)
        hc_server_reply(server, job->id, job->modern, result);
    else
        hc_value_free(result);
    LIST_REMOVE(job, in_server);
    server->job_count--;
    hc_server_unlock(server);
    free_job(job);
    hc_server_thread_done(server);
}

static hc_status start(hc_server *server, const hc_incoming *request, hc_job_fn work,
                       hc_error **error)
{
    if (server->job_count == MAX_JOBS)
        return hc_fail(error, HC_ERR_LIMIT, "%d requests are in progress; wait for one to end",
                       MAX_JOBS);
    hc_job *job = malloc(sizeof *job);
    if (!job)
        return hc_fail_memory(error);
    const hc_value *arguments = hc_value_get(request->params, "arguments");
    *job = (hc_job){
        .server = server,
        .work = work,
        .arguments = hc_value_count(arguments) ? hc_value_copy(arguments) : hc_value_new_object(),
        .cancel = hc_cancel_new(),
        .modern = request->modern,
    };
    hc_status status = job->arguments && job->cancel && hc_job_attach(job, request)
                           ? hc_server_spawn(server, run_job, job, error)
                           : hc_fail_memory(error);
    if (status != HC_OK) {
        free_job(job);
        return status;
    }
    LIST_INSERT_HEAD(&server->jobs, job, in_server);
    server->job_count++;
    return HC_OK;
}

void hc_job_start(hc_server *server, const hc_incoming *request, hc_job_fn work)
{
    hc_error *cause = NULL;
    if (start(server, request, work, &cause) != HC_OK)
        hc_server_refuse(server, request->id, HC_RPC_INTERNAL_ERROR, hc_error_message(cause), NULL);
    hc_error_free(cause);
}
