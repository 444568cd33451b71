#include "shim/language.h"

#include <stdio.h>
#include <string.h>

#include "base/byte_order_mark.h"
#include "base/utf16.h"
#include "shim/generator.h"

enum { NAMES_BYTES = 128 };

static const hc_language_info languages[] = {
    [HC_PYTHON] =
        {
            .name = "python",
            .interpreter = "python3",
            .program_name = "program.py",
            .shim_path = "host_tools.py",
            .extensions = (const char *const[]){".py", NULL},
            .usage = "`import host_tools`, then `host_tools.TOOL(name=value)`",
            .print_example = "print(value)",
            .reads_byte_order_mark = true,
            .reads_crlf = true,
            .generator = &hc_python_generator,
        },
    [HC_JAVASCRIPT] =
        {
            .name = "javascript",
            .interpreter = "node",
            .program_name = "program.js",
            .shim_path = "node_modules/host_tools/index.cjs",
            .extensions = (const char *const[]){".js", ".mjs", ".cjs", NULL},
            .usage = "`import tools from \"host_tools\"`, then `await tools.TOOL({name: value})`",
            .print_example = "console.log(value)",
            .reads_crlf = true,
            .generator = &hc_javascript_generator,
        },
    [HC_SH] =
        {
            .name = "sh",
            .interpreter = "sh",
            .program_name = "program.sh",
            .shim_path = "bin/host_tools",
            .extensions = (const char *const[]){".sh", NULL},
            .usage = "`host_tools TOOL '{\"name\": value}'`",
            .print_example = "echo \"$value\"",
            .generator = &hc_sh_generator,
        },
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
    char names[NAMES_BYTES] = "";
    for (size_t i = 0; i < HC_COUNT(languages); i++) {
        const char *separator = i + 1 < HC_COUNT(languages) ? ", " : " or ";
        size_t used = strlen(names);
        (void)snprintf(names + used, sizeof names - used, "%s%s", i ? separator : "",
                       languages[i].name);
    }
    return hc_fail(error, HC_ERR_INVALID, "unknown language \"%s\"; use %s", name, names);
}

bool hc_language_of_file(const char *path, hc_language *language)
{
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < HC_COUNT(languages); i++) {
        for (const char *const *extension = languages[i].extensions; *extension; extension++) {
            if (strcmp(dot, *extension) == 0) {
                *language = (hc_language)i;
                return true;
            }
        }
    }
    return false;
}

static void append_utf8(hc_language language, const char *code, size_t size, hc_buffer *program)
{
    if (!languages[language].reads_byte_order_mark)
        code = hc_skip_byte_order_mark(code, &size);
    const char *end = code + size;
    /* The first line decides, so that a script with plain line ends keeps a CR that it quotes. */
    const char *newline = memchr(code, '\n', (size_t)(end - code));
    if (!languages[language].reads_crlf && newline && newline > code && newline[-1] == '\r') {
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
