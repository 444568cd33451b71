/* tools/list. A few host tools are described in it; many are left to search_tools. */
#include <hostcall/stubs.h>
#include <string.h>

#include "mcp/server/messages.h"
#include "mcp/server/pool.h"
#include "mcp/server/tools.h"
#include "run/for_model.h"
#include "run/prompt.h"
#include "shim/language.h"
#include "shim/prompt.h"

enum {
    /* Clients give up on a listing after 30 to 60 s, and one without the tools still serves. */
    PATIENCE_SECONDS = 15,
    SANDBOX_PATIENCE_SECONDS = 3,
    MAX_INLINE_BYTES = 2200
};

/* The guest is asked once, in a spare sandbox. A listing does not wait long for one to open. */
static void write_packages(hc_job *job, const hc_run_options *options, hc_buffer *text)
{
    hc_server *server = job->server;
    hc_server_lock(server);
    const char *known = server->packages;
    hc_server_unlock(server);
    if (known) {
        hc_buffer_puts(text, known);
        return;
    }
    hc_pooled *pooled =
        hc_pool_take_spare(job->client->tenant, hc_within(SANDBOX_PATIENCE_SECONDS, job->cancel));
    if (!pooled)
        return;
    hc_buffer line = {0};
    if (pooled->sandbox)
        hc_write_network(pooled->sandbox, options->language, &line);
    bool answered =
        pooled->sandbox && hc_write_packages(pooled->sandbox, options, job->cancel, &line);
    hc_buffer_puts(text, hc_buffer_text(&line));
    if (answered && !line.failed) {
        hc_server_lock(server);
        if (!server->packages)
            server->packages = strdup(hc_buffer_text(&line));
        hc_server_unlock(server);
    }
    hc_buffer_free(&line);
    hc_pool_return(pooled);
}

static void write_conditions(hc_job *job, bool loaded, hc_buffer *text)
{
    hc_run_options options = *job->server->host.options;
    if (options.limits[HC_LIMIT_OUTPUT_KEPT] > HC_MODEL_STREAM_BYTES)
        options.limits[HC_LIMIT_OUTPUT_KEPT] = HC_MODEL_STREAM_BYTES;
    hc_write_limits(&options, text);
    hc_buffer_printf(text, "A workspace ends after %.10g s without use.\n", options.idle_timeout);
    /* A sandbox is not ready before the tools are. */
    if (loaded)
        write_packages(job, &options, text);
}

static void write_tools(hc_job *job, hc_buffer *text)
{
    hc_server *server = job->server;
    hc_bound patience = hc_within(PATIENCE_SECONDS, job->cancel);
    hc_registry *registry = NULL;
    bool loaded = hc_server_tools_to_show(server, patience, &registry, NULL) == HC_OK;
    write_conditions(job, loaded, text);
    if (loaded)
        hc_roster_write_absences(server->roster, NULL, text);
    hc_buffer_putc(text, '\n');
    char *prompt = NULL;
    if (loaded && hc_registry_stubs(registry, server->host.options->language, HC_STUB_PROMPT, NULL,
                                    &prompt, NULL) != HC_OK)
        text->failed = true;
    if (prompt && strlen(prompt) <= MAX_INLINE_BYTES) {
        hc_buffer_puts(text, prompt);
    } else {
        if (loaded)
            hc_registry_write_overview(registry, server->host.options->language, text);
        hc_buffer_puts(text, "Get their signatures from search_tools before you call any. A "
                             "refused call raises HostToolError, which says how to mend it.");
    }
    hc_free(prompt);
    hc_registry_free(registry);
}

static hc_value *listed(const hc_server *server, const char *name, const char *description)
{
    hc_value *tool = hc_pair("name", hc_value_new_string(name));
    return hc_rpc_with(hc_with_text(tool, "description", description), "inputSchema",
                       hc_value_copy(hc_value_get(server->schemas, name)));
}

hc_value *hc_job_list_tools(hc_job *job)
{
    hc_buffer text = {0};
    hc_buffer_printf(&text,
                     "Runs a program in a sandbox, where it can call the host's tools with no "
                     "import. Only its output, "
                     "its last expression or top-level return, and images from plt.show() come "
                     "back, so filter and combine data in the program. "
                     "Variables, imports and files last only in a workspace: use one to work in "
                     "steps. The default language is %s.\n",
                     hc_language_name(job->server->host.options->language));
    for (hc_language each = 0; hc_language_lookup(each); each++)
        hc_buffer_printf(&text, "- %s: %s\n", hc_language_name(each),
                         hc_language_lookup(each)->usage);
    write_tools(job, &text);
    hc_value *execute = text.failed ? NULL : listed(job->server, "execute_code", text.data);
    hc_buffer_free(&text);
    hc_value *search = listed(job->server, "search_tools",
                              "Finds host tools to call from execute_code, the best match first, "
                              "and returns their typed signatures.");
    search = hc_rpc_with(search, "annotations", hc_pair("readOnlyHint", hc_value_new_bool(true)));
    hc_value *result =
        hc_pair("tools", hc_with_item(hc_with_item(hc_value_new_array(), execute), search));
    return job->modern ? hc_with_cache_hints(result) : result;
}
