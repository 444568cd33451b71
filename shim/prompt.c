#include "shim/prompt.h"

#include <string.h>

#include "registry/catalog.h"
#include "shim/signature.h"
#include "shim/text.h"

static void write_callee(const hc_wrapper *wrapper, const hc_generator *generator, hc_buffer *out)
{
    hc_buffer_puts(out, generator->prompt.module);
    if (generator->prompt.style == HC_CALL_COMMAND) {
        hc_buffer_putc(out, ' ');
        hc_buffer_append_shell_word(out, hc_tool_name(wrapper->tool));
        hc_buffer_putc(out, ' ');
        return;
    }
    if (wrapper->server)
        hc_buffer_printf(out, ".%s", wrapper->server);
    hc_buffer_printf(out, ".%s", wrapper->name);
}

void hc_write_signatures(const hc_wrappers *wrappers, const hc_generator *generator, hc_buffer *out)
{
    hc_types types = {.notation = generator->prompt.notation, .prefix = ""};
    for (size_t i = 0; i < wrappers->count; i++) {
        hc_buffer about = {0};
        write_callee(&wrappers->items[i], generator, out);
        hc_signature_write(&types, wrappers->items[i].tool, out);
        hc_buffer_putc(out, '\n');
        hc_signature_document(&types, wrappers->items[i].tool, &about);
        hc_append_prose(out, HC_PROSE_PLAIN, "    ", &about);
        hc_append_prose(out, HC_PROSE_PLAIN, "    ", &types.declarations);
        hc_buffer_free(&about);
        hc_buffer_free(&types.declarations);
    }
}

/* A value that the schema itself offers is the likeliest to pass its checks. */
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

static void write_required_arguments(const hc_tool *tool, const hc_generator *generator,
                                     hc_buffer *out)
{
    const hc_value *root = hc_tool_input_schema(tool);
    hc_fields fields = hc_fields_of(root, root);
    hc_value *names = hc_signature_parameter_names(&fields);
    bool keywords = generator->prompt.style == HC_CALL_KEYWORDS;
    const char *separator = "";
    out->failed |= !names;
    for (size_t i = 0; names && i < fields.count; i++) {
        const hc_field *field = &fields.items[i];
        if (!field->required)
            continue;
        hc_buffer_puts(out, separator);
        separator = ", ";
        if (keywords)
            hc_buffer_puts(out, hc_value_string(hc_value_at(names, i), NULL));
        else
            hc_append_quoted(out, field->name, field->size);
        hc_buffer_puts(out, keywords ? "=" : ": ");
        const hc_value *target = hc_follow_ref(root, field->schema);
        write_sample(target ? target : field->schema, generator->syntax, out);
    }
    hc_value_free(names);
    hc_fields_free(&fields);
}

static void write_example(const hc_wrapper *wrapper, const hc_generator *generator, hc_buffer *out)
{
    const char *start = strstr(generator->prompt.example, generator->prompt.first_word);
    const char *slot = strstr(start, generator->prompt.placeholder);
    hc_buffer_printf(out, "\n```%s\n%.*s", generator->prompt.fence, (int)(slot - start), start);
    write_callee(wrapper, generator, out);
    bool keywords = generator->prompt.style == HC_CALL_KEYWORDS;
    hc_buffer arguments = {0};
    hc_buffer_puts(&arguments, keywords ? "" : "{");
    write_required_arguments(wrapper->tool, generator, &arguments);
    hc_buffer_puts(&arguments, keywords ? "" : "}");
    if (generator->prompt.style == HC_CALL_COMMAND)
        hc_buffer_append_shell_word(out, hc_buffer_text(&arguments));
    else
        hc_buffer_printf(out, "(%s)", hc_buffer_text(&arguments));
    hc_buffer_printf(out, "%s```\n", slot + strlen(generator->prompt.placeholder));
    out->failed |= arguments.failed;
    hc_buffer_free(&arguments);
}

void hc_write_prompt(const hc_wrappers *wrappers, const hc_generator *generator, hc_buffer *out)
{
    hc_buffer_puts(out, generator->prompt.advice);
    if (wrappers->count > 0)
        write_example(&wrappers->items[0], generator, out);
    hc_buffer_puts(out, wrappers->count > 0 ? "\nTools:\n" : "\nThere are no tools.\n");
    hc_write_signatures(wrappers, generator, out);
}
