#include "shim/shim.h"

#include <string.h>

#include "base/json.h"
#include "registry/catalog.h"
#include "shim/generator.h"
#include "shim/language.h"
#include "shim/names.h"

const hc_shim_companion *hc_shim_companion_at(hc_language language, size_t index)
{
    const hc_shim_companion *companion = hc_language_lookup(language)->generator->shim.companions;
    for (; companion->path; companion++)
        if (index-- == 0)
            return companion;
    return NULL;
}

const hc_shim_companion *hc_shim_session_files(hc_language language)
{
    return hc_language_lookup(language)->generator->shim.session_files;
}

static hc_value *make_table(const hc_generator *generator, const hc_registry *registry,
                            const hc_value *wrappers)
{
    hc_value *table = hc_value_new_object();
    for (size_t i = 0; table && i < hc_value_count(wrappers); i++) {
        const hc_value *wrapper = hc_value_at(wrappers, i);
        const hc_tool *tool = hc_names_tool(registry, wrapper);
        hc_value *entry =
            tool ? generator->shim.entry(tool) : make_table(generator, registry, wrapper);
        if (hc_value_set(table, hc_value_key_at(wrappers, i, NULL), entry) != HC_OK) {
            hc_value_free(table);
            return NULL;
        }
    }
    return table;
}

hc_status hc_shim_table(const hc_registry *registry, hc_language language, hc_buffer *json,
                        hc_error **error)
{
    const hc_generator *generator = hc_language_lookup(language)->generator;
    hc_value *wrappers = hc_names_of_wrappers(registry, generator->syntax);
    hc_value *table = wrappers ? make_table(generator, registry, wrappers) : NULL;
    hc_status status = table ? hc_json_write(table, (hc_json_format){.ascii = true}, json, error)
                             : hc_fail_memory(error);
    hc_value_free(table);
    hc_value_free(wrappers);
    return status;
}

hc_status hc_host_tool_shim(hc_registry *registry, hc_language language, char **source,
                            hc_error **error)
{
    *source = NULL;
    const hc_language_info *info = hc_language_lookup(language);
    if (!info)
        return hc_fail(error, HC_ERR_INVALID, "%d is not a language", (int)language);
    if (!hc_registry_aggregate(registry))
        return hc_fail_memory(error);
    const hc_generator *generator = info->generator;
    const char *rest = generator->shim.source;
    hc_buffer text = {0};
    hc_status status = HC_OK;
    if (generator->shim.placeholder) {
        const char *slot = strstr(rest, generator->shim.placeholder);
        hc_buffer_append(&text, rest, (size_t)(slot - rest));
        hc_buffer json = {0};
        status = hc_shim_table(registry, language, &json, error);
        if (status == HC_OK)
            generator->shim.embed(&text, &json);
        hc_buffer_free(&json);
        rest = slot + strlen(generator->shim.placeholder);
    }
    hc_buffer_puts(&text, rest);
    if (status == HC_OK && !(*source = hc_buffer_take(&text, NULL)))
        status = hc_fail_memory(error);
    hc_buffer_free(&text);
    return status;
}
