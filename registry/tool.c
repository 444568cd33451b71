/* Describing a tool. Setters return nothing: the tool remembers a fault and registration reports
 * it, so a host needs one check for each tool. */
#include "registry/tool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/buffer.h"
#include "registry/catalog.h"
#include "schema/schema.h"

enum { MAX_NAME_BYTES = 256, QUOTED_NAME_BYTES = 64 };

/* Longer than any run, and short enough that sums cannot overflow. */
#define MAX_TIMEOUT_SECONDS 1e9

char *hc_tool_copy_text(hc_tool *tool, const char *text)
{
    if (!text)
        return NULL;
    char *copy = strdup(text);
    if (!copy)
        tool->out_of_memory = true;
    return copy;
}

hc_tool *hc_tool_new(const char *name, hc_tool_fn body, void *user)
{
    hc_tool *tool = malloc(sizeof *tool);
    if (!tool)
        return NULL;
    *tool = (hc_tool){
        .body = body, .user = user, .source = HC_SOURCE_UNTRUSTED, .identity = HC_IDENTITY_APP};
    TAILQ_INIT(&tool->queue);
    tool->name = hc_tool_copy_text(tool, name ? name : "");
    if (!body)
        tool->fault = "it has no function; pass one to hc_tool_new";
    return tool;
}

hc_tool *hc_tool_retain(hc_tool *tool)
{
    tool->sharers++;
    return tool;
}

void hc_tool_free(hc_tool *tool)
{
    if (!tool || tool->sharers-- > 0)
        return;
    if (tool->release)
        tool->release(tool->user);
    for (char **word = tool->argv; word && *word; word++)
        free(*word);
    free((void *)tool->argv);
    free(tool->directory);
    hc_argv_free(&tool->variables);
    free(tool->sink);
    hc_schema_free(tool->schema);
    hc_value_free(tool->input_schema);
    hc_value_free(tool->output_schema);
    free(tool->instructions);
    free(tool->description);
    free(tool->name);
    free(tool);
}

void hc_tool_set_description(hc_tool *tool, const char *description)
{
    if (!tool)
        return;
    free(tool->description);
    tool->description = hc_tool_copy_text(tool, description);
}

void hc_tool_set_instructions(hc_tool *tool, const char *lines)
{
    free(tool->instructions);
    tool->instructions = hc_tool_copy_text(tool, lines);
}

const char *hc_tool_instructions(const hc_tool *tool)
{
    return tool->instructions;
}

static void keep_schema(hc_tool *tool, hc_value **kept, const hc_value *schema)
{
    hc_value *copy = schema ? hc_value_copy(schema) : NULL;
    if (schema && !copy)
        tool->out_of_memory = true;
    hc_value_free(*kept);
    *kept = copy;
}

void hc_tool_set_input_schema(hc_tool *tool, const hc_value *schema)
{
    if (tool)
        keep_schema(tool, &tool->input_schema, schema);
}

void hc_tool_set_output_schema(hc_tool *tool, const hc_value *schema)
{
    if (tool)
        keep_schema(tool, &tool->output_schema, schema);
}

void hc_tool_set_lenient_schema(hc_tool *tool)
{
    if (tool)
        tool->lenient_schema = true;
}

hc_status hc_tool_compile_schema(hc_tool *tool, hc_error **error)
{
    if (!tool->input_schema || tool->schema)
        return HC_OK;
    hc_status status = hc_schema_compile(tool->input_schema, tool->name, tool->lenient_schema,
                                         &tool->schema, error);
    if (status == HC_OK)
        return HC_OK;
    return hc_error_context(error, status, "tool \"%s\": input schema", tool->name);
}

void hc_tool_declare(hc_tool *tool, hc_source source, const char *sink, hc_identity identity)
{
    if (!tool)
        return;
    if ((unsigned)source > HC_SOURCE_UNTRUSTED)
        tool->fault = "its source must be one of the HC_SOURCE_ values";
    if ((unsigned)identity > HC_IDENTITY_USER)
        tool->fault = "its identity must be one of the HC_IDENTITY_ values";
    free(tool->sink);
    tool->sink = hc_tool_copy_text(tool, sink);
    tool->source = source;
    tool->identity = identity;
    tool->declared = true;
}

void hc_tool_set_concurrent(hc_tool *tool, bool concurrent)
{
    if (tool)
        tool->concurrent = concurrent;
}

void hc_tool_set_timeout(hc_tool *tool, double seconds)
{
    if (!tool)
        return;
    if (isfinite(seconds) && seconds > 0)
        tool->timeout_ms = (int64_t)ceil(fmin(seconds, MAX_TIMEOUT_SECONDS) * 1000);
    else
        tool->fault = "its timeout must be a finite number of seconds above zero";
}

void hc_tool_set_needs_approval(hc_tool *tool, bool needs_approval)
{
    if (tool)
        tool->needs_approval = needs_approval;
}

bool hc_tool_needs_approval(const hc_tool *tool)
{
    return tool->needs_approval;
}

void hc_tool_set_max_calls(hc_tool *tool, uint64_t max_calls)
{
    if (tool)
        tool->max_calls = max_calls;
}

uint64_t hc_tool_max_calls(const hc_tool *tool)
{
    return tool->max_calls;
}

void hc_tool_set_release(hc_tool *tool, hc_release_fn release)
{
    if (tool)
        tool->release = release;
}

const char *hc_tool_name(const hc_tool *tool)
{
    return tool->name;
}

const char *hc_tool_description(const hc_tool *tool)
{
    return tool->description ? tool->description : "";
}

const hc_value *hc_tool_input_schema(const hc_tool *tool)
{
    return tool->input_schema;
}

const hc_value *hc_tool_output_schema(const hc_tool *tool)
{
    return tool->output_schema;
}

static bool is_text(const char *text, bool controls_allowed)
{
    while (*text) {
        utf8proc_int32_t code;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
        if (size < 0 || (!controls_allowed && utf8proc_category(code) == UTF8PROC_CATEGORY_CC))
            return false;
        text += size;
    }
    return true;
}

static bool is_label(const char *text)
{
    return *text && strlen(text) <= MAX_NAME_BYTES && is_text(text, false);
}

static const char *find_fault(const hc_tool *tool)
{
    if (!is_label(tool->name))
        return "its name must be 1 to 256 bytes of UTF-8 without control characters";
    if (tool->sink && !is_label(tool->sink))
        return "its sink must be none, or 1 to 256 bytes of UTF-8 without control characters";
    if (!is_text(hc_tool_description(tool), true))
        return "its description must be UTF-8";
    return tool->fault;
}

bool hc_tool_name_is_valid(const char *name)
{
    return is_label(name);
}

hc_status hc_tool_check(const hc_tool *tool, hc_error **error)
{
    if (!tool || tool->out_of_memory)
        return hc_fail_memory(error);
    const char *fault = find_fault(tool);
    if (!fault)
        return HC_OK;
    hc_buffer name = {0};
    hc_buffer_append_printable(&name, tool->name, strlen(tool->name), QUOTED_NAME_BYTES);
    hc_status status =
        hc_fail(error, HC_ERR_INVALID, "tool \"%s\": %s", hc_buffer_text(&name), fault);
    hc_buffer_free(&name);
    return status;
}
