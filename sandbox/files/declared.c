#include "sandbox/files/declared.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

hc_outputs *hc_outputs_new(void)
{
    return calloc(1, sizeof(hc_outputs));
}

static void clear_output(hc_declared_output *output)
{
    free(output->path);
    free(output->name);
    free(output->media_type);
}

void hc_outputs_clear(hc_outputs *outputs)
{
    for (size_t i = 0; i < outputs->count; i++)
        clear_output(&outputs->items[i]);
    free(outputs->items);
    hc_name_tree_clear(&outputs->landing_names);
    *outputs = (hc_outputs){0};
}

void hc_outputs_free(hc_outputs *outputs)
{
    if (outputs)
        hc_outputs_clear(outputs);
    free(outputs);
}

static hc_status check_declaration(const char *path, const char *name, unsigned flags,
                                   hc_error **error)
{
    hc_status status = hc_check_artifact_name(path, "output", error);
    if (status == HC_OK && name)
        status = hc_check_artifact_name(name, "landing name", error);
    if (status == HC_OK && (flags & ~(unsigned)(HC_OUTPUT_OPTIONAL | HC_OUTPUT_CONSUME)))
        status = hc_fail_name(error, HC_ERR_INVALID, "output", path, "has an unknown flag");
    return status;
}

static const char *without_dot_slash(const char *name)
{
    while (name && strncmp(name, "./", 2) == 0)
        name += 2;
    return name;
}

static bool is_pattern(const char *path)
{
    size_t segments = 1;
    for (const char *at = path; *at; at++)
        segments += *at == '/';
    return strpbrk(path, "*?[") && segments <= HC_MAX_PATTERN_SEGMENTS;
}

hc_status hc_outputs_add(hc_outputs *outputs, const char *path, const char *name,
                         const char *media_type, unsigned flags, hc_error **error)
{
    path = without_dot_slash(path);
    name = without_dot_slash(name);
    hc_status status = check_declaration(path, name, flags, error);
    if (status != HC_OK)
        return status;
    hc_declared_output *items = realloc(outputs->items, (outputs->count + 1) * sizeof *items);
    if (!items)
        return hc_fail_memory(error);
    outputs->items = items;
    hc_declared_output output = {strdup(path), strdup(name ? name : path),
                                 media_type ? strdup(media_type) : NULL, flags,
                                 !name && is_pattern(path)};
    if (!output.path || !output.name || (media_type && !output.media_type))
        status = hc_fail_memory(error);
    else if (!(flags & HC_OUTPUT_CONSUME) && !output.is_pattern)
        status = hc_name_tree_add_output(&outputs->landing_names, output.name, error);
    if (status == HC_OK)
        items[outputs->count++] = output;
    else
        clear_output(&output);
    return status;
}

hc_status hc_outputs_extend(hc_outputs *outputs, const hc_outputs *more, hc_error **error)
{
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < more->count; i++) {
        const hc_declared_output *output = &more->items[i];
        status = hc_outputs_add(outputs, output->path, output->is_pattern ? NULL : output->name,
                                output->media_type, output->flags, error);
    }
    return status;
}

hc_status hc_outputs_set_limit(hc_outputs *outputs, hc_transfer_limit limit, uint64_t value,
                               hc_error **error)
{
    const uint64_t most = SIZE_MAX / 2;
    if ((size_t)limit >= HC_COUNT(outputs->limits.of))
        return hc_fail(error, HC_ERR_INVALID, "%d is not a transfer limit", (int)limit);
    if (value < 1 || value > most)
        return hc_fail(error, HC_ERR_INVALID,
                       "a transfer limit must be from 1 to %" PRIu64 ", not %" PRIu64, most, value);
    outputs->limits.of[limit] = value;
    return HC_OK;
}

uint64_t hc_outputs_limit(const hc_outputs *outputs, hc_transfer_limit limit)
{
    static const uint64_t defaults[] = {
        [HC_TRANSFER_FILE_BYTES] = 8 << 20,
        [HC_TRANSFER_TOTAL_BYTES] = 32 << 20,
        [HC_TRANSFER_FILES] = 64,
    };
    return outputs->limits.of[limit] ? outputs->limits.of[limit] : defaults[limit];
}
