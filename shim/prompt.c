/* The text that tells a model how to call the tools. */
#include <string.h>

#include "registry/catalog.h"
#include "shim/signature.h"
#include "shim/stubs.h"
#include "shim/text.h"

extern const char hc_embedded_example_py[];
extern const char hc_embedded_example_mjs[];
extern const char hc_embedded_example_sh[];

static const struct prompt_row {
    hc_notation notation;
    const char *module;
    const char *fence;
    const char *example;
    const char *first_word; /* where the example starts in its file */
    const char *placeholder;
    const char *advice;
} rows[] = {
    [HC_PYTHON] = {HC_NOTATION_PYTHON_BRIEF, "host_tools", "python", hc_embedded_example_py,
                   "import", "host_tools.call(\"TOOL\")",
                   "Write a Python program. Only what it prints comes back.\n"
                   "Tools take keyword arguments; `= ...` and `?` mark optional ones. A refusal "
                   "raises HostToolError, which says how to mend the call.\n"
                   "host_tools.aio has the same tools to await, and calls from tasks or threads "
                   "run concurrently.\n"},
    [HC_JAVASCRIPT] =
        {HC_NOTATION_TYPESCRIPT, "tools", "js", hc_embedded_example_mjs, "import",
         "tools.call(\"TOOL\")",
         "Write a JavaScript module for Node. Only what it prints comes back.\n"
         "Tools take one object and return a promise, so calls can run concurrently. "
         "A refusal rejects with a HostToolError, which says how to mend the call.\n"},
    [HC_SH] = {HC_NOTATION_JSON_BRIEF, "host_tools", "sh", hc_embedded_example_sh, "host_tools",
               "host_tools TOOL",
               "Write a POSIX sh script. Only what it prints comes back.\n"
               "host_tools takes a tool's name and a JSON object, or - to read that from stdin, "
               "and prints JSON; `?` marks optional members. A refusal goes to stderr with exit "
               "status 1, and says how to mend the call.\n"},
};

static void write_callee(const hc_wrapper *wrapper, hc_language language, hc_buffer *out)
{
    hc_buffer_puts(out, rows[language].module);
    if (language == HC_SH) {
        hc_buffer_putc(out, ' ');
        hc_buffer_append_shell_word(out, hc_tool_name(wrapper->tool));
        hc_buffer_putc(out, ' ');
        return;
    }
    if (wrapper->server)
        hc_buffer_printf(out, ".%s", wrapper->server);
    hc_buffer_printf(out, ".%s", wrapper->name);
}

void hc_write_signatures(const hc_wrappers *wrappers, hc_language language, hc_buffer *out)
{
    hc_types types = {.notation = rows[language].notation, .prefix = ""};
    for (size_t i = 0; i < wrappers->count; i++) {
        hc_buffer about = {0};
        write_callee(&wrappers->items[i], language, out);
        hc_signature_write(&types, wrappers->items[i].tool, out);
        hc_buffer_putc(out, '\n');
        hc_signature_document(&types, wrappers->items[i].tool, &about);
        hc_append_prose(out, HC_PROSE_PLAIN, "    ", &about);
        hc_append_prose(out, HC_PROSE_PLAIN, "    ", &types.declarations);
        hc_buffer_free(&about);
        hc_buffer_free(&types.declarations);
    }
}

static void write_sample(const hc_value *schema, hc_language language, hc_buffer *out)
{
    const hc_value *given[] = {
        hc_value_get(schema, "const"),   hc_value_at(hc_value_get(schema, "examples"), 0),
        hc_value_get(schema, "default"), hc_value_at(hc_value_get(schema, "enum"), 0),
        hc_value_get(schema, "minimum"),
    };
    for (size_t i = 0; i < HC_COUNT(given); i++) {
        if (given[i] && hc_value_type(given[i]) < HC_BYTES) {
            hc_append_scalar(out, language, given[i]);
            return;
        }
    }
    const char *const samples[][2] = {
        {"integer", "1"}, {"number", "1"},  {"boolean", language == HC_PYTHON ? "True" : "true"},
        {"array", "[]"},  {"object", "{}"},
    };
    const char *kind = hc_value_string(hc_value_get(schema, "type"), NULL);
    const char *sample = "\"text\"";
    for (size_t i = 0; kind && i < HC_COUNT(samples); i++)
        if (strcmp(kind, samples[i][0]) == 0)
            sample = samples[i][1];
    hc_buffer_puts(out, sample);
}

static void write_required_arguments(const hc_tool *tool, hc_language language, hc_buffer *out)
{
    const hc_value *root = hc_tool_input_schema(tool);
    hc_fields fields = hc_fields_of(root, root);
    hc_value *names = hc_signature_parameter_names(&fields);
    const char *separator = "";
    out->failed |= !names;
    for (size_t i = 0; names && i < fields.count; i++) {
        const hc_field *field = &fields.items[i];
        if (!field->required)
            continue;
        hc_buffer_puts(out, separator);
        separator = ", ";
        if (language == HC_PYTHON)
            hc_buffer_puts(out, hc_value_string(hc_value_at(names, i), NULL));
        else
            hc_append_quoted(out, field->name, field->size);
        hc_buffer_puts(out, language == HC_PYTHON ? "=" : ": ");
        const hc_value *target = hc_follow_ref(root, field->schema);
        write_sample(target ? target : field->schema, language, out);
    }
    hc_value_free(names);
    hc_fields_free(&fields);
}

static void write_example(const hc_wrapper *wrapper, hc_language language, hc_buffer *out)
{
    const struct prompt_row *row = &rows[language];
    const char *start = strstr(row->example, row->first_word);
    const char *slot = strstr(start, row->placeholder);
    hc_buffer_printf(out, "\n```%s\n%.*s", row->fence, (int)(slot - start), start);
    write_callee(wrapper, language, out);
    hc_buffer arguments = {0};
    hc_buffer_puts(&arguments, language == HC_PYTHON ? "" : "{");
    write_required_arguments(wrapper->tool, language, &arguments);
    hc_buffer_puts(&arguments, language == HC_PYTHON ? "" : "}");
    if (language == HC_SH)
        hc_buffer_append_shell_word(out, hc_buffer_text(&arguments));
    else
        hc_buffer_printf(out, "(%s)", hc_buffer_text(&arguments));
    hc_buffer_printf(out, "%s```\n", slot + strlen(row->placeholder));
    out->failed |= arguments.failed;
    hc_buffer_free(&arguments);
}

void hc_write_prompt(const hc_wrappers *wrappers, hc_language language, hc_buffer *out)
{
    hc_buffer_puts(out, rows[language].advice);
    if (wrappers->count > 0)
        write_example(&wrappers->items[0], language, out);
    hc_buffer_puts(out, wrappers->count > 0 ? "\nTools:\n" : "\nThere are no tools.\n");
    hc_write_signatures(wrappers, language, out);
}
