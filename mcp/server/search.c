/* search_tools: the signatures of the best matches, within a size that spares the model's context.
 */
#include <stdlib.h>

#include "mcp/server/messages.h"
#include "mcp/server/ranking.h"
#include "mcp/server/schemas.h"
#include "mcp/server/tools.h"
#include "registry/catalog.h"
#include "shim/prompt.h"

enum { DEFAULT_LIMIT = 8, ENOUGH_BYTES = 24 << 10 };

static hc_status write_matches(const hc_job *job, const hc_registry *registry, hc_language language,
                               hc_buffer *text, hc_error **error)
{
    int64_t limit = DEFAULT_LIMIT;
    if (hc_value_int(hc_value_get(job->arguments, "limit"), &limit) && limit < 1)
        return hc_fail(error, HC_ERR_INVALID, "the argument \"limit\" must be at least 1");
    size_t count = 0;
    const char *query = hc_value_string(hc_value_get(job->arguments, "query"), NULL);
    hc_match *matches = hc_rank_tools(registry, query, &count);
    if (!matches)
        return hc_fail_memory(error);
    size_t wanted = (uint64_t)limit < count ? (size_t)limit : count;
    const hc_tool **tools = calloc(wanted + 1, sizeof(const hc_tool *));
    for (size_t i = 0; tools && i < wanted; i++)
        tools[i] = hc_registry_at(registry, matches[i].index);
    size_t shown =
        tools ? hc_registry_write_signatures(registry, language, tools, wanted, ENOUGH_BYTES, text)
              : 0;
    hc_roster_write_absences(job->server->roster, NULL, text);
    hc_status status = tools && !text->failed ? HC_OK : hc_fail_memory(error);
    free((void *)tools);
    free(matches);
    if (count == 0)
        hc_buffer_printf(text, "None of the %zu tools matches. Try other words, or an empty query.",
                         hc_registry_count(registry));
    else if (shown < count)
        hc_buffer_printf(text, "[%zu more match; narrow the query or raise the limit]",
                         count - shown);
    return status;
}

hc_value *hc_job_search_tools(hc_job *job)
{
    hc_error *cause = NULL;
    hc_buffer text = {0};
    hc_server *server = job->server;
    const hc_value *schema = hc_value_get(server->schemas, "search_tools");
    hc_language language = server->host.options->language;
    hc_registry *registry = NULL;
    bool found = hc_server_check_arguments(schema, job->arguments, &language, &cause) == HC_OK &&
                 hc_server_tools_to_show(server, (hc_bound){INT64_MAX, job->cancel}, &registry,
                                         &cause) == HC_OK &&
                 write_matches(job, registry, language, &text, &cause) == HC_OK;
    hc_registry_free(registry);
    if (found)
        return hc_tool_result(hc_with_item(hc_value_new_array(), hc_text_block(&text)), false);
    hc_buffer_free(&text);
    return hc_tool_failure(cause);
}
