/* The guest plants files, and the host describes, reads and lists them. */
#include <stdlib.h>
#include <string.h>

#include "conformance/files.h"
#include "conformance/suites.h"

enum { MAX_ENTRIES = 100, RANGE_OFFSET = 1000, RANGE_BYTES = 300 };

typedef struct entry {
    const char *name;
    hc_file_type type;
} entry;

/* In the byte order of their names. */
static const entry planted[] = {
    {HC_AWKWARD_NAME, HC_FILE_REGULAR},
    {".hidden", HC_FILE_REGULAR},
    {"dangling-link", HC_FILE_LINK},
    {"dir-link", HC_FILE_LINK},
    {"fifo", HC_FILE_OTHER},
    {"file-link", HC_FILE_LINK},
    {"real", HC_FILE_DIRECTORY},
    {"tree", HC_FILE_DIRECTORY},
};

static const char *type_name(hc_file_type type)
{
    static const char *const names[] = {"absent", "a regular file", "a directory", "a link"};
    return (size_t)type < HC_COUNT(names) ? names[type] : "a special file";
}

static bool put_text(hc_probe *probe, const char *name, const char *text)
{
    return hc_files_guest(probe, HC_WORDS("put_text", name, text), "cannot plant a file");
}

static char *put_pattern(hc_probe *probe)
{
    bool put = hc_files_guest(probe, HC_WORDS("put_pattern", "file"), "cannot plant a file");
    return put ? hc_files_pattern(probe) : NULL;
}

static hc_file_info expect_type(hc_probe *probe, const char *name, hc_file_type wanted)
{
    hc_error *error = NULL;
    hc_file_info info = {HC_FILE_ABSENT, -1};
    hc_status status =
        hc_sandbox_stat(probe->sandbox, hc_probe_path(probe, name), probe->bound, &info, &error);
    if (hc_probe_ok(probe, status, &error, "stat failed") && info.type != wanted)
        hc_probe_fail(probe, "stat calls '%s' %s, but it is %s", name, type_name(info.type),
                      type_name(wanted));
    return info;
}

static void expect_content(hc_probe *probe, const char *name, const char *wanted, size_t size)
{
    hc_error *error = NULL;
    char *got = NULL;
    size_t got_size = 0;
    hc_status status = hc_sandbox_read(probe->sandbox, hc_probe_path(probe, name), size,
                                       probe->bound, &got, &got_size, &error);
    if (hc_probe_ok(probe, status, &error, "read failed") &&
        (got_size != size || memcmp(got, wanted, size) != 0))
        hc_probe_fail(probe, "read gave %zu bytes that differ from the file's %zu", got_size, size);
    hc_free(got);
}

static void expect_refusal(hc_probe *probe, const char *name, size_t max_size, hc_status wanted,
                           const char *what)
{
    hc_error *error = NULL;
    char *got = NULL;
    size_t size = 0;
    hc_status status = hc_sandbox_read(probe->sandbox, hc_probe_path(probe, name), max_size,
                                       probe->bound, &got, &size, &error);
    hc_probe_refused(probe, status, wanted, &error, what);
    hc_free(got);
}

static void expect_range(hc_probe *probe, const char *pattern, size_t offset, size_t wanted)
{
    hc_error *error = NULL;
    hc_buffer got = {0};
    hc_status status = hc_sandbox_read_raw(probe->sandbox, hc_probe_path(probe, "file"), offset,
                                           RANGE_BYTES, probe->bound, &got, &error);
    if (hc_probe_ok(probe, status, &error, "read failed") &&
        (got.size != wanted || memcmp(hc_buffer_text(&got), pattern + offset, wanted) != 0))
        hc_probe_fail(probe, "a read from offset %zu gave other bytes than are there", offset);
    hc_buffer_free(&got);
}

static void bytes(hc_probe *probe)
{
    char *pattern = put_pattern(probe);
    if (pattern)
        expect_content(probe, "file", pattern, HC_PATTERN_BYTES);
    free(pattern);
}

static void ranges(hc_probe *probe)
{
    char *pattern = put_pattern(probe);
    if (!pattern)
        return;
    expect_range(probe, pattern, RANGE_OFFSET, RANGE_BYTES);
    expect_range(probe, pattern, HC_PATTERN_BYTES - 1, 1);
    expect_range(probe, pattern, HC_PATTERN_BYTES, 0);
    free(pattern);
}

static void names(hc_probe *probe)
{
    if (put_text(probe, HC_AWKWARD_NAME, "text"))
        expect_content(probe, HC_AWKWARD_NAME, "text", strlen("text"));
}

static void types(hc_probe *probe)
{
    if (!hc_files_plant(probe))
        return;
    expect_type(probe, "real/kept", HC_FILE_REGULAR);
    expect_type(probe, "real", HC_FILE_DIRECTORY);
    expect_type(probe, "fifo", HC_FILE_OTHER);
    /* A read of a FIFO that is taken for a file could block for good. */
    if (probe->outcome == HC_PROBE_FAILED)
        return;
    expect_refusal(probe, "fifo", 1, HC_ERR_GUEST, "a read of a FIFO");
    expect_refusal(probe, "real", 1, HC_ERR_GUEST, "a read of a directory");
}

