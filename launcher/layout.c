#include "launcher/layout.h"

#include <stdlib.h>
#include <string.h>

#include "base/guest_path.h"
#include "base/owner.h"
#include "base/token.h"
#include "shim/language.h"

enum { MAX_NAME_BYTES = 255 };

/* A run's directory is hostcall-ID.OWNER, so it never exists without what hc_gc needs. */
static const char run_prefix[] = "hostcall-";

/* The program lies beside the shim, first on the module path, so it would replace these. */
static const char shadowed_modules[] =
    " host_tools host_tools_bytes host_tools_calls host_tools_extras host_tools_json"
    " host_tools_names host_tools_await host_tools_exit host_tools_run host_tools_source"
    " host_tools_value maf_host_tools"
    " host_tools_images host_tools_imports host_tools_spawn host_tools_syntax"
    " host_tools_arguments host_tools_awaitable host_tools_content"
    /* a session's */
    " host_tools_checkpoint host_tools_descriptors host_tools_fifos host_tools_interpreter"
    " host_tools_link host_tools_member host_tools_monitor host_tools_output host_tools_processes"
    /* imported by the shim, or by what it imports */
    " asyncio atexit collections copyreg enum functools inspect json keyword operator os re"
    " reprlib select struct sys time types typing __future__ _json"
    /* imported as the interpreter starts */
    " abc codecs encodings genericpath io posixpath site sitecustomize stat usercustomize"
    " _bootlocale _collections_abc _sitebuiltins ";

static const char transport_files[] =
    " host_tool_calls launcher.sh relay.sh program_exit_code program_stdout program_stderr"
    " bin node_modules package.json ";

static bool is_listed(const char *list, const char *word, size_t size)
{
    for (const char *at = list; at[1]; at = strchr(at + 1, ' ')) {
        if (strcspn(at + 1, " ") == size && memcmp(at + 1, word, size) == 0)
            return true;
    }
    return false;
}

static hc_status check_program_name(const char *name, hc_error **error)
{
    size_t size = strlen(name);
    if (size == 0 || size > MAX_NAME_BYTES || name[0] == '.' || strchr(name, '/'))
        return hc_fail(error, HC_ERR_INVALID,
                       "the program name \"%s\" must be one file name that starts with no dot",
                       name);
    if (is_listed(transport_files, name, size))
        return hc_fail(error, HC_ERR_INVALID,
                       "the program name \"%s\" is a file of the transport; choose another", name);
    if (is_listed(shadowed_modules, name, strcspn(name, ".")))
        return hc_fail(error, HC_ERR_INVALID,
                       "the program name \"%s\" would shadow a module that the shim or the "
                       "interpreter needs; choose another",
                       name);
    return HC_OK;
}

/* From 1 to 2 TiB, which is 13 digits in bytes, and within the 32 bits of mksh in KiB. */
static void derive_limit_tag(hc_layout *layout)
{
    char digits[9] = {0};
    memcpy(digits, layout->id, sizeof digits - 1);
    layout->tag_kib = (1U << 30) + (uint32_t)(strtoul(digits, NULL, 16) >> 2);
}

void hc_layout_make_tags(hc_layout *layout)
{
    hc_token_make(layout->id, sizeof layout->id);
    hc_token_make(layout->mark, sizeof layout->mark);
    derive_limit_tag(layout);
}

bool hc_layout_recall_tags(hc_layout *layout, const char *name)
{
    if (strncmp(name, run_prefix, sizeof run_prefix - 1) != 0)
        return false;
    const char *id = name + sizeof run_prefix - 1;
    size_t size = strspn(id, "0123456789abcdef");
    if (size != HC_TOKEN_SIZE - 1 || id[size] != '.')
        return false;
    memcpy(layout->id, id, size);
    layout->id[size] = '\0';
    derive_limit_tag(layout);
    return true;
}

static hc_layout *new_layout(const char *parent, hc_language language, const char *program_name)
{
    hc_layout *layout = calloc(1, sizeof *layout);
    if (!layout)
        return NULL;
    layout->language = language;
    hc_layout_make_tags(layout);
    char owner[HC_OWNER_SIZE];
    hc_owner_token(owner);
    layout->run_dir =
        hc_format("%s/%s%s.%s", strcmp(parent, "/") ? parent : "", run_prefix, layout->id, owner);
    const char *run = layout->run_dir ? layout->run_dir : "";
    layout->work_dir = hc_format("%s/work", run);
    layout->tools_dir = hc_format("%s/host_tools", run);
    layout->program_path = hc_format("%s/host_tools/%s", run, program_name);
    layout->shim_path = hc_format("%s/host_tools/%s", run, hc_language_lookup(language)->shim_path);
    if (layout->run_dir && layout->work_dir && layout->tools_dir && layout->program_path &&
        layout->shim_path)
        return layout;
    hc_layout_free(layout);
    return NULL;
}

hc_status hc_guest_run_layout(const char *parent, hc_language language, const char *program_name,
                              hc_layout **layout, hc_error **error)
{
    *layout = NULL;
    const hc_language_info *info = hc_language_lookup(language);
    if (!info || !parent)
        return hc_fail(error, HC_ERR_INVALID, "a layout needs a parent directory and a language");
    if (strchr(parent, ':'))
        return hc_fail(error, HC_ERR_INVALID,
                       "the run's parent \"%s\" holds a colon, which would split a search path",
                       parent);
    if (info->base == HC_JAVASCRIPT && strchr(parent, '\\'))
        return hc_fail(error, HC_ERR_INVALID,
                       "the run's parent \"%s\" holds a backslash, under which Node loads no "
                       "module; choose another work root",
                       parent);
    if (!program_name)
        program_name = info->program_name;

    hc_buffer clean = {0};
    hc_status status = check_program_name(program_name, error);
    if (status == HC_OK)
        status = hc_guest_path_clean(parent, "the run's parent", &clean, error);
    if (status == HC_OK) {
        *layout = new_layout(hc_buffer_text(&clean), language, program_name);
        if (!*layout)
            status = hc_fail_memory(error);
    }
    hc_buffer_free(&clean);
    return status;
}

void hc_layout_free(hc_layout *layout)
{
    if (!layout)
        return;
    free(layout->run_dir);
    free(layout->work_dir);
    free(layout->tools_dir);
    free(layout->program_path);
    free(layout->shim_path);
    free(layout);
}

const char *hc_layout_run_dir(const hc_layout *layout)
{
    return layout->run_dir;
}

const char *hc_layout_work_dir(const hc_layout *layout)
{
    return layout->work_dir;
}

const char *hc_layout_program_path(const hc_layout *layout)
{
    return layout->program_path;
}

const char *hc_layout_shim_path(const hc_layout *layout)
{
    return layout->shim_path;
}
