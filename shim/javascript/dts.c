/* host_tools.d.ts, for type checkers and editors. */
#include "shim/generator.h"
#include "shim/signature.h"
#include "shim/text.h"

static void write_method(hc_types *types, const hc_wrapper *wrapper, hc_buffer *out)
{
    const char *indent = wrapper->server ? "        " : "    ";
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
    for (size_t i = 0; i < wrappers->count; i++)
        out->failed |= !hc_signature_survey(&types, wrappers->items[i].tool);
    hc_buffer_puts(out, "declare module \"host_tools\" {\n"
                        "  export class HostToolError extends Error { code: string; data?: any }\n"
                        "  const tools: {\n"
                        "    HostToolError: typeof HostToolError;\n"
                        "    call(name: string, args?: object): Promise<any>;\n");
    for (size_t i = 0; i < wrappers->count; i++) {
        const hc_wrapper *wrapper = &wrappers->items[i];
        if (hc_wrapper_opens_server(wrappers, i))
            hc_buffer_printf(out, "    %s: {\n", wrapper->server);
        write_method(&types, wrapper, out);
        if (wrapper->server && (i + 1 == wrappers->count || wrapper[1].server != wrapper->server))
            hc_buffer_puts(out, "    };\n");
    }
    hc_buffer_puts(out, "  };\n  export default tools;\n");
    hc_append_prose(out, HC_PROSE_PLAIN, "  ", &types.declarations);
    hc_buffer_puts(out, "}\n");
    hc_types_free(&types);
}
