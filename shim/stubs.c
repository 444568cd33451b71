/* Lists a registry's wrappers for the writers of declarations and prompts. */
#include <hostcall/stubs.h>
#include <stdlib.h>
#include <string.h>

#include "registry/catalog.h"
#include "shim/language.h"
#include "shim/names.h"
#include "shim/prompt.h"

enum { ALL_INSTRUCTION_BYTES = 8192 };

static void list_level(const hc_registry *registry, const hc_value *level, const char *server,
                       const hc_tool *only, hc_wrappers *wrappers)
{
    for (size_t i = 0; i < hc_value_count(level); i++) {
        const char *name = hc_value_key_at(level, i, NULL);
        const hc_tool *tool = hc_names_tool(registry, hc_value_at(level, i));
        if (!tool)
            list_level(registry, hc_value_at(level, i), name, only, wrappers);
        else if (!only || tool == only)
            wrappers->items[wrappers->count++] = (hc_wrapper){tool, server, name};
    }
}

typedef void (*writer_fn)(const hc_wrappers *, const hc_generator *, hc_buffer *);

static void write_declarations(const hc_wrappers *wrappers, const hc_generator *generator,
                               hc_buffer *out)
{
    generator->write_declarations(wrappers, out);
}

static void write_instructions(const hc_wrapper *wrappers, size_t count, hc_buffer *out)
{
    hc_buffer all = {0};
    for (size_t i = 0; i < count && all.size < ALL_INSTRUCTION_BYTES; i++) {
        const char *lines = hc_tool_instructions(wrappers[i].tool);
        if (lines && !strstr(hc_buffer_text(&all), lines))
            hc_buffer_puts(&all, lines);
    }
    if (all.size)
        hc_buffer_printf(out, "\n%s", hc_buffer_text(&all));
    out->failed |= all.failed;
    hc_buffer_free(&all);
}

static void write_prompt(const hc_wrappers *wrappers, const hc_generator *generator, hc_buffer *out)
{
    hc_write_prompt(wrappers, generator, out);
    write_instructions(wrappers->items, wrappers->count, out);
}

static void write_tools(const hc_registry *registry, const hc_generator *generator,
                        const hc_tool *only, writer_fn writer, hc_buffer *out)
{
    hc_value *names = hc_names_of_wrappers(registry, generator->syntax);
    hc_wrappers wrappers = {calloc(hc_registry_count(registry) + 1, sizeof(hc_wrapper)), 0};
    if (names && wrappers.items) {
        list_level(registry, names, NULL, only, &wrappers);
        writer(&wrappers, generator, out);
    } else {
        out->failed = true;
    }
    free(wrappers.items);
    hc_value_free(names);
}

void hc_registry_write_overview(const hc_registry *registry, hc_language language, hc_buffer *out)
{
    write_tools(registry, hc_language_lookup(language)->generator, NULL, hc_write_overview, out);
}

size_t hc_registry_write_signatures(const hc_registry *registry, hc_language language,
                                    const hc_tool *const *tools, size_t count, size_t enough,
                                    hc_buffer *out)
{
    const hc_generator *generator = hc_language_lookup(language)->generator;
    hc_value *names = hc_names_of_wrappers(registry, generator->syntax);
    hc_wrappers wrappers = {calloc(count + 1, sizeof(hc_wrapper)), 0};
    out->failed |= !names || !wrappers.items;
    for (size_t i = 0; !out->failed && i < count; i++)
        list_level(registry, names, NULL, tools[i], &wrappers);
    size_t shown = hc_write_signatures_until(&wrappers, generator, enough, out);
    write_instructions(wrappers.items, shown, out);
    free(wrappers.items);
    hc_value_free(names);
    return shown;
}

hc_status hc_registry_stubs(hc_registry *registry, hc_language language, hc_stub_format format,
                            const char *only, char **text, hc_error **error)
{
    *text = NULL;
    const hc_language_info *info = hc_language_lookup(language);
    if (!info || (unsigned)format > HC_STUB_SIGNATURES)
        return hc_fail(error, HC_ERR_INVALID, "pass an hc_language and an hc_stub_format");
    if (!info->generator->write_declarations && format == HC_STUB_DECLARATIONS)
        return hc_fail(error, HC_ERR_INVALID, "%s has no type declarations; ask for the prompt",
                       info->name);
    const hc_tool *chosen = NULL;
    hc_status status = hc_registry_choose(registry, only, &chosen, error);
    if (status != HC_OK)
        return status;
    static const writer_fn writers[] = {
        [HC_STUB_DECLARATIONS] = write_declarations,
        [HC_STUB_PROMPT] = write_prompt,
        [HC_STUB_SIGNATURES] = hc_write_signatures,
    };
    hc_buffer out = {0};
    write_tools(registry, info->generator, chosen, writers[format], &out);
    *text = hc_buffer_take(&out, NULL);
    return *text ? HC_OK : hc_fail_memory(error);
}
