#include "launcher/language.h"

#include <string.h>

#include "base/buffer.h"

static const hc_language_info languages[] = {
    [HC_PYTHON] = {"python", "python3", "program.py", "host_tools.py"},
    [HC_JAVASCRIPT] = {"javascript", "node", "program.mjs", "node_modules/host_tools/index.js"},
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
