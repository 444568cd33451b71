#include "mcp/client/pending.h"

#include <string.h>

enum { MAX_ID_DIGITS = 18 };

void hc_pending_answer(hc_pending *list, hc_rpc_message *response)
{
    int64_t id = 0;
    if (!hc_value_int(response->id, &id))
        return;
    while (list && list->id != id)
        list = list->next;
    if (!list || hc_cancel_requested(list->settled))
        return;
    list->response = *response;
    *response = (hc_rpc_message){0};
    hc_cancel_request(list->settled);
}

void hc_pending_fail(hc_pending *request, hc_status status, const char *message)
{
    if (hc_cancel_requested(request->settled))
        return;
    hc_fail(&request->error, status, "%s", message);
    hc_cancel_request(request->settled);
}

void hc_pending_remove(hc_pending **list, const hc_pending *request)
{
    while (*list != request)
        list = &(*list)->next;
    *list = request->next;
}

static const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && *at == ' ')
        at++;
    return at;
}

/* Where the value of the outermost object's `quoted_key` starts, in text that need not be JSON. */
static const char *find_member(const char *at, const char *end, const char *quoted_key)
{
    size_t key_size = strlen(quoted_key);
    for (ptrdiff_t depth = 0; at < end; at++) {
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        if (*at != '"')
            continue;
        if (depth == 1 && (size_t)(end - at) > key_size && memcmp(at, quoted_key, key_size) == 0) {
            const char *colon = skip_spaces(at + key_size, end);
            if (colon < end && *colon == ':')
                return skip_spaces(colon + 1, end);
        }
        for (at++; at < end && *at != '"'; at++)
            at += *at == '\\' && at + 1 < end;
        if (at == end)
            break;
    }
    return NULL;
}

static int64_t read_id(const char *at, const char *end)
{
    int64_t id = 0;
    for (int i = 0; i < MAX_ID_DIGITS && at < end && *at >= '0' && *at <= '9'; i++)
        id = id * 10 + (*at++ - '0');
    return id;
}

bool hc_pending_reject(hc_pending *list, const char *line, size_t size, const hc_error *cause)
{
    const char *end = line + size;
    /* A line that was cut has no end from which to tell its message from stray text before it. */
    const char *brace = hc_error_status(cause) == HC_ERR_LIMIT ? memchr(line, '{', size) : NULL;
    line = brace ? brace : line;
    bool is_response =
        size > 0 && *line == '{' &&
        (find_member(line, end, "\"result\"") || find_member(line, end, "\"error\""));
    /* For want of memory, too little of a line may be kept to tell what it was. */
    bool is_lost = !is_response && hc_error_status(cause) == HC_ERR_NO_MEMORY;
    if (!is_response && !is_lost)
        return false;
    const char *id = find_member(line, end, "\"id\"");
    /* The id of a line that was cut may be in the lost part, and then any request may be meant. */
    bool meant_for_any = is_lost || (!id && hc_error_status(cause) != HC_ERR_INVALID);
    if (!meant_for_any && !(id && find_member(line, end, "\"jsonrpc\"")))
        return false;
    for (; list; list = list->next)
        if (meant_for_any || list->id == read_id(id, end))
            hc_pending_fail(list, hc_error_status(cause), hc_error_message(cause));
    return true;
}
