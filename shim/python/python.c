/* The Python client: its files, its table of tools and its prompt. */
#include "registry/catalog.h"
#include "shim/generator.h"
#include "shim/signature.h"
#include "shim/text.h"

extern const char hc_embedded_host_tools_py[];
extern const char hc_embedded_host_tools_arguments_py[];
extern const char hc_embedded_host_tools_awaitable_py[];
extern const char hc_embedded_host_tools_bytes_py[];
extern const char hc_embedded_host_tools_calls_py[];
extern const char hc_embedded_host_tools_content_py[];
extern const char hc_embedded_host_tools_extras_py[];
extern const char hc_embedded_host_tools_json_py[];
extern const char hc_embedded_host_tools_names_py[];
extern const char hc_embedded_host_tools_await_py[];
extern const char hc_embedded_host_tools_exit_py[];
extern const char hc_embedded_host_tools_run_py[];
extern const char hc_embedded_host_tools_source_py[];
extern const char hc_embedded_host_tools_value_py[];
extern const char hc_embedded_host_tools_images_py[];
extern const char hc_embedded_host_tools_imports_py[];
extern const char hc_embedded_host_tools_spawn_py[];
extern const char hc_embedded_host_tools_syntax_py[];
extern const char hc_embedded_host_tools_monitor_py[];
extern const char hc_embedded_host_tools_checkpoint_py[];
extern const char hc_embedded_host_tools_descriptors_py[];
extern const char hc_embedded_host_tools_fifos_py[];
extern const char hc_embedded_host_tools_interpreter_py[];
extern const char hc_embedded_host_tools_link_py[];
extern const char hc_embedded_host_tools_member_py[];
extern const char hc_embedded_host_tools_output_py[];
extern const char hc_embedded_host_tools_processes_py[];
extern const char hc_embedded_maf_host_tools_py[];
extern const char hc_embedded_example_py[];

/* Empty if `names` could not be made. */
static const char *name_at(const hc_value *names, size_t index)
{
    const char *name = hc_value_string(hc_value_at(names, index), NULL);
    return name ? name : "";
}

/* Moves `text` into the JSON as a string. */
static void quote(hc_buffer *json, hc_buffer *text)
{
    hc_append_quoted(json, hc_buffer_text(text), text->size);
    json->failed |= text->failed;
    hc_buffer_free(text);
}

/* [identifier, exact name, required, type, kinds] for each, then the name for the rest. */
static void list_parameters(hc_types *types, const hc_tool *tool, hc_buffer *json)
{
    hc_fields fields = hc_fields_of(hc_tool_input_schema(tool), hc_tool_input_schema(tool));
    hc_value *names = hc_signature_parameter_names(&fields);
    json->failed |= !names;
    hc_types_begin(types, hc_tool_input_schema(tool), true);
    for (size_t i = 0; i < fields.count; i++) {
        hc_buffer type = {0};
        hc_buffer_printf(json, "%s[\"%s\",", i ? "," : "", name_at(names, i));
        hc_append_quoted(json, fields.items[i].name, fields.items[i].size);
        hc_buffer_puts(json, fields.items[i].required ? ",1," : ",0,");
        hc_types_write(types, fields.items[i].schema, &type);
        quote(json, &type);
        hc_buffer_printf(json, ",%u]",
                         hc_schema_kinds(hc_tool_input_schema(tool), fields.items[i].schema));
    }
    hc_buffer_printf(json, "],\"%s\",", fields.open ? name_at(names, fields.count) : "");
    hc_value_free(names);
    hc_fields_free(&fields);
}

/* The exact name, a newline, and JSON that the shim parses only when the tool is first used, so
 * that a large registry does not slow the import. */
static hc_value *table_entry(const hc_tool *tool)
{
    hc_types types = {.notation = HC_NOTATION_PYTHON_BRIEF, .prefix = ""};
    hc_buffer entry = {0};
    hc_buffer text = {0};
    hc_buffer_printf(&entry, "%s\n[[", hc_tool_name(tool));
    list_parameters(&types, tool, &entry);
    hc_signature_write_value_type(&types, tool, &text);
    quote(&entry, &text);
    hc_buffer_putc(&entry, ',');
    hc_signature_document(&types, tool, &text);
    hc_buffer_puts(&text, types.declarations.size ? "\n\n" : "");
    hc_append_buffer(&text, &types.declarations);
    quote(&entry, &text);
    hc_buffer_putc(&entry, ']');
    hc_value *value = entry.failed ? NULL : hc_value_new_string_n(entry.data, entry.size);
    hc_buffer_free(&entry);
    hc_types_free(&types);
    return value;
}

