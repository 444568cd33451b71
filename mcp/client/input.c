#include "mcp/client/input.h"

#include <string.h>

#include "base/bound.h"
#include "registry/call/elicitor.h"

enum { ROUND_PAUSE_MS = 250, NAME_BYTES = 256 };

static hc_value *pair(const char *key, hc_value *item)
{
    return hc_rpc_with(hc_value_new_object(), key, item);
}

static hc_value *with_flag(hc_value *object, const char *key, bool is_set)
{
    return is_set ? hc_rpc_with(object, key, hc_value_new_object()) : object;
}

hc_value *hc_input_capabilities(const hc_server_config *config, unsigned modes)
{
    hc_value *capabilities = with_flag(hc_value_new_object(), "roots", config->has_roots);
    if (!modes)
        return capabilities;
    hc_value *kinds = with_flag(hc_value_new_object(), "form", modes & HC_ELICIT_FORM);
    return hc_rpc_with(capabilities, "elicitation", with_flag(kinds, "url", modes & HC_ELICIT_URL));
}

hc_value *hc_input_roots(const hc_server_config *config)
{
    hc_value *roots = hc_value_new_array();
    bool ok = true;
    for (size_t i = 0; ok && i < config->roots.count; i++) {
        hc_value *root = pair("uri", hc_value_new_string(config->roots.words[i]));
        ok = hc_value_append(roots, root) == HC_OK;
    }
    if (ok)
        return pair("roots", roots);
    hc_value_free(roots);
    return NULL;
}

/* ---- Elicitation ---- */

/* 0 if `params` are no question that we know. */
static unsigned mode_of(const hc_value *params)
{
    const hc_value *mode = hc_value_get(params, "mode");
    if (hc_value_type(hc_value_get(params, "message")) != HC_STRING)
        return 0;
    if (hc_rpc_is_text(mode, "url"))
        return hc_value_type(hc_value_get(params, "url")) == HC_STRING ? HC_ELICIT_URL : 0;
    bool is_form = hc_value_type(mode) == HC_NULL || hc_rpc_is_text(mode, "form");
    return is_form && hc_value_type(hc_value_get(params, "requestedSchema")) == HC_OBJECT
               ? HC_ELICIT_FORM
               : 0;
}

static bool can_answer(const hc_call *call, const hc_value *params)
{
    return call && (hc_call_elicitor(call)->modes & mode_of(params));
}

/* The client shows every question as hostcall's, so the text must say whose it is. Only the members
 * that make up the question are kept: the rest belong to the server's own connection. */
static hc_value *new_question(const char *server, const hc_value *params)
{
    size_t size = 0;
    const char *message = hc_value_string(hc_value_get(params, "message"), &size);
    hc_buffer text = {0};
    hc_buffer_puts(&text, "The server \"");
    hc_buffer_append_printable(&text, server, strlen(server), NAME_BYTES);
    hc_buffer_puts(&text, "\" asks: ");
    hc_buffer_append(&text, message, size);
    hc_value *question =
        text.failed ? NULL : pair("message", hc_value_new_string_lossy(text.data, text.size));
    hc_buffer_free(&text);
    bool is_url = mode_of(params) == HC_ELICIT_URL;
    const char *key = is_url ? "url" : "requestedSchema";
    question = hc_rpc_with(question, key, hc_value_copy(hc_value_get(params, key)));
    return is_url ? hc_rpc_with(question, "mode", hc_value_new_string("url")) : question;
}

hc_value *hc_input_elicit(const hc_server_config *config, hc_call *call, const hc_value *params,
                          hc_cancel *withdrawn)
{
    if (!can_answer(call, params)) {
        hc_log(HC_LOG_NOTICE, "server \"%s\" has a question that no user can be asked; declined",
               config->name);
        return pair("action", hc_value_new_string("decline"));
    }
    hc_value *question = new_question(config->name, params);
    hc_value *answer = question ? hc_call_elicit(call, question, withdrawn) : NULL;
    const hc_value *action = hc_value_get(answer, "action");
    const hc_value *content = hc_value_get(answer, "content");
    bool accepted = hc_rpc_is_text(action, "accept");
    hc_value *result = pair("action", accepted || hc_rpc_is_text(action, "decline")
                                          ? hc_value_copy(action)
                                          : hc_value_new_string("cancel"));
    if (accepted && hc_value_type(content) == HC_OBJECT)
        result = hc_rpc_with(result, "content", hc_value_copy(content));
    hc_value_free(answer);
    hc_value_free(question);
    return result;
}

