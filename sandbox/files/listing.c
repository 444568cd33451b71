/* A directory's entries. In a reply each is a type byte, the name and a NUL. */
#include <stdlib.h>
#include <string.h>

#include "sandbox/call.h"
#include "sandbox/files/confine.h"
#include "sandbox/files/exec_files.h"
#include "sandbox/files/names.h"

enum { MAX_NAME_BYTES = 255, MAX_ENTRY_BYTES = MAX_NAME_BYTES + 2, MAX_ENTRIES = 1 << 20 };

struct hc_listing {
    hc_buffer records;
    const char **entries; /* into `records` */
    size_t count;
};

static hc_status fetch(hc_sandbox *sandbox, const char *path, hc_bound bound, hc_reply *reply,
                       hc_error **error)
{
    if (!hc_sandbox_backend_ops(sandbox)->list)
        return hc_list_by_exec(sandbox, path, bound, reply, error);
    hc_backend_call call = {.op = HC_OP_LIST, .text = path, .out = *reply};
    hc_status status = hc_backend_invoke(sandbox, &call, bound, error);
    *reply = call.out;
    return status;
}

static bool is_entry(const char *record)
{
    if (record[0] < HC_FILE_REGULAR || record[0] > HC_FILE_OTHER)
        return false;
    const char *name = record + 1;
    return *name && !strchr(name, '/') && strlen(name) <= MAX_NAME_BYTES;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left + 1, *(const char *const *)right + 1);
}

/* A directory that changes as it is read may give a name twice. */
static void sort_without_repeats(hc_listing *listing)
{
    qsort(listing->entries, listing->count, sizeof *listing->entries, by_name);
    size_t kept = 0;
    for (size_t i = 0; i < listing->count; i++)
        if (kept == 0 || by_name(&listing->entries[kept - 1], &listing->entries[i]) != 0)
            listing->entries[kept++] = listing->entries[i];
    listing->count = kept;
}

static hc_status index_records(hc_listing *listing, const char *path, hc_error **error)
{
    const char *first = hc_buffer_text(&listing->records);
    const char *end = first + listing->records.size;
    size_t count = 0;
    for (const char *record = first; record < end; record += strlen(record) + 1, count++)
        if (!is_entry(record))
            return hc_fail_path(error, HC_ERR_BACKEND, path, "has a garbled listing");
    listing->entries = calloc(count + 1, sizeof *listing->entries);
    if (!listing->entries)
        return hc_fail_memory(error);
    for (const char *record = first; record < end; record += strlen(record) + 1)
        listing->entries[listing->count++] = record;
    sort_without_repeats(listing);
    return HC_OK;
}

static hc_status fill(hc_listing *listing, hc_sandbox *sandbox, const char *path,
                      size_t max_entries, hc_bound bound, hc_error **error)
{
    size_t most = max_entries < MAX_ENTRIES ? max_entries : MAX_ENTRIES;
    hc_reply reply = {.limit = most * MAX_ENTRY_BYTES};
    hc_status status = fetch(sandbox, path, bound, &reply, error);
    listing->records = reply.bytes;
    if (status == HC_OK && !reply.overflowed)
        status = index_records(listing, path, error);
    if (status != HC_OK || (!reply.overflowed && listing->count <= most))
        return status;
    hc_fail_path(error, HC_ERR_LIMIT, path, "has more");
    return hc_error_context(error, HC_ERR_LIMIT, "cannot list over %zu entries", most);
}

hc_status hc_confined_list(hc_sandbox *sandbox, const char *directory, const char *path,
                           size_t max_entries, hc_bound bound, hc_listing **listing,
                           hc_error **error)
{
    *listing = NULL;
    hc_listing *made = calloc(1, sizeof *made);
    if (!made)
        return hc_fail_memory(error);
    hc_confined found;
    hc_status status = hc_confine(sandbox, directory, path, bound, &found, error);
    if (status == HC_OK)
        status = hc_confined_expect(&found, HC_FILE_DIRECTORY, error);
    if (status == HC_OK)
        status = fill(made, sandbox, found.path.data, max_entries, bound, error);
    hc_buffer_free(&found.path);
    if (status == HC_OK)
        *listing = made;
    else
        hc_listing_free(made);
    return status;
}

size_t hc_listing_count(const hc_listing *listing)
{
    return listing->count;
}

const char *hc_listing_name(const hc_listing *listing, size_t index)
{
    return index < listing->count ? listing->entries[index] + 1 : NULL;
}

hc_file_type hc_listing_type(const hc_listing *listing, size_t index)
{
    return index < listing->count ? (hc_file_type)listing->entries[index][0] : HC_FILE_ABSENT;
}

void hc_listing_free(hc_listing *listing)
{
    if (!listing)
        return;
    hc_buffer_free(&listing->records);
    free(listing->entries);
    free(listing);
}
