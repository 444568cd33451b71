/* The file primitives that are derived from exec. */
#include "tests/fuzz/replies/replies.h"

enum { MAX_FILE_BYTES = 1000, MAX_ENTRIES = 4 };

static void check_stat(hc_sandbox *sandbox)
{
    hc_error *error = NULL;
    hc_file_info info;
    if (fuzz_succeeded(hc_sandbox_stat(sandbox, "/work/a/b", fuzz_bound(), &info, &error), &error))
        REQUIRE(info.type <= HC_FILE_OTHER && info.size >= -1);
}

static void check_read(hc_sandbox *sandbox)
{
    hc_error *error = NULL;
    char *bytes = NULL;
    size_t size = 0;
    hc_status status =
        hc_sandbox_read(sandbox, "/work/a/b", MAX_FILE_BYTES, fuzz_bound(), &bytes, &size, &error);
    REQUIRE(fuzz_succeeded(status, &error) == (bytes != NULL) && size <= MAX_FILE_BYTES);
    hc_free(bytes);
}

static void check_list(hc_sandbox *sandbox)
{
    hc_error *error = NULL;
    hc_listing *listing = NULL;
    hc_status status =
        hc_sandbox_list(sandbox, "/work/a/b", MAX_ENTRIES, fuzz_bound(), &listing, &error);
    if (!fuzz_succeeded(status, &error))
        return;
    REQUIRE(hc_listing_count(listing) <= MAX_ENTRIES);
    const char *previous = "";
    for (size_t i = 0; i < hc_listing_count(listing); i++) {
        const char *name = hc_listing_name(listing, i);
        REQUIRE(strcmp(previous, name) < 0 && !strchr(name, '/') && strcmp(name, "..") != 0);
        previous = name;
    }
    hc_listing_free(listing);
}

static void check_remove(hc_sandbox *sandbox)
{
    hc_error *error = NULL;
    fuzz_succeeded(hc_sandbox_remove(sandbox, "/work/a/b", false, fuzz_bound(), &error), &error);
}

void check_files(unsigned variant)
{
    static void (*const checks[])(hc_sandbox *) = {check_stat, check_read, check_list,
                                                   check_remove};
    hc_sandbox *sandbox = replying_sandbox((hc_sandbox_ops){0}, variant);
    checks[(variant >> 2) % HC_COUNT(checks)](sandbox);
    hc_sandbox_free(sandbox);
}
