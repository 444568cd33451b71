#include "shim/shim.h"

#include <string.h>

#include "base/json.h"
#include "registry/catalog.h"

extern const char hc_guest_host_tools_py[];
extern const char hc_guest_maf_host_tools_py[];

static const char table_placeholder[] = "r\"{}\"";

const hc_shim_companion *hc_shim_companion_at(hc_language language, size_t index)
{
    static const hc_shim_companion alias = {"maf_host_tools.py", hc_guest_maf_host_tools_py};
    return language == HC_PYTHON && index == 0 ? &alias : NULL;
}

static hc_status write_table(const hc_registry *registry, hc_buffer *json, hc_error **error)
{
    hc_value *names = hc_value_new_object();
    hc_status status = names ? HC_OK : HC_ERR_NO_MEMORY;
    for (size_t i = 0; i < hc_registry_count(registry) && status == HC_OK; i++) {
        const char *name = hc_tool_name(hc_registry_at(registry, i));
        status = hc_value_set(names, name, hc_value_new_string(name));
    }
    status = status == HC_OK ? hc_json_write(names, (hc_json_format){.ascii = true}, json, error)
                             : hc_fail_memory(error);
    hc_value_free(names);
    return status;
}

/* ASCII JSON is safe in a raw Python string once its apostrophes are JSON escapes. */
static void append_raw_string(hc_buffer *source, const hc_buffer *json)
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

hc_status hc_host_tool_shim(hc_registry *registry, hc_language language, char **source,
                            hc_error **error)
{
    *source = NULL;
    if (language != HC_PYTHON)
        return hc_fail(error, HC_ERR_INVALID, "%d is not a language", (int)language);
    if (!hc_registry_aggregate(registry))
        return hc_fail_memory(error);
    hc_buffer table = {0};
    hc_status status = write_table(registry, &table, error);
    if (status == HC_OK) {
        const char *slot = strstr(hc_guest_host_tools_py, table_placeholder);
        hc_buffer text = {0};
        hc_buffer_append(&text, hc_guest_host_tools_py, (size_t)(slot - hc_guest_host_tools_py));
        append_raw_string(&text, &table);
        hc_buffer_puts(&text, slot + strlen(table_placeholder));
        *source = hc_buffer_take(&text, NULL);
        if (!*source)
            status = hc_fail_memory(error);
    }
    hc_buffer_free(&table);
    return status;
}
