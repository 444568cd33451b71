/* host_tools.pyi, for type checkers and editors. */
#include <string.h>

#include "shim/generator.h"
#include "shim/signature.h"
#include "shim/text.h"

static const struct {
    const char *module;
    const char *name;
} imports[] = {
    {"builtins", "Exception"},
    {"builtins", "bool"},
    {"builtins", "bytes"},
    {"builtins", "dict"},
    {"builtins", "float"},
    {"builtins", "int"},
    {"builtins", "list"},
    {"builtins", "staticmethod"},
    {"builtins", "str"},
    {"typing", "Any"},
    {"typing", "Literal"},
    {"typing_extensions", "NotRequired"},
    {"typing_extensions", "TypeAlias"},
    {"typing_extensions", "TypedDict"},
};

static bool hides_a_type(const char *name, const hc_buffer *prefix)
{
    if (!name || strncmp(name, hc_buffer_text(prefix), prefix->size) != 0)
        return false;
    for (size_t i = 0; i < HC_COUNT(imports); i++)
        if (strcmp(name + prefix->size, imports[i].name) == 0)
            return true;
    return strncmp(name + prefix->size, "_T", 2) == 0;
}

/* A tool named `list` would hide that type in the stub file, so then every type is imported under
 * a prefix. Otherwise the prefix is empty. */
static void choose_prefix(const hc_wrappers *wrappers, hc_buffer *prefix)
{
    for (size_t i = 0; i < wrappers->count && !prefix->failed;) {
        const hc_wrapper *wrapper = &wrappers->items[i++];
        if (hides_a_type(wrapper->name, prefix) || hides_a_type(wrapper->server, prefix)) {
            hc_buffer_puts(prefix, "t_");
            i = 0;
        }
    }
}

static void write_imports(const hc_buffer *prefix, hc_buffer *out)
{
    out->failed |= prefix->failed;
    for (size_t i = 0; i < HC_COUNT(imports); i++) {
        if (prefix->size)
            hc_buffer_printf(out, "from %s import %s as %s%s\n", imports[i].module, imports[i].name,
                             prefix->data, imports[i].name);
        else if (strcmp(imports[i].module, "builtins") != 0)
            hc_buffer_printf(out, "from %s import %s\n", imports[i].module, imports[i].name);
    }
}

/* The last `depth` levels of this are a margin. */
static const char *margin(size_t depth)
{
    static const char spaces[] = "            ";
    return spaces + sizeof spaces - 1 - 4 * depth;
}

static void write_function(hc_types *types, const hc_wrappers *wrappers, size_t index,
                           const hc_buffer *signature, bool is_async, hc_buffer *out)
{
    const hc_wrapper *wrapper = &wrappers->items[index];
    size_t depth = (size_t)is_async + (wrapper->server != NULL);
    if (hc_wrapper_opens_server(wrappers, index))
        hc_buffer_printf(out, "\n%sclass %s:\n", margin(depth - 1), wrapper->server);
    if (depth)
        hc_buffer_printf(out, "%s@%sstaticmethod\n", margin(depth), types->prefix);
    hc_buffer_printf(out, "%s%sdef %s", margin(depth), is_async ? "async " : "", wrapper->name);
    hc_append_buffer(out, signature);
    hc_buffer about = {0};
    hc_signature_document(types, wrapper->tool, &about);
    hc_buffer_printf(out, about.size ? ":\n%s\"\"\"\n" : ": ...\n%.0s", margin(depth + 1));
    hc_append_prose(out, HC_PROSE_DOCSTRING, margin(depth + 1), &about);
    if (about.size)
        hc_buffer_printf(out, "%s\"\"\"\n", margin(depth + 1));
    hc_buffer_free(&about);
}

/* Appends `part` and frees it. */
static void move_into(hc_buffer *out, hc_buffer *part)
{
    hc_append_buffer(out, part);
    hc_buffer_free(part);
}

void hc_write_pyi(const hc_wrappers *wrappers, hc_buffer *out)
{
    static const char call[] = "def call(name: $str, /, **arguments: $Any) -> $Any: ...\n";
    hc_buffer prefix = {0};
    hc_buffer plain = {0};
    hc_buffer awaited = {0};
    choose_prefix(wrappers, &prefix);
    hc_types types = {.notation = HC_NOTATION_PYI, .prefix = hc_buffer_text(&prefix)};
    hc_types_put(&types, &plain, "\nclass HostToolError($Exception):\n    code: $str\n\n");
    hc_types_put(&types, &plain, call);
    hc_types_put(&types, &awaited, "\nclass aio:\n    @$staticmethod\n    async ");
    hc_types_put(&types, &awaited, call);
    for (size_t i = 0; i < wrappers->count; i++) {
        hc_buffer signature = {0};
        hc_signature_write(&types, wrappers->items[i].tool, &signature);
        write_function(&types, wrappers, i, &signature, false, &plain);
        write_function(&types, wrappers, i, &signature, true, &awaited);
        hc_buffer_free(&signature);
    }
    write_imports(&prefix, out);
    hc_buffer_puts(out, types.declarations.size ? "\n" : "");
    move_into(out, &types.declarations);
    move_into(out, &plain);
    move_into(out, &awaited);
    hc_buffer_free(&prefix);
}
