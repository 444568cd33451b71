#include "shim/language.h"

#include <string.h>

#include "base/byte_order_mark.h"
#include "base/utf16.h"

static const hc_language_info languages[] = {
    [HC_PYTHON] = {"python", "python3", "program.py", "host_tools.py"},
    [HC_JAVASCRIPT] = {"javascript", "node", "program.js", "node_modules/host_tools/index.cjs"},
    [HC_SH] = {"sh", "sh", "program.sh", "bin/host_tools"},
};

const hc_language_info *hc_language_lookup(hc_language language)
{
    return (size_t)language < HC_COUNT(languages) ? &languages[language] : NULL;
}

const char *hc_language_name(hc_language language)
{
    const hc_language_info *info = hc_language_lookup(language);
    return info ? info->name : "unknown";
}

hc_status hc_language_parse(const char *name, hc_language *language, hc_error **error)
{
    for (size_t i = 0; i < HC_COUNT(languages); i++) {
        if (strcmp(name, languages[i].name) == 0) {
            *language = (hc_language)i;
            return HC_OK;
        }
    }
    return hc_fail(error, HC_ERR_INVALID, "unknown language \"%s\"; use python, javascript or sh",
                   name);
}

static void append_utf8(hc_language language, const char *code, size_t size, hc_buffer *program)
{
    if (language != HC_PYTHON)
        code = hc_skip_byte_order_mark(code, &size);
    const char *end = code + size;
    /* The first line decides, so that a script with plain line ends keeps a CR that it quotes. */
    const char *newline = memchr(code, '\n', (size_t)(end - code));
    if (language == HC_SH && newline && newline > code && newline[-1] == '\r') {
        for (const char *cr; (cr = memmem(code, (size_t)(end - code), "\r\n", 2)); code = cr + 1)
            hc_buffer_append(program, code, (size_t)(cr - code));
    }
    hc_buffer_append(program, code, (size_t)(end - code));
}

void hc_language_append_program(hc_language language, const char *code, size_t size,
                                hc_buffer *program)
{
    hc_buffer converted = {0};
    if (!hc_convert_utf16(code, size, &converted))
        append_utf8(language, code, size, program);
    else if (converted.failed)
        program->failed = true;
    else
        append_utf8(language, converted.data, converted.size, program);
    hc_buffer_free(&converted);
}
