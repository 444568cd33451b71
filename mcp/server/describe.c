/* tools/list. A few host tools are described in it; many are left to search_tools. */
#include <hostcall/stubs.h>
#include <string.h>

#include "mcp/server/messages.h"
#include "mcp/server/tools.h"
#include "registry/catalog.h"
#include "shim/language.h"

enum {
    /* Clients give up on a listing after 30 to 60 s, and one without the tools still serves. */
    PATIENCE_SECONDS = 15,
    MAX_INLINE_BYTES = 2200,
    MAX_NAMES_BYTES = 1000,
    NAME_BYTES = 64
};

/* SERVER.TOOL counts as SERVER.*, so that one large server hides no other. */
static void write_names(const hc_registry *registry, hc_buffer *text)
{
    size_t count = hc_registry_count(registry);
    size_t end = text->size + MAX_NAMES_BYTES;
    const char *previous = "";
    hc_buffer_printf(text, "There are %zu tools, among them:", count);
    for (size_t i = 0; i < count && text->size < end; i++) {
        const char *name = hc_tool_name(hc_registry_at(registry, i));
        size_t size = strcspn(name, ".");
        if (strncmp(name, previous, size + 1) == 0)
            continue;
        hc_buffer_putc(text, ' ');
        hc_buffer_append_printable(text, name, size, NAME_BYTES);
        hc_buffer_puts(text, name[size] ? ".*" : "");
        previous = name;
    }
    hc_buffer_putc(text, '\n');
}

static void write_tools(hc_job *job, hc_buffer *text)
{
    hc_server *server = job->server;
    hc_bound patience = hc_within(PATIENCE_SECONDS, job->cancel);
    bool loaded = hc_server_await_tools(server, patience, NULL) == HC_OK;
    char *prompt = NULL;
    if (loaded && hc_registry_stubs(server->registry, server->host.options->language,
                                    HC_STUB_PROMPT, NULL, &prompt, NULL) != HC_OK)
        text->failed = true;
    if (prompt && strlen(prompt) <= MAX_INLINE_BYTES) {
        hc_buffer_puts(text, prompt);
    } else {
        if (loaded)
            write_names(server->registry, text);
        hc_buffer_puts(text, "Get their signatures from search_tools before you call any. A "
                             "refused call raises HostToolError, which says how to mend it.");
    }
    hc_free(prompt);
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
    hc_buffer_putc(&text, '\n');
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