/* ---- A modern server's rounds ---- */

typedef struct rounds {
    const hc_server_config *config;
    const hc_mcp_request *first;
    bool declined; /* in the user's place; a server that then asks again would do so for ever */
} rounds;

static bool is_elicitation(const hc_value *request)
{
    return hc_rpc_is_text(hc_value_get(request, "method"), "elicitation/create");
}

static bool can_give(const rounds *self, const hc_value *request)
{
    if (is_elicitation(request))
        return !self->declined || can_answer(self->first->call, hc_value_get(request, "params"));
    return self->config->has_roots && hc_rpc_is_text(hc_value_get(request, "method"), "roots/list");
}

static bool can_go_on(const rounds *self, const hc_value *result)
{
    const hc_value *requests = hc_value_get(result, "inputRequests");
    if (!hc_rpc_is_text(hc_value_get(result, "resultType"), "input_required"))
        return false;
    if (hc_value_count(requests) == 0)
        return hc_value_type(hc_value_get(result, "requestState")) == HC_STRING;
    bool can = hc_value_type(requests) == HC_OBJECT;
    for (size_t i = 0; can && i < hc_value_count(requests); i++)
        can = can_give(self, hc_value_at(requests, i));
    return can;
}

static hc_value *give(rounds *self, const hc_value *request)
{
    if (!is_elicitation(request))
        return hc_input_roots(self->config);
    const hc_value *params = hc_value_get(request, "params");
    self->declined |= !can_answer(self->first->call, params);
    return hc_input_elicit(self->config, self->first->call, params, NULL);
}

/* Each round starts from the first one's parameters, so that no older state or answer is sent. */
static hc_value *next_params(rounds *self, const hc_value *result)
{
    const hc_value *requests = hc_value_get(result, "inputRequests");
    const hc_value *state = hc_value_get(result, "requestState");
    hc_value *params = hc_value_copy(self->first->params);
    if (hc_value_type(state) == HC_STRING)
        params = hc_rpc_with(params, "requestState", hc_value_copy(state));
    if (hc_value_count(requests) == 0)
        return params;
    hc_value *responses = hc_value_new_object();
    for (size_t i = 0; responses && i < hc_value_count(requests); i++)
        responses = hc_rpc_with(responses, hc_value_key_at(requests, i, NULL),
                                give(self, hc_value_at(requests, i)));
    return hc_rpc_with(params, "inputResponses", responses);
}

/* For a later round of a call. If it is turned away, the tool may have acted in an earlier one. */
static hc_status ask_again(hc_upstream *upstream, const hc_mcp_request *asked, hc_bound bound,
                           hc_rpc_message *response, hc_error **error)
{
    hc_error *cause = NULL;
    hc_status status = hc_upstream_ask(upstream, asked, bound, response, &cause);
    if (status != HC_ERR_UNSUPPORTED && status != HC_ERR_NOT_FOUND)
        return status == HC_OK ? HC_OK : hc_error_pass(error, cause);
    status = hc_fail(error, HC_ERR_BACKEND, "%s", hc_error_message(cause));
    hc_error_free(cause);
    return status;
}

hc_status hc_ask_until_done(hc_upstream *upstream, hc_mcp_request asked, hc_bound bound,
                            hc_rpc_message *response, hc_error **error)
{
    rounds self = {.config = hc_upstream_config(upstream), .first = &asked};
    hc_status status = hc_upstream_ask(upstream, &asked, bound, response, error);
    for (bool is_first = true; status == HC_OK && can_go_on(&self, response->result);
         is_first = false) {
        /* A state alone means "not yet", and a server that keeps asking must not make us spin. */
        bool pauses = !is_first || !hc_value_count(hc_value_get(response->result, "inputRequests"));
        hc_value *params = next_params(&self, response->result);
        hc_rpc_message_free(response);
        hc_mcp_request again = asked;
        again.params = params;
        status = params ? hc_bound_sleep(bound, pauses ? ROUND_PAUSE_MS : 0, error)
                        : hc_fail_memory(error);
        if (status == HC_OK)
            status = ask_again(upstream, &again, bound, response, error);
        hc_value_free(params);
    }
    return status;
}