/* ASCII JSON is safe in a raw Python string once its apostrophes are JSON escapes. */
static void embed(hc_buffer *source, const hc_buffer *json)
{
    hc_buffer_puts(source, "r'");
    for (size_t i = 0; i < json->size; i++) {
        if (json->data[i] == '\'')
            hc_buffer_puts(source, "\\u0027");
        else
            hc_buffer_putc(source, json->data[i]);
    }
    hc_buffer_putc(source, '\'');
}

static const hc_shim_companion companions[] = {
    {"host_tools_arguments.py", hc_embedded_host_tools_arguments_py},
    {"host_tools_awaitable.py", hc_embedded_host_tools_awaitable_py},
    {"host_tools_bytes.py", hc_embedded_host_tools_bytes_py},
    {"host_tools_calls.py", hc_embedded_host_tools_calls_py},
    {"host_tools_content.py", hc_embedded_host_tools_content_py},
    {"host_tools_extras.py", hc_embedded_host_tools_extras_py},
    {"host_tools_json.py", hc_embedded_host_tools_json_py},
    {"host_tools_names.py", hc_embedded_host_tools_names_py},
    {"host_tools_await.py", hc_embedded_host_tools_await_py},
    {"host_tools_exit.py", hc_embedded_host_tools_exit_py},
    {"host_tools_run.py", hc_embedded_host_tools_run_py},
    {"host_tools_source.py", hc_embedded_host_tools_source_py},
    {"host_tools_value.py", hc_embedded_host_tools_value_py},
    {"host_tools_images.py", hc_embedded_host_tools_images_py},
    {"host_tools_imports.py", hc_embedded_host_tools_imports_py},
    {"host_tools_spawn.py", hc_embedded_host_tools_spawn_py},
    {"host_tools_syntax.py", hc_embedded_host_tools_syntax_py},
    {"maf_host_tools.py", hc_embedded_maf_host_tools_py},
    {0},
};

static const hc_shim_companion session_files[] = {
    {"host_tools_monitor.py", hc_embedded_host_tools_monitor_py},
    {"host_tools_checkpoint.py", hc_embedded_host_tools_checkpoint_py},
    {"host_tools_descriptors.py", hc_embedded_host_tools_descriptors_py},
    {"host_tools_fifos.py", hc_embedded_host_tools_fifos_py},
    {"host_tools_interpreter.py", hc_embedded_host_tools_interpreter_py},
    {"host_tools_link.py", hc_embedded_host_tools_link_py},
    {"host_tools_member.py", hc_embedded_host_tools_member_py},
    {"host_tools_output.py", hc_embedded_host_tools_output_py},
    {"host_tools_processes.py", hc_embedded_host_tools_processes_py},
    {0},
};

const hc_generator hc_python_generator = {
    .syntax = HC_PYTHON,
    .shim =
        {
            .source = hc_embedded_host_tools_py,
            .placeholder = "r\"{}\"",
            .embed = embed,
            .entry = table_entry,
            .session_files = session_files,
            .companions = companions,
        },
    .prompt =
        {
            .notation = HC_NOTATION_PYTHON_BRIEF,
            .style = HC_CALL_KEYWORDS,
            .module = "host_tools",
            .fence = "python",
            .example = hc_embedded_example_py,
            .first_word = "import",
            .placeholder = "host_tools.call(\"TOOL\")",
            .advice = "Write a Python program. Its output comes back, with its last expression or "
                      "top-level return; plt.show() returns an image.\n"
                      "host_tools needs no import. Tools take positional or keyword arguments; `=` "
                      "and `?` mark optional ones. "
                      "A refusal raises HostToolError, which says how to mend the call.\n"
                      "host_tools.aio has the same tools to await, and calls from tasks or threads "
                      "run concurrently.\n",
            .content_advice = "A value may have .extra_content: images or text sent beside it.\n",
        },
    .write_declarations = hc_write_pyi,
};
