#include "shim/language.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "shim/generator.h"

static const hc_language_info languages[] = {
    [HC_PYTHON] =
        {
            .name = "python",
            .aliases = (const char *const[]){"py", "python3", NULL},
            .base = HC_PYTHON,
            .interpreter = "python3",
            .program_name = "program.py",
            .shim_path = "host_tools.py",
            .extensions = (const char *const[]){".py", NULL},
            .usage = "`host_tools.TOOL(value, name=value)`",
            .print_example = "print(value)",
            .reads_byte_order_mark = true,
            .reads_crlf = true,
            .generator = &hc_python_generator,
        },
    [HC_JAVASCRIPT] =
        {
            .name = "javascript",
            .aliases = (const char *const[]){"js", "node", "nodejs", NULL},
            .base = HC_JAVASCRIPT,
            .interpreter = "node",
            .program_name = "program.js",
            .shim_path = "node_modules/host_tools/index.cjs",
            .extensions = (const char *const[]){".js", ".mjs", ".cjs", NULL},
            .usage = "`await tools.TOOL({name: value})`",
            .print_example = "console.log(value)",
            .reads_crlf = true,
            .generator = &hc_javascript_generator,
        },
    [HC_SH] =
        {
            .name = "sh",
            .aliases = (const char *const[]){NULL},
            .base = HC_SH,
            .interpreter = "sh",
            .program_name = "program.sh",
            .shim_path = "bin/host_tools",
            .extensions = (const char *const[]){".sh", NULL},
            .usage = "`host_tools TOOL '{\"name\": value}'`",
            .print_example = "echo \"$value\"",
            .generator = &hc_sh_generator,
        },
    [HC_TYPESCRIPT] =
        {
            .name = "typescript",
            .aliases = (const char *const[]){"ts", NULL},
            .base = HC_JAVASCRIPT,
            .interpreter = "node",
            .program_name = "program.ts",
            .shim_path = "node_modules/host_tools/index.cjs",
            .extensions = (const char *const[]){".ts", ".mts", ".cts", NULL},
            .usage = "as javascript",
            .print_example = "console.log(value)",
            .reads_crlf = true,
            .generator = &hc_javascript_generator,
        },
    [HC_BASH] =
        {
            .name = "bash",
            .aliases = (const char *const[]){NULL},
            .base = HC_SH,
            .interpreter = "bash",
            .program_name = "program.sh",
            .shim_path = "bin/host_tools",
            .extensions = (const char *const[]){".bash", NULL},
            .usage = "as sh",
            .print_example = "echo \"$value\"",
            .generator = &hc_sh_generator,
        },
    [HC_SHELL] =
        {
            .name = "shell",
            .aliases = (const char *const[]){NULL},
            .base = HC_SH,
            .interpreter = "bash",
            .fallback_interpreter = "sh",
            .program_name = "program.sh",
            .shim_path = "bin/host_tools",
            .extensions = (const char *const[]){NULL},
            .usage = "as sh",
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

hc_language hc_language_base(hc_language language)
{
    return languages[language].base;
}

bool hc_languages_share_interpreter(hc_language one, hc_language other)
{
    return strcmp(languages[one].interpreter, languages[other].interpreter) == 0;
}

void hc_language_list_names(char names[HC_LANGUAGE_NAMES_BYTES])
{
    names[0] = '\0';
    for (size_t i = 0; i < HC_COUNT(languages); i++) {
        const char *separator = i + 1 < HC_COUNT(languages) ? ", " : " or ";
        size_t used = strlen(names);
        (void)snprintf(names + used, HC_LANGUAGE_NAMES_BYTES - used, "%s%s", i ? separator : "",
                       languages[i].name);
    }
}

static bool is_called(const hc_language_info *info, const char *name)
{
    for (const char *const *alias = info->aliases; *alias; alias++)
        if (strcasecmp(name, *alias) == 0)
            return true;
    return strcasecmp(name, info->name) == 0;
}

hc_status hc_language_parse(const char *name, hc_language *language, hc_error **error)
{
    for (size_t i = 0; i < HC_COUNT(languages); i++) {
        if (is_called(&languages[i], name)) {
            *language = (hc_language)i;
            return HC_OK;
        }
    }
    char names[HC_LANGUAGE_NAMES_BYTES];
    hc_language_list_names(names);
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
