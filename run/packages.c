/* Finds well-known packages in a guest. The search is an ordinary run, so that it has a program's
 * interpreter and environment. Only names from the lists here reach a prompt, whatever it prints.
 */
#include <string.h>

#include "run/prompt.h"
#include "shim/language.h"

enum { SEARCH_SECONDS = 5 };

extern const char hc_embedded_find_packages_py[], hc_embedded_find_packages_cjs[],
    hc_embedded_find_packages_sh[];

static const char placeholder[] = "NAMES";

static const struct search {
    const char *program; /* prints each name that it finds, with a space on either side */
    const char *title;
    const char *names;
} searches[] = {
    [HC_PYTHON] = {hc_embedded_find_packages_py, "Python packages",
                   "numpy pandas polars pyarrow duckdb scipy sklearn statsmodels sympy networkx "
                   "torch matplotlib seaborn plotly PIL cv2 openpyxl docx pptx pypdf reportlab "
                   "bs4 lxml yaml jinja2 dateutil pydantic requests httpx"},
    [HC_JAVASCRIPT] = {hc_embedded_find_packages_cjs, "Node packages",
                       "lodash zod date-fns dayjs luxon csv-parse papaparse js-yaml yaml cheerio "
                       "exceljs xlsx mathjs d3 sharp axios"},
    [HC_SH] = {hc_embedded_find_packages_sh, "commands",
               "jq yq awk rg sqlite3 bc git curl wget zip unzip python3 node"},
};

static void write_found(const struct search *search, const char *answer, hc_buffer *out)
{
    hc_buffer found = {0};
    for (const char *name = search->names; *name; name += strspn(name, " ")) {
        int size = (int)strcspn(name, " ");
        hc_buffer word = {0};
        hc_buffer_printf(&word, " %.*s ", size, name);
        if (!word.failed && strstr(answer, word.data))
            hc_buffer_printf(&found, "%s%.*s", found.size ? ", " : "", size, name);
        out->failed |= word.failed || found.failed;
        hc_buffer_free(&word);
        name += size;
    }
    if (found.size)
        hc_buffer_printf(out, "Installed %s include: %s.\n", search->title, hc_buffer_text(&found));
    hc_buffer_free(&found);
}

bool hc_write_packages(hc_sandbox *sandbox, const hc_run_options *options, hc_cancel *cancel,
                       hc_buffer *out)
{
    const hc_run_options *defaults = NULL;
    if (hc_run_options_resolve(&defaults, NULL) != HC_OK)
        return false;
    /* The host's files, journal and callbacks are for its own programs. */
    hc_run_options own = *defaults;
    own.language = hc_language_base(options->language);
    own.interpreter = options->interpreter;
    own.environment = options->environment;
    own.channel = options->channel;
    own.timeout = SEARCH_SECONDS;
    bool is_shell = own.language != HC_PYTHON && own.language != HC_JAVASCRIPT;
    const struct search *search = &searches[is_shell ? HC_SH : own.language];

    const char *slot = strstr(search->program, placeholder);
    hc_buffer program = {0};
    hc_buffer_printf(&program, "%.*s%s%s", (int)(slot - search->program), search->program,
                     search->names, slot + strlen(placeholder));
    hc_registry *no_tools = hc_registry_new();
    hc_result *result = NULL;
    bool answered = no_tools && !program.failed &&
                    hc_run_code(sandbox, no_tools, program.data, program.size, &own, cancel,
                                &result, NULL) == HC_OK &&
                    hc_result_exit_code(result) == 0;
    if (answered)
        write_found(search, hc_result_output(result, HC_STDOUT, NULL), out);
    hc_result_free(result);
    hc_registry_free(no_tools);
    hc_buffer_free(&program);
    return answered;
}
