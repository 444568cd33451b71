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

/* Returns why the question cannot be put, or NULL. */
static const char *ask(hc_job *job, const hc_call *call)
{
    HC_ASSERT_LOCKED(&job->server->lock);
    if (!job->can_elicit)
        return "this MCP client cannot ask its user, as it lacks elicitation";
    if (!job->id || job->answered)
        return "the MCP client has not answered an earlier question";
    hc_token_make(job->question_id, sizeof job->question_id);
    job->answer = HC_DENY;
    job->answered = hc_cancel_new();
    bool (*put)(hc_job *, hc_value *) = job->modern ? require_input : send_request;
    if (job->answered && put(job, make_form(call)))
        return NULL;
    bool no_descriptor = !job->answered && errno != ENOMEM;
    hc_cancel_free(job->answered);
    job->answered = NULL;
    job->question_id[0] = '\0';
    return no_descriptor ? HC_NO_DESCRIPTORS : "the host is out of memory";
}

static hc_answer await_answer(hc_job *job, hc_bound bound)
{
    hc_bound_wait(bound, hc_cancel_fd(job->answered), POLLIN, NULL);
    hc_server_lock(job->server);
    /* A legacy client is told to close its dialog. A modern one has yet to retry, and needs the id
     * to find the job, though its answer comes too late. */
    if (!job->modern && job->question_id[0]) {
        hc_value *params = hc_pair("requestId", hc_value_new_string(job->question_id));
        hc_job_send(job, hc_rpc_new_notification("notifications/cancelled", params));
        job->question_id[0] = '\0';
    }
    hc_answer answer = job->answer;
    hc_cancel_free(job->answered);
    job->answered = NULL;
    hc_server_unlock(job->server);
    return answer;
}

void hc_job_approve(hc_question *question, void *user)
{
    hc_job *job = user;
    hc_server_lock(job->server);
    const char *obstacle = ask(job, hc_question_call(question));
    hc_server_unlock(job->server);
    if (obstacle)
        hc_question_answer(question, HC_DENY, obstacle);
    else
        hc_question_answer(question, await_answer(job, hc_question_bound(question)),
                           "the user did not approve it");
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
    bool always = hc_value_bool(hc_value_get(hc_value_get(result, "content"), "always"));
    if (hc_rpc_is_text(hc_value_get(result, "action"), "accept"))
        job->answer = always ? HC_ALLOW_FOR_RUN : HC_ALLOW;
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
