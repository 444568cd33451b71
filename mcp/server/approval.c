#include "mcp/server/approval.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

#include "base/bound.h"
#include "base/json.h"
#include "base/token.h"
#include "mcp/server/messages.h"

extern const char hc_embedded_approval_form_json[];

enum { NAME_BYTES = 256, KEY_BYTES = 60, VALUE_BYTES = 400, SHOWN_ARGUMENTS = 12 };

/* A condition variable cannot watch a cancel handle, so a wait for a turn looks this often. */
enum { TURN_SLICE_MS = 50 };

static const char method[] = "elicitation/create";
static const char input_key[] = "approval";

/* Each argument is cut by itself, so that a long one cannot hide the next. */
static void describe_call(const hc_call *call, hc_buffer *text)
{
    const char *name = hc_call_tool_name(call);
    const hc_value *arguments = hc_call_arguments(call);
    size_t count = hc_value_count(arguments);
    hc_buffer_puts(text, "Allow the program to call ");
    hc_buffer_append_printable(text, name, strlen(name), NAME_BYTES);
    hc_buffer_putc(text, '?');
    for (size_t i = 0; i < count && i < SHOWN_ARGUMENTS; i++) {
        size_t size = 0;
        const char *key = hc_value_key_at(arguments, i, &size);
        hc_buffer json = {0};
        if (hc_json_write(hc_value_at(arguments, i), (hc_json_format){0}, &json, NULL) != HC_OK)
            text->failed = true;
        hc_buffer_puts(text, "\n  ");
        hc_buffer_append_printable(text, key, size, KEY_BYTES);
        hc_buffer_puts(text, " = ");
        hc_buffer_append_printable(text, hc_buffer_text(&json), json.size, VALUE_BYTES);
        hc_buffer_free(&json);
    }
    if (count > SHOWN_ARGUMENTS)
        hc_buffer_printf(text, "\n  [cut: %zu more arguments]", count - SHOWN_ARGUMENTS);
}

static hc_value *make_form(const hc_call *call)
{
    hc_buffer text = {0};
    hc_value *schema = NULL;
    describe_call(call, &text);
    if (!text.failed)
        hc_value_from_json(hc_embedded_approval_form_json, strlen(hc_embedded_approval_form_json),
                           &schema, NULL);
    hc_value *form =
        hc_with_text(hc_pair("requestedSchema", schema), "message", hc_buffer_text(&text));
    hc_buffer_free(&text);
    return form;
}

static bool require_input(hc_job *job, hc_value *form)
{
    hc_value *request = hc_rpc_with(hc_pair("method", hc_value_new_string(method)), "params", form);
    hc_value *result = hc_pair("inputRequests", hc_pair(input_key, request));
    result = hc_with_text(result, "requestState", job->question_id);
    result = hc_with_text(result, "resultType", "input_required");
    if (!result)
        return false;
    hc_client_reply(job->client, job->id, true, result);
    hc_job_detach(job);
    return true;
}

static bool send_request(hc_job *job, hc_value *form)
{
    hc_value *request = hc_with_text(hc_rpc_new_notification(method, form), "id", job->question_id);
    return hc_job_send(job, request);
}

/* A person gets one question of a job at a time. False if it is too late for this one. */
static bool await_turn(hc_job *job, hc_bound bound, const hc_cancel *withdrawn)
{
    while (hc_bound_check(bound, NULL) == HC_OK && !hc_cancel_requested(withdrawn)) {
        if (!job->answered)
            return true;
        hc_server_wait(job->server, hc_bound_at_most(bound, TURN_SLICE_MS));
    }
    return false;
}

/* Takes `params`. Returns why the question cannot be put, or NULL. */
static const char *put_question(hc_job *job, hc_value *params)
{
    HC_ASSERT_LOCKED(&job->server->lock);
    if (!job->id || job->lost_stream) {
        hc_value_free(params);
        return job->id ? "the MCP client has closed its stream"
                       : "the MCP client has not answered an earlier question";
    }
    hc_token_make(job->question_id, sizeof job->question_id);
    if (!job->modern && hc_value_get(params, "url"))
        params = hc_with_text(params, "elicitationId", job->question_id);
    job->answered = hc_cancel_new();
    bool no_descriptor = !job->answered && errno != ENOMEM;
    if (!job->answered)
        hc_value_free(params);
    else if ((job->modern ? require_input : send_request)(job, params))
        return NULL;
    hc_cancel_free(job->answered);
    job->answered = NULL;
    job->question_id[0] = '\0';
    return no_descriptor ? HC_NO_DESCRIPTORS : "the host is out of memory";
}

