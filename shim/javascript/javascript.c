/* The JavaScript client: its files, its table of tools and its prompt. */
#include "registry/catalog.h"
#include "shim/generator.h"

extern const char hc_embedded_host_tools_cjs[];
extern const char hc_embedded_calls_cjs[];
extern const char hc_embedded_values_cjs[];
extern const char hc_embedded_preload_cjs[];
extern const char hc_embedded_syntax_cjs[];
extern const char hc_embedded_result_cjs[];
extern const char hc_embedded_monitor_cjs[];
extern const char hc_embedded_output_cjs[];
extern const char hc_embedded_processes_cjs[];
extern const char hc_embedded_interpreter_cjs[];
extern const char hc_embedded_script_cjs[];
extern const char hc_embedded_background_cjs[];
extern const char hc_embedded_watchdog_cjs[];
extern const char hc_embedded_package_json[];
extern const char hc_embedded_example_mjs[];

static hc_value *exact_name(const hc_tool *tool)
{
    return hc_value_new_string(hc_tool_name(tool));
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
            .entry = exact_name,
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
        },
    .write_declarations = hc_write_dts,
};