static void sizes(hc_probe *probe)
{
    static const char text[] = "12345";
    if (!put_text(probe, "file", text))
        return;
    expect_refusal(probe, "file", strlen(text) - 1, HC_ERR_LIMIT, "a read past its limit");
    int64_t size = expect_type(probe, "file", HC_FILE_REGULAR).size;
    if (size == -1)
        hc_probe_weaker(probe, "stat gives no size, so only a read shows that a file is too large");
    else if (size != (int64_t)strlen(text))
        hc_probe_fail(probe, "stat gives %lld bytes for %zu", (long long)size, strlen(text));
}

static void absent(hc_probe *probe)
{
    expect_type(probe, "nothing", HC_FILE_ABSENT);
    expect_type(probe, "nowhere/nothing", HC_FILE_ABSENT);
    hc_error *error = NULL;
    hc_buffer got = {0};
    hc_status status = hc_sandbox_read_raw(probe->sandbox, hc_probe_path(probe, "nothing"), 0, 1,
                                           probe->bound, &got, &error);
    hc_probe_refused(probe, status, HC_ERR_NOT_FOUND, &error, "a read of an absent file");
    hc_buffer_free(&got);
}

static void linked_target(hc_probe *probe)
{
    if (!hc_files_plant(probe))
        return;
    expect_type(probe, "file-link", HC_FILE_LINK);
    expect_type(probe, "dir-link", HC_FILE_LINK);
    expect_type(probe, "dangling-link", HC_FILE_LINK);
    expect_refusal(probe, "file-link", HC_PATTERN_BYTES, HC_ERR_LINK, "a read of a link");
}

static void escapes(hc_probe *probe)
{
    if (!hc_files_plant(probe))
        return;
    expect_refusal(probe, "dir-link/kept", HC_PATTERN_BYTES, HC_ERR_LINK, "a read below a link");
    expect_refusal(probe, "tree/../real/kept", HC_PATTERN_BYTES, HC_ERR_NOT_CONFINED,
                   "a read through ..");
    hc_error *error = NULL;
    hc_file_info info;
    hc_status status = hc_sandbox_stat(probe->sandbox, hc_probe_path(probe, "dir-link/kept"),
                                       probe->bound, &info, &error);
    hc_probe_refused(probe, status, HC_ERR_LINK, &error, "a stat below a link");
}

static bool can_list(hc_probe *probe)
{
    return (hc_sandbox_capabilities(probe->sandbox) & HC_CAP_FILES_LIST) ||
           hc_probe_skip(probe, "the backend does not declare %s",
                         hc_capability_name(HC_CAP_FILES_LIST));
}

static void expect_planted(hc_probe *probe, const hc_listing *listing)
{
    if (hc_listing_count(listing) != HC_COUNT(planted)) {
        hc_probe_fail(probe, "list gave %zu entries of %zu", hc_listing_count(listing),
                      HC_COUNT(planted));
        return;
    }
    for (size_t i = 0; i < HC_COUNT(planted); i++)
        if (strcmp(hc_listing_name(listing, i), planted[i].name) != 0 ||
            hc_listing_type(listing, i) != planted[i].type)
            hc_probe_fail(probe, "list does not give '%s' as %s", planted[i].name,
                          type_name(planted[i].type));
}

static void list(hc_probe *probe)
{
    if (!can_list(probe) || !hc_files_plant(probe) || !put_text(probe, HC_AWKWARD_NAME, "") ||
        !put_text(probe, ".hidden", ""))
        return;
    hc_error *error = NULL;
    hc_listing *listing = NULL;
    hc_status status =
        hc_sandbox_list(probe->sandbox, probe->dir, MAX_ENTRIES, probe->bound, &listing, &error);
    if (hc_probe_ok(probe, status, &error, "list failed"))
        expect_planted(probe, listing);
    hc_listing_free(listing);
}

static void list_of_link(hc_probe *probe)
{
    if (!can_list(probe) || !hc_files_plant(probe))
        return;
    hc_error *error = NULL;
    hc_listing *listing = NULL;
    hc_status status = hc_sandbox_list(probe->sandbox, hc_probe_path(probe, "dir-link"),
                                       MAX_ENTRIES, probe->bound, &listing, &error);
    hc_probe_refused(probe, status, HC_ERR_LINK, &error, "a list of a link");
    hc_listing_free(listing);
}

static hc_status admit(const hc_subject *subject, hc_error **error)
{
    return hc_sandbox_require(subject->sandbox, HC_CAP_EXEC | HC_CAP_FILES_OUT, "check files-out",
                              error);
}

static const hc_probe_entry probes[] = {
    {"bytes", "256 KiB of every byte value return exactly", bytes},
    {"ranges", "a read keeps to its offset and size", ranges},
    {"names", "quotes, globs and a newline in a name stay text", names},
    {"types", "types are told apart, and only a regular file is read", types},
    {"sizes", "a size is exact, and a file over the limit is refused", sizes},
    {"absent", "an absent file is told from a failure", absent},
    {"linked-target", "a link is described, and never read", linked_target},
    {"escapes", "a path below a link or through .. is refused", escapes},
    {"list", "a listing has every name, with its own type", list},
    {"list-of-link", "a link to a directory is not listed", list_of_link},
};

const hc_suite hc_suite_files_out = {
    .name = "files-out", .probes = probes, .probe_count = HC_COUNT(probes), .admit = admit};
