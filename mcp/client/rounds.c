#include "mcp/client/rounds.h"

#include "base/bound.h"
#include "mcp/client/input.h"

enum { ROUND_PAUSE_MS = 250 };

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
        return !self->declined ||
               hc_input_can_answer(self->first->call, hc_value_get(request, "params"));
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
    self->declined |= !hc_input_can_answer(self->first->call, params);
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
