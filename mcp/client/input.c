#include "mcp/client/input.h"

#include <string.h>

#include "registry/call/elicitor.h"

enum { NAME_BYTES = 256 };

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

bool hc_input_can_answer(const hc_call *call, const hc_value *params)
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
    if (!hc_input_can_answer(call, params)) {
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
