/* The JavaScript client: its files, its table of tools and its prompt. */
#include <string.h>

#include "registry/catalog.h"
#include "shim/fields.h"
#include "shim/generator.h"
#include "shim/text.h"

extern const char hc_embedded_host_tools_cjs[];
extern const char hc_embedded_calls_cjs[];
extern const char hc_embedded_values_cjs[];
extern const char hc_embedded_preload_cjs[];
extern const char hc_embedded_syntax_cjs[];
extern const char hc_embedded_result_cjs[];
extern const char hc_embedded_arguments_cjs[];
extern const char hc_embedded_errors_cjs[];
extern const char hc_embedded_typescript_cjs[];
extern const char hc_embedded_monitor_cjs[];
extern const char hc_embedded_output_cjs[];
extern const char hc_embedded_processes_cjs[];
extern const char hc_embedded_interpreter_cjs[];
extern const char hc_embedded_script_cjs[];
extern const char hc_embedded_background_cjs[];
extern const char hc_embedded_watchdog_cjs[];
extern const char hc_embedded_package_json[];
extern const char hc_embedded_example_mjs[];

static bool may_be_object(const hc_value *schema)
{
    const char *type = hc_value_string(hc_value_get(schema, "type"), NULL);
    return !type || strcmp(type, "object") == 0;
}

/* The exact name, a newline, and JSON that the shim parses only to bind positional arguments. */
static hc_value *table_entry(const hc_tool *tool)
{
    hc_fields fields = hc_fields_of(hc_tool_input_schema(tool), hc_tool_input_schema(tool));
    hc_buffer entry = {0};
    hc_buffer_printf(&entry, "%s\n[", hc_tool_name(tool));
    for (size_t i = 0; i < fields.count; i++) {
        hc_buffer_puts(&entry, i ? ",[" : "[");
        hc_append_quoted(&entry, fields.items[i].name, fields.items[i].size);
        hc_buffer_puts(&entry, may_be_object(fields.items[i].schema) ? ",1]" : ",0]");
    }
    hc_buffer_putc(&entry, ']');
    bool failed = entry.failed || fields.failed;
    hc_value *value = failed ? NULL : hc_value_new_string_n(entry.data, entry.size);
    hc_buffer_free(&entry);
    hc_fields_free(&fields);
    return value;
}

static void embed(hc_buffer *source, const hc_buffer *json)
{
    hc_buffer_putc(source, '\'');
    for (size_t i = 0; i < json->size; i++) {
        if (json->data[i] == '\'' || json->data[i] == '\\')
            hc_buffer_putc(source, '\\');
        hc_buffer_putc(source, json->data[i]);
    }
    hc_buffer_putc(source, '\'');
}

static const hc_shim_companion companions[] = {
    {"node_modules/host_tools/calls.cjs", hc_embedded_calls_cjs},
    {"node_modules/host_tools/values.cjs", hc_embedded_values_cjs},
    {"node_modules/host_tools/preload.cjs", hc_embedded_preload_cjs},
    {"node_modules/host_tools/syntax.cjs", hc_embedded_syntax_cjs},
    {"node_modules/host_tools/result.cjs", hc_embedded_result_cjs},
    {"node_modules/host_tools/arguments.cjs", hc_embedded_arguments_cjs},
    {"node_modules/host_tools/errors.cjs", hc_embedded_errors_cjs},
    {"node_modules/host_tools/typescript.cjs", hc_embedded_typescript_cjs},
    {"node_modules/host_tools/package.json", hc_embedded_package_json},
    {0},
};

static const hc_shim_companion session_files[] = {
    {"monitor.cjs", hc_embedded_monitor_cjs},
    {"node_modules/host_tools/output.cjs", hc_embedded_output_cjs},
    {"node_modules/host_tools/processes.cjs", hc_embedded_processes_cjs},
    {"node_modules/host_tools/interpreter.cjs", hc_embedded_interpreter_cjs},
    {"node_modules/host_tools/script.cjs", hc_embedded_script_cjs},
    {"node_modules/host_tools/background.cjs", hc_embedded_background_cjs},
    {"node_modules/host_tools/watchdog.cjs", hc_embedded_watchdog_cjs},
    {0},
};

const hc_generator hc_javascript_generator = {
    .syntax = HC_JAVASCRIPT,
    .shim =
        {
            .source = hc_embedded_host_tools_cjs,
            .placeholder = "\"{}\"",
            .embed = embed,
            .entry = table_entry,
            .session_files = session_files,
            .companions = companions,
        },
    .prompt =
        {
            .notation = HC_NOTATION_TYPESCRIPT,
            .style = HC_CALL_OBJECT,
            .module = "tools",
            .fence = "js",
            .example = hc_embedded_example_mjs,
            .first_word = "import",
            .placeholder = "tools.call(\"TOOL\")",
            .advice = "Write JavaScript or TypeScript for Node. Its output comes back, with its "
                      "last expression or top-level return.\n"
                      "`tools` needs no import. Tools take one object and return a promise, so "
                      "calls can run concurrently. "
                      "A refusal rejects with a HostToolError, which says how to mend the call.\n",
            .content_advice = "A value may have .extraContent: images or text sent beside it.\n",
        },
    .write_declarations = hc_write_dts,
};
