#include "shim/prompt.h"

#include <inttypes.h>
#include <string.h>

#include "registry/catalog.h"
#include "registry/tool.h"
#include "shim/signature.h"
#include "shim/text.h"

enum { MAX_NAMES_BYTES = 800, MAX_RULE_BYTES = 200, NAME_BYTES = 64 };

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

size_t hc_write_signatures_until(const hc_wrappers *wrappers, const hc_generator *generator,
                                 size_t enough, hc_buffer *out)
{
    hc_types types = {.notation = generator->prompt.notation, .prefix = ""};
    for (size_t i = 0; i < wrappers->count; i++)
        out->failed |= !hc_signature_survey(&types, wrappers->items[i].tool);
    size_t shown = 0;
    for (; shown < wrappers->count && out->size < enough; shown++) {
        hc_buffer entry = {0};
        write_callee(&wrappers->items[shown], generator, &entry);
        hc_signature_write_entry(&types, wrappers->items[shown].tool, &entry);
        hc_append_abridged(out, hc_buffer_text(&entry), entry.size,
                           enough == SIZE_MAX ? entry.size : HC_MAX_SIGNATURE_BYTES);
        out->failed |= entry.failed;
        hc_buffer_free(&entry);
    }
    hc_types_free(&types);
    return shown;
}

void hc_write_signatures(const hc_wrappers *wrappers, const hc_generator *generator, hc_buffer *out)
{
    hc_write_signatures_until(wrappers, generator, SIZE_MAX, out);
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
        const hc_value *schema = target ? target : field->schema;
        const hc_value *first_branch = hc_value_at(hc_value_get(schema, "anyOf"), 0);
        if (first_branch && !hc_value_get(schema, "type")) {
            target = hc_follow_ref(root, first_branch);
            schema = target ? target : first_branch;
        }
        write_sample(schema, generator->syntax, out);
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

/* As a program spells it. With `whole_server`, SERVER.TOOL is written as SERVER.*. */
static void write_name(const hc_wrapper *wrapper, const hc_generator *generator, bool whole_server,
                       hc_buffer *out)
{
    const char *server = wrapper->server;
    const char *name = wrapper->name;
    size_t server_size = server ? strlen(server) : 0;
    if (generator->prompt.style == HC_CALL_COMMAND) {
        name = hc_tool_name(wrapper->tool);
        if (server) {
            server = name;
            server_size = strcspn(server, ".");
            name += server_size + 1;
        }
    }
    hc_buffer_putc(out, ' ');
    if (server) {
        hc_buffer_append_printable(out, server, server_size, NAME_BYTES);
        hc_buffer_putc(out, '.');
        name = whole_server ? "*" : name;
    }
    hc_buffer_append_printable(out, name, strlen(name), NAME_BYTES);
}

static bool is_serial(const hc_tool *tool)
{
    return !tool->concurrent;
}

static bool has_call_cap(const hc_tool *tool)
{
    return tool->max_calls > 0;
}

static bool is_from_server(const hc_tool *tool)
{
    return tool->lenient_schema;
}

static size_t count_tools(const hc_wrappers *wrappers, bool (*applies)(const hc_tool *))
{
    size_t count = 0;
    for (size_t i = 0; i < wrappers->count; i++)
        count += applies(wrappers->items[i].tool);
    return count;
}

/* A line that names the tools to which a rule applies, if there are any. */
static void write_rule(const hc_wrappers *wrappers, const hc_generator *generator, const char *rule,
                       bool (*applies)(const hc_tool *), hc_buffer *out)
{
    size_t left = count_tools(wrappers, applies);
    if (left == 0)
        return;
    hc_buffer_puts(out, rule);
    size_t end = out->size + MAX_RULE_BYTES;
    for (size_t i = 0; i < wrappers->count && out->size < end; i++) {
        const hc_wrapper *wrapper = &wrappers->items[i];
        if (!applies(wrapper->tool))
            continue;
        write_name(wrapper, generator, false, out);
        if (applies == has_call_cap)
            hc_buffer_printf(out, " (%" PRIu64 ")", wrapper->tool->max_calls);
        left--;
    }
    if (left > 0)
        hc_buffer_printf(out, " and %zu more", left);
    hc_buffer_putc(out, '\n');
}

static void write_rules(const hc_wrappers *wrappers, const hc_generator *generator, hc_buffer *out)
{
    if (count_tools(wrappers, is_from_server) > 0)
        hc_buffer_puts(out, generator->prompt.content_advice);
    if (wrappers->count > 1 && count_tools(wrappers, is_serial) == wrappers->count)
        hc_buffer_puts(out, "Each tool runs one call at a time.\n");
    else
        write_rule(wrappers, generator, "These run one call at a time:", is_serial, out);
    write_rule(wrappers, generator, "Most calls per program:", has_call_cap, out);
}

void hc_write_overview(const hc_wrappers *wrappers, const hc_generator *generator, hc_buffer *out)
{
    hc_buffer_printf(out, "There are %zu tools, among them:", wrappers->count);
    /* Servers come first, and each as one name, so that no crowd of tools hides one. */
    size_t end = out->size + MAX_NAMES_BYTES;
    for (size_t i = 0; i < wrappers->count && out->size < end; i++)
        if (hc_wrapper_opens_server(wrappers, i))
            write_name(&wrappers->items[i], generator, true, out);
    for (size_t i = 0; i < wrappers->count && out->size < end; i++)
        if (!wrappers->items[i].server)
            write_name(&wrappers->items[i], generator, true, out);
    hc_buffer_putc(out, '\n');
    write_rules(wrappers, generator, out);
}

void hc_write_prompt(const hc_wrappers *wrappers, const hc_generator *generator, hc_buffer *out)
{
    hc_buffer_puts(out, generator->prompt.advice);
    write_rules(wrappers, generator, out);
    if (wrappers->count > 0)
        write_example(&wrappers->items[0], generator, out);
    hc_buffer_puts(out, wrappers->count > 0 ? "\nTools:\n" : "\nThere are no tools.\n");
    hc_write_signatures(wrappers, generator, out);
}
