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
    {"builtins", "tuple"},
    {"typing", "Any"},
    {"typing", "Literal"},
    {"typing", "overload"},
    {"typing_extensions", "NotRequired"},
    {"typing_extensions", "TypeAlias"},
    {"typing_extensions", "TypedDict"},
    {"typing_extensions", "Unpack"},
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

typedef enum form { SOLE, FIRST_OVERLOAD, SECOND_OVERLOAD } form;

static void write_function(hc_types *types, const hc_wrappers *wrappers, size_t index,
                           const hc_buffer *signature, form which, bool is_async, hc_buffer *out)
{
    const hc_wrapper *wrapper = &wrappers->items[index];
    size_t depth = (size_t)is_async + (wrapper->server != NULL);
    if (which != SECOND_OVERLOAD && hc_wrapper_opens_server(wrappers, index))
        hc_buffer_printf(out, "\n%sclass %s:\n", margin(depth - 1), wrapper->server);
    if (which != SOLE)
        hc_buffer_printf(out, "%s@%soverload\n", margin(depth), types->prefix);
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

static void write_both(hc_types *types, const hc_wrappers *wrappers, size_t index, form which,
                       hc_buffer *plain, hc_buffer *awaited)
{
    const hc_tool *tool = wrappers->items[index].tool;
    hc_buffer signature = {0};
    if (which == SOLE)
        hc_signature_write(types, tool, &signature);
    else
        hc_signature_write_overload(types, tool, which == FIRST_OVERLOAD, &signature);
    write_function(types, wrappers, index, &signature, which, false, plain);
    write_function(types, wrappers, index, &signature, which, true, awaited);
    hc_buffer_free(&signature);
}

/* Appends `part` and frees it. */
static void move_into(hc_buffer *out, hc_buffer *part)
{
    hc_append_buffer(out, part);
    hc_buffer_free(part);
}

void hc_write_pyi(const hc_wrappers *wrappers, hc_buffer *out)
{
    static const char call[] =
        "def call(name: $str, arguments: $dict[$str, $Any] = ..., /, **more: $Any) -> $Any: ...\n";
    hc_buffer prefix = {0};
    hc_buffer plain = {0};
    hc_buffer awaited = {0};
    choose_prefix(wrappers, &prefix);
    hc_types types = {.notation = HC_NOTATION_PYI,
                      .prefix = hc_buffer_text(&prefix),
                      .sharing = HC_SHARING_BY_SHAPE};
    hc_types_put(&types, &plain,
                 "\nclass HostToolError($Exception):\n    code: $str\n    data: $Any\n\n");
    hc_types_put(&types, &plain, call);
    hc_types_put(&types, &awaited, "\nclass aio:\n    @$staticmethod\n    async ");
    hc_types_put(&types, &awaited, call);
    for (size_t i = 0; i < wrappers->count; i++) {
        bool is_overloaded = hc_signature_needs_overloads(wrappers->items[i].tool, &out->failed);
        write_both(&types, wrappers, i, is_overloaded ? FIRST_OVERLOAD : SOLE, &plain, &awaited);
        if (is_overloaded)
            write_both(&types, wrappers, i, SECOND_OVERLOAD, &plain, &awaited);
    }
    write_imports(&prefix, out);
    hc_buffer_puts(out, types.declarations.size ? "\n" : "");
    move_into(out, &types.declarations);
    move_into(out, &plain);
    move_into(out, &awaited);
    hc_types_free(&types);
    hc_buffer_free(&prefix);
}
