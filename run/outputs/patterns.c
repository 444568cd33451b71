#include "run/outputs/patterns.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sandbox/files/confine.h"

enum { MAX_FOLDERS = 1000, MAX_ENTRIES = 100000 };

/* Bit i is set if the path so far can go on with segment i; the bit after the last is a match.
 * Following all of them at once lists each folder once, however many `**` a pattern has. */
typedef uint64_t positions;

typedef struct search {
    const hc_collection *job;
    const hc_declared_output *pattern;
    hc_outputs *files;
    const char *segments[HC_MAX_PATTERN_SEGMENTS];
    size_t segment_count;
    size_t folders;
    size_t entries;
    bool has_match;
    bool has_skipped;
} search;

static positions position(size_t index)
{
    return (positions)1 << index;
}

static bool is_globstar(const search *self, size_t index)
{
    return strcmp(self->segments[index], "**") == 0;
}

/* A `**` may stand for no folder at all, but at the end it needs a name. */
static positions skip_globstars(const search *self, positions at)
{
    for (size_t i = 0; i + 1 < self->segment_count; i++)
        if ((at & position(i)) && is_globstar(self, i))
            at |= position(i + 1);
    return at;
}

static positions advance(const search *self, positions at, const char *name)
{
    positions next = 0;
    for (size_t i = 0; i < self->segment_count; i++) {
        const char *segment = self->segments[i];
        if ((at & position(i)) &&
            (strcmp(segment, name) == 0 || fnmatch(segment, name, FNM_PERIOD) == 0))
            next |= position(i + 1) | (is_globstar(self, i) ? position(i) : 0);
    }
    return skip_globstars(self, next);
}

static const hc_declared_output *find_literal(const hc_outputs *outputs, const char *name)
{
    for (size_t i = 0; i < outputs->count; i++)
        if (!outputs->items[i].is_pattern && strcmp(outputs->items[i].name, name) == 0)
            return &outputs->items[i];
    return NULL;
}

/* A file comes back once, and as it is declared by name if it is. */
static hc_status add_file(search *self, const char *path, hc_error **error)
{
    self->has_match = true;
    const hc_declared_output *rival = find_literal(self->job->outputs, path);
    if (!rival)
        rival = find_literal(self->files, path);
    if (rival && strcmp(rival->path, path) == 0)
        return HC_OK;
    if (rival)
        return hc_fail_name(error, HC_ERR_NAME_COLLISION, "output", path,
                            "collides with another of that name");
    /* Absent optional outputs are on the list too. Collecting applies the exact limit. */
    uint64_t limit = hc_outputs_limit(self->files, HC_TRANSFER_FILES);
    if (self->files->count >= limit + self->job->outputs->count)
        return hc_fail(error, HC_ERR_LIMIT,
                       "its matches break the limit of %" PRIu64 " on the number of files", limit);
    return hc_outputs_add(self->files, path, path, self->pattern->media_type, self->pattern->flags,
                          error);
}

static void skip(search *self, const char *path)
{
    if (!self->has_skipped && self->job->on_skipped)
        self->job->on_skipped(self->pattern->path, path, self->job->user);
    self->has_skipped = true;
}

static hc_status list(search *self, const char *folder, hc_listing **listing, hc_error **error)
{
    const hc_collection *job = self->job;
    if (++self->folders > MAX_FOLDERS || self->entries > MAX_ENTRIES)
        return hc_fail(error, HC_ERR_LIMIT,
                       "it reaches over %d folders or %d entries; use a narrower pattern",
                       MAX_FOLDERS, MAX_ENTRIES);
    hc_status status;
    do
        status = hc_confined_list(job->sandbox, job->directory, folder, MAX_ENTRIES, job->bound,
                                  listing, error);
    while (hc_collection_try_again(job, status, error));
    if (status == HC_OK)
        self->entries += hc_listing_count(*listing);
    return status;
}

/* `folder` is NULL for the working directory. */
static hc_status search_folder(search *self, const char *folder, positions at, hc_error **error)
{
    const positions end = position(self->segment_count);
    hc_listing *listing = NULL;
    hc_status status = list(self, folder ? folder : ".", &listing, error);
    for (size_t i = 0; status == HC_OK && i < hc_listing_count(listing); i++) {
        const char *name = hc_listing_name(listing, i);
        positions next = advance(self, at, name);
        if (!next)
            continue;
        hc_file_type type = hc_listing_type(listing, i);
        char *path = folder ? hc_format("%s/%s", folder, name) : strdup(name);
        if (!path)
            status = hc_fail_memory(error);
        else if (type == HC_FILE_DIRECTORY && (next & ~end))
            status = search_folder(self, path, next, error);
        else if (type == HC_FILE_REGULAR && (next & end))
            status = add_file(self, path, error);
        else if (type == HC_FILE_LINK || (type == HC_FILE_OTHER && (next & end)))
            skip(self, path);
        free(path);
    }
    hc_listing_free(listing);
    return status;
}

static hc_status add_matches(search *self, hc_error **error)
{
    char *text = strdup(self->pattern->path);
    if (!text)
        return hc_fail_memory(error);
    for (char *rest = text; rest;)
        self->segments[self->segment_count++] = strsep(&rest, "/");
    hc_status status = search_folder(self, NULL, skip_globstars(self, position(0)), error);
    free(text);
    return status;
}

/* A file with the pattern's very name, such as "report[1].csv", is what was meant. */
static hc_status expand(const hc_collection *job, const hc_declared_output *pattern,
                        hc_outputs *files, hc_error **error)
{
    search self = {.job = job, .pattern = pattern, .files = files};
    hc_file_info info;
    hc_status status;
    do
        status =
            hc_confined_stat(job->sandbox, job->directory, pattern->path, job->bound, &info, error);
    while (hc_collection_try_again(job, status, error));
    if (status == HC_OK)
        status = info.type == HC_FILE_REGULAR ? add_file(&self, pattern->path, error)
                                              : add_matches(&self, error);
    if (status == HC_OK && !self.has_match)
        status =
            hc_outputs_add(files, pattern->path, NULL, pattern->media_type, pattern->flags, error);
    return status == HC_OK
               ? HC_OK
               : hc_error_context(error, status, "cannot collect the output \"%s\"", pattern->path);
}

hc_status hc_expand_patterns(const hc_collection *job, hc_outputs *files, hc_error **error)
{
    files->limits = job->outputs->limits;
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < job->outputs->count; i++) {
        const hc_declared_output *output = &job->outputs->items[i];
        status = output->is_pattern ? expand(job, output, files, error)
                                    : hc_outputs_add(files, output->path, output->name,
                                                     output->media_type, output->flags, error);
    }
    return status;
}
