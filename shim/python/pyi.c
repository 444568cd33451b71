/* host_tools.pyi and host_tools.d.ts */
#include <string.h>

#include "shim/signature.h"
#include "shim/stubs.h"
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

/* Empty unless a tool has a name such as `list`. */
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

static bool opens_server(const hc_wrappers *wrappers, size_t index)
{
    const char *server = wrappers->items[index].server;
    return server && (index == 0 || wrappers->items[index - 1].server != server);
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
    if (opens_server(wrappers, index))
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
static void pour(hc_buffer *out, hc_buffer *part)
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
    pour(out, &types.declarations);
    pour(out, &plain);
    pour(out, &awaited);
    hc_buffer_free(&prefix);
}

static void write_method(hc_types *types, const hc_wrapper *wrapper, hc_buffer *out)
{
    const char *indent = margin(wrapper->server ? 2 : 1);
    hc_buffer about = {0};
    hc_signature_document(types, wrapper->tool, &about);
    if (about.size)
        hc_buffer_printf(out, "%s/**\n", indent);
    hc_append_prose(out, HC_PROSE_COMMENT, wrapper->server ? "         * " : "     * ", &about);
    if (about.size)
        hc_buffer_printf(out, "%s */\n", indent);
    hc_buffer_printf(out, "%s%s", indent, wrapper->name);
    hc_signature_write(types, wrapper->tool, out);
    hc_buffer_puts(out, ";\n");
    hc_buffer_free(&about);
}

void hc_write_dts(const hc_wrappers *wrappers, hc_buffer *out)
{
    hc_types types = {.notation = HC_NOTATION_TYPESCRIPT, .prefix = ""};
    hc_buffer_puts(out, "declare module \"host_tools\" {\n"
                        "  export class HostToolError extends Error { code: string }\n"
                        "  const tools: {\n"
                        "    HostToolError: typeof HostToolError;\n"
                        "    call(name: string, args?: object): Promise<any>;\n");
    for (size_t i = 0; i < wrappers->count; i++) {
        const hc_wrapper *wrapper = &wrappers->items[i];
        if (opens_server(wrappers, i))
            hc_buffer_printf(out, "    %s: {\n", wrapper->server);
        write_method(&types, wrapper, out);
        if (wrapper->server && (i + 1 == wrappers->count || wrapper[1].server != wrapper->server))
            hc_buffer_puts(out, "    };\n");
    }
    hc_buffer_puts(out, "  };\n  export default tools;\n");
    hc_append_prose(out, HC_PROSE_PLAIN, "  ", &types.declarations);
    hc_buffer_puts(out, "}\n");
    hc_buffer_free(&types.declarations);
}
