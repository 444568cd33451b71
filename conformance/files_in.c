/* What the host writes is checked by the guest, so a backend needs no read to pass. */
#include <stdlib.h>
#include <string.h>

#include "conformance/files.h"
#include "conformance/suites.h"

static bool put(hc_probe *probe, const char *name, const void *bytes, size_t size)
{
    hc_error *error = NULL;
    hc_status status = hc_sandbox_write(probe->sandbox, hc_probe_path(probe, name), bytes, size,
                                        probe->bound, &error);
    return hc_probe_ok(probe, status, &error, "write failed");
}

static void expect_arrival(hc_probe *probe, const char *name, const char *text,
                           const char *otherwise)
{
    if (put(probe, name, text, strlen(text)))
        hc_files_guest(probe, HC_WORDS("holds_text", name, text), otherwise);
}

static void expect_refusal(hc_probe *probe, const char *name, hc_status wanted, const char *what)
{
    hc_error *error = NULL;
    hc_status status =
        hc_sandbox_write(probe->sandbox, hc_probe_path(probe, name), "x", 1, probe->bound, &error);
    hc_probe_refused(probe, status, wanted, &error, what);
}

static void bytes(hc_probe *probe)
{
    char *pattern = hc_files_pattern(probe);
    if (pattern && put(probe, "file", pattern, HC_PATTERN_BYTES))
        hc_files_guest(probe, HC_WORDS("holds_pattern", "file"), "the guest sees other bytes");
    free(pattern);
}

static void text(hc_probe *probe)
{
    expect_arrival(probe, "file", "\xc3\xa9 \xf0\x9f\x98\x80\r\n\n", "the guest sees other text");
}

static void empty_file(hc_probe *probe)
{
    expect_arrival(probe, "file", "", "the guest sees no empty file");
}

static void names(hc_probe *probe)
{
    expect_arrival(probe, HC_AWKWARD_NAME, "text", "the file is not under the name it was given");
}

static void overwrite(hc_probe *probe)
{
    if (hc_files_guest(probe, HC_WORDS("put_text", "file", "the longer one"),
                       "cannot plant a file"))
        expect_arrival(probe, "file", "short", "some of the old content is left");
}

static void parents(hc_probe *probe)
{
    expect_arrival(probe, "one/two/file", "text", "the file is not below its new parents");
}

static void linked_target(hc_probe *probe)
{
    if (!hc_files_plant(probe))
        return;
    expect_refusal(probe, "file-link", HC_ERR_LINK, "a write to a link");
    expect_refusal(probe, "dangling-link", HC_ERR_LINK, "a write to a dangling link");
    hc_files_real_is_untouched(probe);
}

static void escapes(hc_probe *probe)
{
    if (!hc_files_plant(probe))
        return;
    expect_refusal(probe, "dir-link/kept", HC_ERR_LINK, "a write below a link");
    expect_refusal(probe, "dir-link/new/file", HC_ERR_LINK, "a write far below a link");
    expect_refusal(probe, "tree/../real/kept", HC_ERR_NOT_CONFINED, "a write through ..");
    hc_files_real_is_untouched(probe);
}

static hc_status admit(const hc_subject *subject, hc_error **error)
{
    return hc_sandbox_require(subject->sandbox, HC_CAP_EXEC | HC_CAP_FILES_IN, "check files-in",
                              error);
}

static const hc_probe_entry probes[] = {
    {"bytes", "256 KiB of every byte value arrive exactly", bytes},
    {"text", "UTF-8 and line endings arrive exactly", text},
    {"empty-file", "writing nothing makes an empty file", empty_file},
    {"names", "quotes, globs and a newline in a name stay text", names},
    {"overwrite", "a write replaces the whole file", overwrite},
    {"parents", "missing parents are made", parents},
    {"linked-target", "a write to a link is refused", linked_target},
    {"escapes", "a write below a link or through .. is refused", escapes},
};

const hc_suite hc_suite_files_in = {
    .name = "files-in", .probes = probes, .probe_count = HC_COUNT(probes), .admit = admit};