static hc_value *await_answer(hc_job *job, hc_bound bound, const hc_cancel *withdrawn)
{
    struct pollfd ends[] = {{hc_cancel_fd(job->answered), POLLIN, 0},
                            {hc_cancel_fd(withdrawn), POLLIN, 0}};
    while (!ends[0].revents && !ends[1].revents && hc_bound_check(bound, NULL) == HC_OK &&
           hc_bound_poll(bound, ends, HC_COUNT(ends), NULL) == HC_OK)
        continue;
    hc_server_lock(job->server);
    /* A legacy client is told to close its dialog. A modern one has yet to retry, and needs the id
     * to find the job, though its answer comes too late. */
    if (!job->modern && job->question_id[0]) {
        hc_value *params = hc_pair("requestId", hc_value_new_string(job->question_id));
        hc_job_send(job, hc_rpc_new_notification("notifications/cancelled", params));
        job->question_id[0] = '\0';
    }
    hc_value *answer = job->answer;
    job->answer = NULL;
    hc_cancel_free(job->answered);
    job->answered = NULL;
    hc_server_unlock(job->server);
    return answer;
}

/* Takes `params`. Returns the client's result, or NULL. `obstacle` says why it was not asked. */
static hc_value *ask(hc_job *job, hc_value *params, hc_bound bound, const hc_cancel *withdrawn,
                     const char **obstacle)
{
    hc_server_lock(job->server);
    if (await_turn(job, bound, withdrawn)) {
        *obstacle = put_question(job, params);
    } else {
        *obstacle = "the time for asking the user has passed";
        hc_value_free(params);
    }
    hc_server_unlock(job->server);
    return *obstacle ? NULL : await_answer(job, bound, withdrawn);
}

void hc_job_approve(hc_question *question, void *user)
{
    hc_job *job = user;
    const char *obstacle = "this MCP client cannot ask its user, as it lacks elicitation";
    hc_value *result = NULL;
    if (job->elicitation_modes & HC_ELICIT_FORM)
        result = ask(job, make_form(hc_question_call(question)), hc_question_bound(question), NULL,
                     &obstacle);
    bool always = hc_value_bool(hc_value_get(hc_value_get(result, "content"), "always"));
    hc_answer answer = HC_DENY;
    if (hc_rpc_is_text(hc_value_get(result, "action"), "accept"))
        answer = always ? HC_ALLOW_FOR_RUN : HC_ALLOW;
    hc_value_free(result);
    hc_question_answer(question, answer, obstacle ? obstacle : "the user did not approve it");
}

static hc_value *pass_on(const hc_value *question, hc_bound bound, hc_cancel *withdrawn, void *user)
{
    const char *obstacle = NULL;
    hc_value *result = ask(user, hc_value_copy(question), bound, withdrawn, &obstacle);
    if (obstacle)
        hc_log(HC_LOG_NOTICE, "a server's question was not passed on: %s", obstacle);
    return result;
}

hc_elicitor hc_job_elicitor(hc_job *job)
{
    return (hc_elicitor){.ask = pass_on,
                         .user = job,
                         .modes = job->elicitation_modes,
                         .audience = job->client->number};
}

static hc_job *find_asker(hc_client *client, const hc_value *question_id, bool modern)
{
    HC_ASSERT_LOCKED(&client->server->lock);
    hc_job *job = LIST_FIRST(&client->jobs);
    while (job && !(job->modern == modern && job->question_id[0] &&
                    hc_rpc_is_text(question_id, job->question_id)))
        job = LIST_NEXT(job, in_client);
    return job;
}

static void take_answer(hc_job *job, const hc_value *result)
{
    job->question_id[0] = '\0';
    if (!job->answered)
        return;
    job->answer = result ? hc_value_copy(result) : NULL;
    hc_cancel_request(job->answered);
}

void hc_approval_take_response(hc_client *client, const hc_rpc_message *message)
{
    hc_job *job = find_asker(client, message->id, false);
    if (job)
        take_answer(job, message->result);
}

void hc_approval_take_retry(hc_client *client, const hc_incoming *request)
{
    hc_job *job = find_asker(client, hc_value_get(request->params, "requestState"), true);
    if (!job)
        hc_client_refuse(client, request->id, HC_RPC_INVALID_PARAMS,
                         "this requestState is unknown, used or expired", NULL);
    else if (!hc_job_attach(job, request))
        hc_client_reply(client, request->id, true, NULL);
    else
        take_answer(job, hc_value_get(hc_value_get(request->params, "inputResponses"), input_key));
}
