#include "shim/shim.h"

#include <string.h>

#include "base/json.h"
#include "registry/catalog.h"
#include "shim/names.h"
#include "shim/signature.h"

extern const char hc_embedded_host_tools_py[];
extern const char hc_embedded_host_tools_bytes_py[];
extern const char hc_embedded_host_tools_calls_py[];
extern const char hc_embedded_host_tools_extras_py[];
extern const char hc_embedded_host_tools_json_py[];
extern const char hc_embedded_host_tools_names_py[];
extern const char hc_embedded_maf_host_tools_py[];
extern const char hc_embedded_host_tools_cjs[];
extern const char hc_embedded_calls_cjs[];
extern const char hc_embedded_values_cjs[];
extern const char hc_embedded_preload_cjs[];
extern const char hc_embedded_package_json[];
extern const char hc_embedded_host_tools_sh[];
extern const char hc_embedded_show_awk[];

/* A language's shim is a guest file in which a table of the tools replaces a placeholder. The
 * table is ASCII JSON that maps a wrapper's name to its entry, and a server's to such a map. */
typedef struct shim_row {
    const char *source;
    const char *placeholder; /* NULL if the shim needs no table */
    void (*embed)(hc_buffer *source, const hc_buffer *json);
    hc_value *(*entry)(const hc_tool *tool);
    const hc_shim_companion *companions; /* NULL, or ending with a NULL path */
} shim_row;

static hc_value *exact_name(const hc_tool *tool)
{
    return hc_value_new_string(hc_tool_name(tool));
}

/* ASCII JSON is safe in a raw Python string once its apostrophes are JSON escapes. */
static void embed_in_python(hc_buffer *source, const hc_buffer *json)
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

static const hc_shim_companion python_companions[] = {
    {"host_tools_bytes.py", hc_embedded_host_tools_bytes_py},
    {"host_tools_calls.py", hc_embedded_host_tools_calls_py},
    {"host_tools_extras.py", hc_embedded_host_tools_extras_py},
    {"host_tools_json.py", hc_embedded_host_tools_json_py},
    {"host_tools_names.py", hc_embedded_host_tools_names_py},
    {"maf_host_tools.py", hc_embedded_maf_host_tools_py},
    {0},
};

static void embed_in_javascript(hc_buffer *source, const hc_buffer *json)
{
    hc_buffer_putc(source, '\'');
    for (size_t i = 0; i < json->size; i++) {
        if (json->data[i] == '\'' || json->data[i] == '\\')
            hc_buffer_putc(source, '\\');
        hc_buffer_putc(source, json->data[i]);
    }
    hc_buffer_putc(source, '\'');
}

static const hc_shim_companion javascript_companions[] = {
    {"node_modules/host_tools/calls.cjs", hc_embedded_calls_cjs},
    {"node_modules/host_tools/values.cjs", hc_embedded_values_cjs},
    {"node_modules/host_tools/preload.cjs", hc_embedded_preload_cjs},
    {"node_modules/host_tools/package.json", hc_embedded_package_json},
    {0},
};

static const hc_shim_companion sh_companions[] = {
    {"bin/show.awk", hc_embedded_show_awk},
    {0},
};

static const shim_row rows[] = {
    [HC_PYTHON] = {hc_embedded_host_tools_py, "r\"{}\"", embed_in_python, hc_signature_python_entry,
                   python_companions},
    [HC_JAVASCRIPT] = {hc_embedded_host_tools_cjs, "\"{}\"", embed_in_javascript, exact_name,
                       javascript_companions},
    [HC_SH] = {.source = hc_embedded_host_tools_sh, .companions = sh_companions},
};

const hc_shim_companion *hc_shim_companion_at(hc_language language, size_t index)
{
    const hc_shim_companion *companion = rows[language].companions;
    for (; companion && companion->path; companion++)
        if (index-- == 0)
            return companion;
    return NULL;
}

static hc_value *make_table(const shim_row *row, const hc_registry *registry,
                            const hc_value *wrappers)
{
    hc_value *table = hc_value_new_object();
    for (size_t i = 0; table && i < hc_value_count(wrappers); i++) {
        const hc_value *wrapper = hc_value_at(wrappers, i);
        const hc_tool *tool = hc_names_tool(registry, wrapper);
        hc_value *entry = tool ? row->entry(tool) : make_table(row, registry, wrapper);
        if (hc_value_set(table, hc_value_key_at(wrappers, i, NULL), entry) != HC_OK) {
            hc_value_free(table);
            return NULL;
        }
    }
    return table;
}

static hc_status append_table(const hc_registry *registry, hc_language language, hc_buffer *source,
                              hc_error **error)
{
    hc_value *wrappers = hc_names_of_wrappers(registry, language);
    hc_value *table = wrappers ? make_table(&rows[language], registry, wrappers) : NULL;
    hc_buffer json = {0};
    hc_status status = table ? hc_json_write(table, (hc_json_format){.ascii = true}, &json, error)
                             : hc_fail_memory(error);
    if (status == HC_OK)
        rows[language].embed(source, &json);
    hc_buffer_free(&json);
    hc_value_free(table);
    hc_value_free(wrappers);
    return status;
}

hc_status hc_host_tool_shim(hc_registry *registry, hc_language language, char **source,
                            hc_error **error)
{
    *source = NULL;
    if ((size_t)language >= HC_COUNT(rows))
        return hc_fail(error, HC_ERR_INVALID, "%d is not a language", (int)language);
    if (!hc_registry_aggregate(registry))
        return hc_fail_memory(error);
    const shim_row *row = &rows[language];
    const char *rest = row->source;
    hc_buffer text = {0};
    hc_status status = HC_OK;
    if (row->placeholder) {
        const char *slot = strstr(rest, row->placeholder);
        hc_buffer_append(&text, rest, (size_t)(slot - rest));
        status = append_table(registry, language, &text, error);
        rest = slot + strlen(row->placeholder);
    }
    hc_buffer_puts(&text, rest);
    if (status == HC_OK && !(*source = hc_buffer_take(&text, NULL)))
        status = hc_fail_memory(error);
    hc_buffer_free(&text);
    return status;
}
